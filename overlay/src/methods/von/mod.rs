//! VON, as published: each peer keeps a Voronoi diagram of its contacts, and those at its edge watch out for it.

mod diagram;

use std::{collections::BTreeMap, time::Duration};

use glam::DVec2;
use serde::{Deserialize, Serialize};

use self::diagram::Diagram;
use super::{
    Awareness, News,
    published::{CARDS_A_MESSAGE, Newcomer},
};
use crate::{
    Insight, PeerId, Time,
    card::{Card, Spot},
    node::Node,
    rendezvous::Notice,
    wire,
};

/// Avatars are kept out to this many AOIs: VON's buffer.
const BUFFER: f32 = 1.15;
const IRRELEVANT_FOR: Duration = Duration::from_secs(2);
/// Diagrams that disagree could pass a join request round for ever.
const MOST_HOPS: u8 = 64;

#[derive(Serialize, Deserialize)]
enum Message {
    /// Travels greedily to the peer whose cell holds the joiner.
    Join { joiner: Card, hops: u8 },
    /// The sender, and the enclosing neighbours that it believes the receiver has.
    Hello { card: Card, enclosing: Vec<PeerId> },
    /// Avatars that the receiver should know.
    Meet(Vec<Card>),
    /// The sender has dropped the receiver, whose enclosing neighbours it believes these are.
    Bye(Vec<Card>),
}

/// What an update's receiver is to its sender, which decides what it watches out for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Role {
    Inner,
    Enclosing,
    Boundary,
}

struct Neighbour {
    relevant_at: Time,
    /// Who it has been told of and still needs, in order.
    told: Vec<PeerId>,
}

#[derive(Default)]
pub(super) struct Von {
    diagram: Diagram,
    /// One for each contact.
    neighbours: BTreeMap<PeerId, Neighbour>,
    newcomer: Newcomer,
}

impl Awareness for Von {
    fn handle(&mut self, node: &mut Node, news: News) {
        self.diagram.place(node.id(), ground(&node.spot));
        match news {
            News::Loader(Notice::Welcomed { .. }) => self.newcomer.ask(node),
            News::Loader(Notice::Neighbours(first)) => {
                if let Some(&gateway) = first.nearest.first() {
                    node.send_message(gateway, &Message::Join { joiner: node.card.clone(), hops: 0 });
                }
                first.nearest.into_iter().take(first.in_range).for_each(|id| self.greet(node, id));
            }
            News::Moved { .. } => self.announce(node),
            News::Update { from, card, attachment } if card.id == from => {
                // A distant stranger's update has crossed a goodbye.
                if self.neighbours.contains_key(&from) || node.spot.sees_or_is_seen(&card.spot(&node.world), BUFFER) {
                    self.add(node, card);
                }
                self.watch_out(node, from, wire::decode(&attachment).unwrap_or(Role::Inner));
            }
            News::Told { from, bytes } => {
                if let Some(message) = wire::decode(&bytes) {
                    self.receive(node, from, message);
                }
            }
            News::LinkLost { peer, .. } => {
                let was_enclosing = self.diagram.enclosing(node.id()).contains(&peer);
                if self.neighbours.contains_key(&peer) {
                    node.give_up_on(peer);
                    self.remove(node, peer);
                }
                if was_enclosing {
                    self.diagram.enclosing(node.id()).into_iter().for_each(|id| self.greet(node, id));
                }
            }
            News::Tick => {
                self.drop_irrelevant(node);
                self.newcomer.ask_again_if_alone(node);
            }
            _ => {}
        }
    }

    fn describe(&self, node: &Node, insight: &mut Insight) {
        let origin = DVec2::from(node.world.origin);
        insight.watch = (node.spot.aoi * BUFFER).into();
        insight.cell =
            self.diagram.cell(node.id(), node.world.size).iter().map(|corner| (origin + corner).into()).collect();
    }
}

impl Von {
    fn announce(&mut self, node: &mut Node) {
        let (enclosing, centre) = (self.diagram.enclosing(node.id()), ground(&node.spot));
        for &id in self.neighbours.keys() {
            let role = match self.diagram.crosses(id, node.world.size, centre, (node.spot.aoi * BUFFER).into()) {
                true => Role::Boundary,
                false if enclosing.contains(&id) => Role::Enclosing,
                false => Role::Inner,
            };
            node.send_own_update(id, &wire::encode(&role));
        }
    }

    fn receive(&mut self, node: &mut Node, from: PeerId, message: Message) {
        match message {
            Message::Join { joiner, hops } if joiner.fits(&node.world) && joiner.id != node.id() => {
                self.route(node, joiner, hops);
            }
            Message::Hello { card, enclosing } if card.id == from && card.fits(&node.world) => {
                node.contacts.note_alive(from);
                if self.add(node, card) {
                    node.send_own_update(from, &wire::encode(&Role::Enclosing));
                }
                let own = self.diagram.enclosing(node.id());
                let lacking = self.relevant_to(node, from, Role::Boundary).into_iter();
                let lacking: Vec<_> = lacking.filter(|id| own.contains(id) && !enclosing.contains(id)).collect();
                introduce(node, from, &lacking);
            }
            Message::Meet(cards) => node.sound(cards).into_iter().for_each(|card| self.meet(node, card)),
            Message::Bye(cards) => {
                node.sound(cards).into_iter().for_each(|card| self.meet(node, card));
                if self.is_relevant(node, from, &self.diagram.enclosing(node.id())) {
                    self.greet(node, from);
                } else {
                    self.remove(node, from);
                }
            }
            Message::Join { .. } | Message::Hello { .. } => {}
        }
    }

