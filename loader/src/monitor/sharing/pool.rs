//! The siblings' figures, which make this loader's those of the whole world.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use nearmesh_figures::Tally;
use nearmesh_lobby::LoaderId;
use nearmesh_overlay::{PeerId, World, report::Report};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::dispatch::Reach;
use crate::monitor::{
    census::{Census, Roll},
    departures::MAX_DEPARTURES,
    frame::{PeerFrame, PeerState},
    trouble::Trouble,
    window::{MAX_MISSES, RecentMiss, Rings},
};

/// What a loader tells all siblings of its own peers, once a second.
#[derive(Serialize, Deserialize)]
pub(super) struct Share {
    pub(super) census: Census,
    /// Since the sender's start.
    pub(super) counters: Vec<u64>,
    pub(super) reach: Reach,
    /// Someone has the sender's dashboard open, so it wants the receiver's roll.
    pub(super) is_watched: bool,
}

/// A [`Roll`] as it travels.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedRoll {
    peers: Vec<PackedPeer>,
    misses: Vec<RecentMiss>,
}

#[derive(Serialize, Deserialize)]
struct PackedPeer {
    id: PeerId,
    subject: Option<Arc<str>>,
    state: PeerState,
    troubles: Vec<Trouble>,
    age: f64,
    ground: Option<[f64; 2]>,
    misses: u32,
    discard_rate: Option<f64>,
    report: Option<ByteBuf>,
}

impl PackedRoll {
    /// With up to `most` of the peers: those in trouble, and then the least ids, which are as good as random.
    pub(super) fn new(roll: &Roll, most: usize) -> Self {
        let mut chosen: Vec<_> = roll.peers.iter().collect();
        if chosen.len() > most {
            chosen.sort_unstable_by_key(|peer| (peer.troubles.is_empty(), peer.id));
        }
        let pack = |peer: &PeerFrame| {
            let PeerFrame { id, subject, state, troubles, age, ground, misses, discard_rate, report } = peer.clone();
            let report = report.map(|report| report.encode().into());
            PackedPeer { id, subject, state, troubles, age, ground, misses, discard_rate, report }
        };
        let peers = chosen.into_iter().take(most).chain(roll.departed.iter().take(most)).map(pack).collect();
        Self { peers, misses: roll.misses.iter().take(most).copied().collect() }
    }

    fn unpack(self, world: &World) -> Roll {
        let unpack = |PackedPeer { id, subject, state, troubles, age, ground, misses, discard_rate, report }| {
            let report = report.and_then(|bytes| Report::decode(&bytes, world).ok()).map(Arc::new);
            PeerFrame { id, subject, state, troubles, age, ground, misses, discard_rate, report }
        };
        let (departed, peers) = self.peers.into_iter().map(unpack).partition(PeerFrame::is_gone);
        Roll { peers, departed, misses: self.misses }
    }
}

#[derive(Default)]
pub(super) struct Pool {
    shares: HashMap<LoaderId, Share>,
    rolls: HashMap<LoaderId, Roll>,
    /// What they have scored since this loader's last tick.
    scored: (Tally, Rings),
    /// What they have counted while this loader listened, so that no sum falls when one of them stops.
    counted: Vec<u64>,
}

impl Pool {
    pub(super) fn keep_only(&mut self, siblings: &[LoaderId]) {
        self.shares.retain(|loader, _| siblings.contains(loader));
        self.rolls.retain(|loader, _| siblings.contains(loader));
    }

    pub(super) fn add_second(&mut self, tally: &Tally, rings: &Rings) {
        self.scored.0 += tally;
        self.scored.1 += rings;
    }

    pub(super) fn add_share(&mut self, from: LoaderId, share: Share) {
        self.counted.resize(self.counted.len().max(share.counters.len()), 0);
        let earlier = self.shares.get(&from).map_or(&share.counters, |earlier| &earlier.counters);
        for (sum, (now, before)) in self.counted.iter_mut().zip(share.counters.iter().zip(earlier)) {
            *sum = sum.saturating_add(now.saturating_sub(*before));
        }
        self.shares.insert(from, share);
    }

    pub(super) fn add_roll(&mut self, from: LoaderId, roll: PackedRoll, world: &World) {
        self.rolls.insert(from, roll.unpack(world));
    }

    pub(super) fn drop_rolls(&mut self) {
        self.rolls.clear();
    }

    pub(super) fn take_scored(&mut self) -> (Tally, Rings) {
        std::mem::take(&mut self.scored)
    }

    pub(super) fn reach(&self) -> Reach {
        self.shares.values().map(|share| share.reach).fold(Reach::default(), Reach::max)
    }

    pub(super) fn watchers(&self) -> Vec<LoaderId> {
        self.shares.iter().filter(|(_, share)| share.is_watched).map(|(&loader, _)| loader).collect()
    }

    pub(super) fn roll_count(&self) -> usize {
        self.rolls.len()
    }

    /// Adds the siblings' peers and counts to this loader's.
    pub(super) fn widen(&self, census: &mut Census, roll: &mut Roll, counters: &mut [&mut u64]) {
        self.shares.values().for_each(|share| *census += &share.census);
        counters.iter_mut().zip(&self.counted).for_each(|(own, theirs)| **own = own.saturating_add(*theirs));
        if self.rolls.is_empty() {
            return;
        }
        for theirs in self.rolls.values() {
            roll.peers.extend_from_slice(&theirs.peers);
            roll.departed.extend_from_slice(&theirs.departed);
            roll.misses.extend_from_slice(&theirs.misses);
        }
        // One that has just changed loaders is in two rolls.
        let mut seen = HashSet::with_capacity(roll.peers.len());
        roll.departed.sort_by(|a, b| a.age.total_cmp(&b.age));
        roll.peers.retain(|peer| seen.insert(peer.id));
        roll.departed.retain(|peer| seen.insert(peer.id));
        roll.departed.truncate(MAX_DEPARTURES);
        roll.misses.sort_unstable_by(RecentMiss::worst_first);
        roll.misses.truncate(MAX_MISSES);
    }
}
