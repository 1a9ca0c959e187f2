//! When each peer of a swarm broadcasts, and what becomes of it.

use std::time::Duration;

use nearmesh::{Delivery, Peer};
use nearmesh_overlay::Time;
use nearmesh_sim::{Chatter, ChatterLedger};

/// The peers take turns, evenly spread over the period.
pub(crate) struct Chatting {
    chatter: Chatter,
    peers: usize,
    /// Whose turn is next, and when.
    turn: usize,
    due: Time,
    pub(crate) ledger: ChatterLedger,
}

impl Chatting {
    pub(crate) fn new(chatter: Chatter, peers: usize, start: Time) -> Self {
        Self { chatter, peers: peers.max(1), turn: 0, due: start, ledger: ChatterLedger::default() }
    }

    pub(crate) fn due(&self) -> Time {
        self.due
    }

    /// The number of the peer whose turn is due. A runner that has stalled does not make up for it in a burst.
    pub(crate) fn take_turn(&mut self, now: Time) -> usize {
        let gap = (self.chatter.period() / self.peers as u32).max(Duration::from_micros(1));
        self.due = self.due.max(now - self.chatter.period()) + gap;
        let next = (self.turn + 1) % self.peers;
        std::mem::replace(&mut self.turn, next)
    }

    pub(crate) fn broadcast(&mut self, now: Time, peer: &Peer, receivers: impl Iterator<Item = usize>, counts: bool) {
        drop(peer.broadcast_with(self.chatter.message(self.ledger.next_number()), Delivery::Unreliable));
        self.ledger.note_sent(now, receivers, counts);
    }
}