    fn route(&mut self, node: &mut Node, joiner: Card, hops: u8) {
        let (id, target) = (joiner.id, joiner.spot(&node.world));
        let others = node.contacts.iter().filter(|contact| contact.id() != id);
        let nearest = others
            .map(|contact| (contact.spot.ground_distance(&target), contact.id()))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        match nearest {
            Some((distance, next)) if distance < node.spot.ground_distance(&target) && hops < MOST_HOPS => {
                node.send_message(next, &Message::Join { joiner, hops: hops + 1 });
            }
            _ => {
                self.add(node, joiner);
                self.greet(node, id);
                self.watch_out(node, id, Role::Boundary);
            }
        }
    }

    /// Tells a mover, once, of the contacts that have come into its AOI or become enclosing.
    fn watch_out(&mut self, node: &mut Node, mover: PeerId, role: Role) {
        let relevant = self.relevant_to(node, mover, role);
        let Some(neighbour) = self.neighbours.get_mut(&mover) else { return };
        let new: Vec<_> = relevant.iter().copied().filter(|id| neighbour.told.binary_search(id).is_err()).collect();
        neighbour.told = relevant;
        introduce(node, mover, &new);
    }

    /// The other contacts that `id` needs, as far as a neighbour in this role looks. In order.
    fn relevant_to(&self, node: &Node, id: PeerId, role: Role) -> Vec<PeerId> {
        let Some(subject) = node.contacts.find(id).filter(|_| role != Role::Inner) else { return Vec::new() };
        let mut relevant = self.diagram.enclosing(id);
        if role == Role::Boundary {
            let in_range = node.contacts.iter().filter(|other| other.spot.sees_or_is_seen(&subject.spot, BUFFER));
            relevant.extend(in_range.map(|other| other.id()));
        }
        relevant.retain(|&other| other != id && other != node.id());
        relevant.sort_unstable();
        relevant.dedup();
        relevant
    }

    fn is_relevant(&self, node: &Node, id: PeerId, enclosing: &[PeerId]) -> bool {
        enclosing.contains(&id) || node.contacts.find(id).is_some_and(|it| node.spot.sees_or_is_seen(&it.spot, BUFFER))
    }

    fn drop_irrelevant(&mut self, node: &mut Node) {
        let enclosing = self.diagram.enclosing(node.id());
        let idle: Vec<_> =
            self.neighbours.keys().copied().filter(|&id| !self.is_relevant(node, id, &enclosing)).collect();
        for (id, neighbour) in &mut self.neighbours {
            if idle.binary_search(id).is_err() {
                neighbour.relevant_at = node.now;
            }
        }
        for id in idle {
            if node.now - self.neighbours[&id].relevant_at >= IRRELEVANT_FOR {
                let theirs = self.diagram.enclosing(id).into_iter().take(CARDS_A_MESSAGE);
                let theirs = theirs.filter_map(|other| Some(node.contacts.find(other)?.card.clone())).collect();
                node.send_message(id, &Message::Bye(theirs));
                self.remove(node, id);
            }
        }
    }

    /// Greets an avatar that another has named, if this peer's own diagram bears out that it is needed. The other's is
    /// incomplete away from its centre.
    fn meet(&mut self, node: &mut Node, card: Card) {
        let (id, spot) = (card.id, card.spot(&node.world));
        if id != node.id() && !self.neighbours.contains_key(&id) && !node.spot.sees_or_is_seen(&spot, BUFFER * BUFFER) {
            self.diagram.place(id, ground(&spot));
            let is_enclosing = self.diagram.enclosing(node.id()).contains(&id);
            self.diagram.remove(id);
            if !is_enclosing {
                return;
            }
        }
        if self.add(node, card) {
            self.greet(node, id);
        }
    }

    fn greet(&self, node: &mut Node, id: PeerId) {
        node.send_message(id, &Message::Hello { card: node.card.clone(), enclosing: self.diagram.enclosing(id) });
    }

    /// Takes in a card. Returns whether it made a new neighbour.
    fn add(&mut self, node: &mut Node, card: Card) -> bool {
        let id = card.id;
        node.learn(card);
        let Some(contact) = node.contacts.find(id) else { return false };
        self.diagram.place(id, ground(&contact.spot));
        let is_new = !self.neighbours.contains_key(&id);
        if is_new {
            self.neighbours.insert(id, Neighbour { relevant_at: node.now, told: Vec::new() });
        }
        is_new
    }

    fn remove(&mut self, node: &mut Node, id: PeerId) {
        self.neighbours.remove(&id);
        self.diagram.remove(id);
        node.forget(id);
    }
}

fn introduce(node: &mut Node, to: PeerId, others: &[PeerId]) {
    for some in others.chunks(CARDS_A_MESSAGE) {
        let cards = some.iter().filter_map(|&id| Some(node.contacts.find(id)?.card.clone())).collect();
        node.send_message(to, &Message::Meet(cards));
    }
}

fn ground(spot: &Spot) -> DVec2 {
    spot.at.truncate().as_dvec2() / 1000.0
}
