//! Replay protection: refuses a parcel whose timestamp is old or was already seen.

use std::{collections::VecDeque, time::Duration};

use rustc_hash::FxHashMap;

use crate::{PeerId, Time};

/// How far a stamp may lie from the receiver's clock.
const MAX_CLOCK_DIFFERENCE: Duration = Duration::from_secs(60);
/// How many of a sender's parcels may overtake one before that one counts as a replay.
const WINDOW: usize = 256;
const MAX_SENDERS: usize = 8192;

/// Each sender's newest stamps, for as long as a replay could pass the clock check.
#[derive(Default)]
pub(super) struct ReplayGuard {
    senders: FxHashMap<PeerId, SeenStamps>,
}

#[derive(Default)]
struct SeenStamps {
    /// In order.
    stamps: VecDeque<Time>,
    expires: Time,
}

impl ReplayGuard {
    pub(super) fn has_seen(&self, from: PeerId, stamp: Time) -> bool {
        self.senders.get(&from).is_some_and(|seen| seen.stamps.binary_search(&stamp).is_ok())
    }

    /// Records the stamp. False if it was seen before or is out of range, or if there are too many senders.
    pub(super) fn admit(&mut self, now: Time, clock: Time, from: PeerId, stamp: Time) -> bool {
        let fresh = (clock - MAX_CLOCK_DIFFERENCE..=clock + MAX_CLOCK_DIFFERENCE).contains(&stamp);
        if !fresh || (self.senders.len() >= MAX_SENDERS && !self.senders.contains_key(&from)) {
            return false;
        }
        let seen = self.senders.entry(from).or_default();
        let Err(index) = seen.stamps.binary_search(&stamp) else { return false };
        seen.stamps.insert(index, stamp);
        if seen.stamps.len() > WINDOW && seen.stamps.pop_front() == Some(stamp) {
            return false;
        }
        seen.expires = now + 2 * MAX_CLOCK_DIFFERENCE;
        true
    }

    /// Drops what has expired. Returns whether anything remains.
    pub(super) fn sweep(&mut self, now: Time) -> bool {
        self.senders.retain(|_, seen| seen.expires >= now);
        !self.senders.is_empty()
    }
}
