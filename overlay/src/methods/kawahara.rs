//! Kawahara's method, as published: link to the twenty nearest, and learn of others from their lists.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Awareness, News,
    published::{Newcomer, Pace},
};
use crate::{Insight, PeerId, card::Card, node::Node, rendezvous::Notice, wire};

const ACTIVE: usize = 20;
/// The paper leaves this to the client. It is about all that the active entities' lists can name.
const LATENT: usize = 100;
/// A peer that stands still lets go of those that are active no more this often.
const TIDYING_GAP: Duration = Duration::from_secs(5);

/// What comes with every update.
#[derive(Serialize, Deserialize)]
struct Attachment {
    /// The receiver is one of the sender's active entities, so the sender wants its updates.
    chosen: bool,
    active: Vec<Card>,
}

/// The contacts are the active and the latent entities, and those that have chosen this peer.
#[derive(Default)]
pub(super) struct Kawahara {
    active: Vec<PeerId>,
    /// Those that were last told that they are active.
    chosen: BTreeSet<PeerId>,
    /// Those that have this peer as active. A link carries updates both ways.
    choosers: BTreeSet<PeerId>,
    newcomer: Newcomer,
    pace: Pace,
}

impl Awareness for Kawahara {
    fn handle(&mut self, node: &mut Node, news: News) {
        match news {
            News::Loader(Notice::Welcomed { .. }) => self.newcomer.ask(node),
            News::Loader(Notice::Neighbours(first)) => {
                let greeted = first.nearest.into_iter().take(ACTIVE).filter(|&id| self.chosen.insert(id)).collect();
                self.update(node, greeted, true);
            }
            News::Moved { .. } => self.announce(node),
            News::Update { from, card, attachment } if card.id == from => {
                let Some(Attachment { chosen, active }) = wire::decode(&attachment) else { return };
                node.learn_first_hand(card);
                node.sound(active).into_iter().take(ACTIVE).for_each(|card| node.learn(card));
                self.choose(node);
                if !chosen {
                    self.choosers.remove(&from);
                } else if self.choosers.insert(from) && !self.chosen.contains(&from) {
                    self.update(node, vec![from], false);
                }
            }
            News::LinkLost { peer, left } => {
                let was_active = self.chosen.remove(&peer) | self.choosers.remove(&peer);
                if was_active || left {
                    node.give_up_on(peer);
                    self.choose(node);
                }
            }
            News::Tick => {
                if self.pace.standing(node.now) > TIDYING_GAP && self.chosen.len() > ACTIVE {
                    self.announce(node);
                }
                let life = self.pace.hearsay_life(node.now);
                node.forget_unheard(life, |id| self.chosen.contains(&id) || self.choosers.contains(&id));
                self.newcomer.ask_again_if_alone(node);
            }
            _ => {}
        }
    }

    fn describe(&self, node: &Node, insight: &mut Insight) {
        insight.watch =
            self.cards(node).map(|card| node.spot.distance(&card.spot(&node.world))).fold(0.0, f32::max).into();
    }
}

impl Kawahara {
    /// Sends an own move to both kinds of partner, and lets go of those that are active no more.
    fn announce(&mut self, node: &mut Node) {
        self.pace.note_move(node.now);
        self.rank(node);
        let earlier = std::mem::replace(&mut self.chosen, self.active.iter().copied().collect());
        let others = earlier.union(&self.choosers).filter(|id| !self.chosen.contains(id)).copied().collect();
        self.update(node, self.active.clone(), true);
        self.update(node, others, false);
    }

    /// Picks the nearest anew, and greets those that are new among them.
    fn choose(&mut self, node: &mut Node) {
        self.rank(node);
        let new = self.active.iter().copied().filter(|&id| self.chosen.insert(id)).collect();
        self.update(node, new, true);
    }

    fn rank(&mut self, node: &mut Node) {
        let mut known: Vec<_> =
            node.contacts.iter().map(|known| (node.spot.distance(&known.spot).to_bits(), known.id())).collect();
        if known.len() > ACTIVE + LATENT {
            known.select_nth_unstable(ACTIVE + LATENT);
            known
                .drain(ACTIVE + LATENT..)
                .filter(|(_, id)| !self.choosers.contains(id))
                .for_each(|(_, id)| node.forget(id));
        }
        if known.len() > ACTIVE {
            known.select_nth_unstable(ACTIVE);
        }
        self.active = known.into_iter().take(ACTIVE).map(|(_, id)| id).collect();
    }

    fn cards<'a>(&self, node: &'a Node) -> impl Iterator<Item = &'a Card> {
        self.active.iter().filter_map(|&id| Some(&node.contacts.find(id)?.card))
    }

    fn update(&self, node: &mut Node, receivers: Vec<PeerId>, chosen: bool) {
        if !receivers.is_empty() {
            let attachment = wire::encode(&Attachment { chosen, active: self.cards(node).cloned().collect() });
            receivers.into_iter().for_each(|to| node.send_own_update(to, &attachment));
        }
    }
}
