//! Refuses a parcel that has come before.

use std::{collections::VecDeque, time::Duration};

use rustc_hash::FxHashMap;

use crate::{PeerId, Time};

/// How far a stamp may lie from the receiver's clock.
const FRESH: Duration = Duration::from_secs(60);
/// How many of a sender's parcels may overtake one before that one counts as a replay.
const WINDOW: usize = 256;
const MAX_SENDERS: usize = 8192;

/// Each sender's newest stamps, for as long as they are fresh.
#[derive(Default)]
pub(super) struct ReplayGuard {
    senders: FxHashMap<PeerId, Seen>,
}

#[derive(Default)]
struct Seen {
    /// In order.
    stamps: VecDeque<Time>,
    expires: Time,
}

impl ReplayGuard {
    /// True the first time only.
    pub(super) fn admit(&mut self, now: Time, clock: Time, from: PeerId, stamp: Time) -> bool {
        let fresh = (clock - FRESH..=clock + FRESH).contains(&stamp);
        if !fresh || (self.senders.len() >= MAX_SENDERS && !self.senders.contains_key(&from)) {
            return false;
        }
        let seen = self.senders.entry(from).or_default();
        let Err(place) = seen.stamps.binary_search(&stamp) else { return false };
        seen.stamps.insert(place, stamp);
        if seen.stamps.len() > WINDOW && seen.stamps.pop_front() == Some(stamp) {
            return false;
        }
        seen.expires = now + 2 * FRESH;
        true
    }

    /// Whether anything remains.
    pub(super) fn sweep(&mut self, now: Time) -> bool {
        self.senders.retain(|_, seen| seen.expires >= now);
        !self.senders.is_empty()
    }
}
