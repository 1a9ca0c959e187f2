//! COVER's lower layer: updates go to first-level neighbours, who pass them on to the second level.

use std::collections::BTreeMap;

use super::Message;
use crate::{
    PeerId,
    card::{Card, Spot},
    geometry::Coverage,
    methods::published::Pace,
    node::Node,
    pacing::EXIT,
};

/// The most neighbours that a greeting names. Any others get one update too many.
const MOST_NAMED: usize = 1024;

/// The contacts are the neighbours of both levels.
#[derive(Default)]
pub(super) struct Neighbours {
    /// The first level, each where it last said that it was. `None` until it has answered the greeting.
    first: BTreeMap<PeerId, Option<Spot>>,
    pace: Pace,
}

impl Neighbours {
    pub(super) fn greet(&mut self, node: &mut Node, id: PeerId, chart: u32) {
        if id != node.id() && !self.first.contains_key(&id) {
            let neighbours = self.first.keys().copied().take(MOST_NAMED).collect();
            self.first.insert(id, None);
            node.send_message(id, &Message::Hello { card: node.card.clone(), neighbours, chart });
        }
    }

    /// Takes in a card from a third party, and greets its avatar if that is in range.
    pub(super) fn hear_of(&mut self, node: &mut Node, card: Card, chart: u32) {
        let id = card.id;
        node.learn(card);
        if node.contacts.find(id).is_some_and(|contact| node.spot.sees_or_is_seen(&contact.spot, 1.0)) {
            self.greet(node, id, chart);
        }
    }

    /// A new neighbour says whom it has, so that the others can be told of it.
    pub(super) fn handle_hello(&mut self, node: &mut Node, card: Card, known: &[PeerId], chart: u32) {
        // It had dropped this peer, and needs an answer.
        if self.first.get(&card.id).is_some_and(Option::is_some) {
            node.send_own_update(card.id, &[]);
        }
        self.greet(node, card.id, chart);
        self.first.insert(card.id, Some(card.spot(&node.world)));
        for &id in self.first.keys().filter(|&&id| id != card.id && known.binary_search(&id).is_err()) {
            node.send_update(id, &card, &[]);
        }
        node.learn_first_hand(card);
    }

    /// Takes in an avatar's own update.
    pub(super) fn handle_update(&mut self, node: &mut Node, card: Card, chart: u32) {
        let (mover, spot) = (card.id, card.spot(&node.world));
        node.learn_first_hand(card.clone());
        // Updates may overtake each other.
        if node.contacts.find(mover).is_none_or(|contact| contact.card.version > card.version) {
            return;
        }
        if !is_distant(&node.spot, &spot) {
            self.greet(node, mover, chart);
        }
        let Some(before) = self.first.get_mut(&mover).map(|known| known.replace(spot)) else { return };
        if is_distant(&node.spot, &spot) {
            self.first.remove(&mover);
        }
        if before.is_some_and(|before| (before.at, before.aoi) == (spot.at, spot.aoi)) {
            return;
        }
        // One that has only just come into the mover's range is not its first-level neighbour yet.
        let is_second_level =
            |other: &Spot| [before.unwrap_or(spot), spot].iter().any(|at| !at.sees_or_is_seen(other, 1.0));
        for (&id, other) in &self.first {
            if id != mover && other.as_ref().is_none_or(is_second_level) {
                node.send_update(id, &card, &[]);
            }
        }
    }

    /// Sends an own move. Those that it takes out of range get it too, and nothing after it.
    pub(super) fn announce(&mut self, node: &mut Node, chart: u32) {
        self.pace.note_move(node.now);
        self.first.retain(|&id, answered| {
            node.send_own_update(id, &[]);
            !answered.is_some_and(|spot| is_distant(&node.spot, &spot))
        });
        let in_range = node.contacts.iter().filter(|contact| node.spot.sees_or_is_seen(&contact.spot, 1.0));
        let in_range: Vec<_> = in_range.map(|contact| contact.id()).collect();
        in_range.into_iter().for_each(|id| self.greet(node, id, chart));
    }

    pub(super) fn handle_lost(&mut self, node: &mut Node, peer: PeerId) {
        if self.first.remove(&peer).is_some() {
            node.give_up_on(peer);
        }
    }

    pub(super) fn forget_silent(&self, node: &mut Node) {
        node.forget_unheard(self.pace.hearsay_life(node.now), |id| self.first.contains_key(&id));
    }

    /// Only a neighbour that has answered watches out for this peer.
    pub(super) fn cover(&self, own: &Spot) -> bool {
        let mut coverage = Coverage::new(own.aoi);
        self.first.values().flatten().any(|spot| {
            coverage.add(own.offset(spot), spot.aoi);
            coverage.is_complete()
        })
    }
}

/// Far enough apart for both applications to have been told `exit`.
fn is_distant(one: &Spot, other: &Spot) -> bool {
    !one.sees_or_is_seen(other, EXIT + 0.01)
}
