//! Whom mail may reach through the loader, and how fast.

use super::senders::Senders;
use crate::{PeerId, Time, limits::PACKET_OVERHEAD, util::Bucket};

/// Bytes a second and at once. The loader drops what is over its own quota, which is a little larger.
const RATE: f64 = 28_000.0;
const BURST: f64 = 64_000.0;

pub(super) struct FarPeers {
    peers: Senders,
    quota: Bucket,
}

impl FarPeers {
    pub(super) fn new() -> Self {
        Self { peers: Senders::default(), quota: Bucket::new(RATE, BURST) }
    }

    /// The application writes to `peer` through the loader, or `peer` has written that way.
    pub(super) fn note(&mut self, now: Time, peer: PeerId) {
        self.peers.note(now, peer);
    }

    pub(super) fn contains(&self, peer: PeerId) -> bool {
        self.peers.contains(peer)
    }

    /// Whether a parcel for `peer` may go through the loader now.
    pub(super) fn allows(&mut self, now: Time, peer: PeerId) -> bool {
        self.contains(peer) && self.quota.level(now) > 0.0
    }

    pub(super) fn charge(&mut self, now: Time, bytes: usize) {
        self.quota.spend(now, (bytes + PACKET_OVERHEAD) as f64);
    }

    /// Whether any remain.
    pub(super) fn sweep(&mut self, now: Time) -> bool {
        self.peers.sweep(now)
    }
}
