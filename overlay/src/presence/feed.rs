//! Where a contact's updates come from, and when to look for another source.

use super::tree::OlderPeers;
use crate::{Time, timing::FEED_TIMEOUT, transport::Slot, wire::Interest};

/// The most links that updates cross. Only a loop gets there.
pub(super) const HOP_LIMIT: u8 = 40;

#[derive(Default)]
pub(super) struct Feed {
    upstream: Option<Slot>,
    /// How many links the updates cross.
    hops: u8,
    /// A link that has been asked to take over, with the hops that it promises. The old one feeds until it does.
    pending: Option<(Slot, u8)>,
    has_delivered: bool,
    /// Updates are overdue.
    stalled: bool,
    /// When to look for another source, unless an update comes.
    retry_at: Time,
    retries: u8,
    /// What the upstream was last told.
    interest: Interest,
    older_peers: OlderPeers,
}

impl Feed {
    pub(super) fn upstream(&self) -> Option<Slot> {
        self.upstream
    }

    pub(super) fn pending(&self) -> Option<Slot> {
        self.pending.map(|(slot, _)| slot)
    }

    pub(super) fn hops(&self) -> u8 {
        self.hops
    }

    /// The hops once the pending source has taken over.
    pub(super) fn expected_hops(&self) -> u8 {
        self.pending.map_or(self.hops, |(_, hops)| hops)
    }

    /// Whether an update has come since the avatar was introduced.
    pub(super) fn has_delivered(&self) -> bool {
        self.has_delivered
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.stalled
    }

    pub(super) fn retry_at(&self) -> Time {
        self.retry_at
    }

    pub(super) fn retries(&self) -> u8 {
        self.retries
    }

    pub(super) fn interest(&self) -> Interest {
        self.interest
    }

    /// The link that leads to the avatar.
    pub(super) fn next_hop(&self) -> Option<Slot> {
        self.pending().filter(|_| self.stalled).or(self.upstream)
    }

    /// Returns the interest before.
    pub(super) fn set_interest(&mut self, interest: Interest) -> Interest {
        std::mem::replace(&mut self.interest, interest)
    }

    /// Returns what the upstream was told before.
    pub(super) fn set_older_peers(&mut self, older_peers: OlderPeers) -> OlderPeers {
        std::mem::replace(&mut self.older_peers, older_peers)
    }

    /// `slot` has been asked for the updates. Returns an earlier pending source that is no longer wanted.
    pub(super) fn note_request(&mut self, slot: Slot, hops: u8, answer_by: Time) -> Option<Slot> {
        let earlier = self.pending.replace((slot, hops)).map(|(earlier, _)| earlier);
        self.retry_at = self.retry_at.max(answer_by);
        earlier.filter(|&earlier| earlier != slot && Some(earlier) != self.upstream)
    }

    /// A feed with no source takes the pending one at once, so that there is a route to the avatar.
    pub(super) fn start_with_pending(&mut self, hops: u8) {
        if self.upstream.is_none() {
            (self.upstream, self.hops, self.stalled) = (self.pending.take().map(|(slot, _)| slot), hops, false);
        }
    }

    /// An update came over `slot`. If that is the pending source it takes over, and the old one is returned.
    pub(super) fn switch_to(&mut self, slot: Slot) -> Option<Slot> {
        self.pending.take_if(|(pending, _)| *pending == slot)?;
        self.upstream.replace(slot).filter(|&old| old != slot)
    }

    pub(super) fn note_update(&mut self, hops: u8) {
        (self.has_delivered, self.hops) = (true, hops);
    }

    /// The avatar's newest card dates from `alive_at`.
    pub(super) fn note_alive(&mut self, now: Time, alive_at: Time) {
        if now < alive_at + FEED_TIMEOUT {
            (self.stalled, self.retries, self.retry_at) = (false, 0, alive_at + FEED_TIMEOUT);
        }
    }

    pub(super) fn note_shed(&mut self, now: Time) {
        self.retry_at = now + FEED_TIMEOUT;
    }

    /// `slot` has no updates to give. True if that leaves the feed stalled, with nobody asked.
    pub(super) fn lose(&mut self, slot: Slot) -> bool {
        let was_pending = self.pending.take_if(|(pending, _)| *pending == slot).is_some();
        let was_upstream = self.upstream.take_if(|upstream| *upstream == slot).is_some();
        self.stalled |= was_upstream;
        (was_pending || was_upstream) && self.stalled && self.pending.is_none()
    }

    /// Starts a search for another source, and returns how many came before.
    pub(super) fn retry(&mut self, now: Time) -> u8 {
        let earlier = self.retries;
        (self.stalled, self.retries, self.retry_at) = (true, earlier.saturating_add(1), now);
        earlier
    }
}
