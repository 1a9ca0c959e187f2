//! The tickets of those who multicast. A link carries each now and then, and not with every message.

use std::time::Duration;

use crate::{PeerId, Time, identity::Ticket, util::SmallMap};

/// How long a ticket is kept after its last use. A link carries it again after each sweep, which is much sooner.
const LIFETIME: Duration = Duration::from_secs(60);
/// Past these, a further sender's messages pass only with their ticket, and further links get it every time.
const MAX_TICKETS: usize = 2048;
const MAX_TOLD: usize = 4096;

#[derive(Default)]
pub(super) struct Tickets {
    /// Each with the time of its last use.
    known: SmallMap<PeerId, (Ticket, Time)>,
    /// A sender, a link's other end and whether it was told reliably, since the last sweep.
    told: Vec<(PeerId, PeerId, bool)>,
}

impl Tickets {
    pub(super) fn get(&self, sender: PeerId) -> Option<Ticket> {
        self.known.get(&sender).map(|(ticket, _)| ticket.clone())
    }

    pub(super) fn keep(&mut self, now: Time, sender: PeerId, ticket: &Ticket) {
        if self.known.len() < MAX_TICKETS || self.known.contains_key(&sender) {
            self.known.insert(sender, (ticket.clone(), now));
        }
    }

    /// Whether the next copy for `peer` needs the sender's ticket. It is taken to have it from then on.
    pub(super) fn tell(&mut self, sender: PeerId, peer: PeerId, is_reliable: bool) -> bool {
        let Err(index) = self.told.binary_search(&(sender, peer, is_reliable)) else { return false };
        if self.told.len() < MAX_TOLD {
            self.told.insert(index, (sender, peer, is_reliable));
        }
        true
    }

    /// `peer` has subscribed anew, and may have ignored what came before.
    pub(super) fn forget_told(&mut self, sender: PeerId, peer: PeerId) {
        self.told.retain(|told| (told.0, told.1) != (sender, peer));
    }

    /// Whether any remain.
    pub(super) fn sweep(&mut self, now: Time) -> bool {
        self.told.clear();
        self.known.retain(|_, (_, used_at)| now - *used_at < LIFETIME);
        !self.known.is_empty()
    }
}
