//! A world's connected peers, and the choice of entry points among them.

use std::time::Duration;

use rand::{Rng, RngExt};
use rustc_hash::FxHashMap;

use super::{ConnectionId, frame::MAX_ENTRIES, neighbours::Whereabouts, quota::Quota};
use crate::{PeerId, Time, identity::PublicKey};

/// A member that has missed a ping has probably crashed.
const QUIET: Duration = Duration::from_secs(12);
/// Candidates drawn for each entry point. More would send a whole rush of newcomers to the few settled members.
const DRAWS: usize = 3;

pub(super) struct Member {
    pub(super) id: PeerId,
    pub(super) connection: ConnectionId,
    pub(super) key: PublicKey,
    pub(super) subject: Option<String>,
    /// From when it can be expected to have links of its own.
    pub(super) settled: Time,
    pub(super) heard: Time,
    pub(super) renewed: Time,
    pub(super) quota: Quota,
    /// Only under a published method.
    pub(super) whereabouts: Option<Whereabouts>,
    /// When it first said where it was.
    pub(super) placed: Time,
}

impl Member {
    pub(super) fn is_quiet(&self, now: Time) -> bool {
        now - self.heard >= QUIET
    }

    fn is_good_entry(&self, now: Time) -> bool {
        self.settled <= now && !self.is_quiet(now)
    }
}

/// Look-up, removal and a random draw all take constant time.
#[derive(Default)]
pub(super) struct Roster {
    members: Vec<Member>,
    places: FxHashMap<PeerId, usize>,
}

impl Roster {
    pub(super) fn members(&self) -> &[Member] {
        &self.members
    }

    pub(super) fn get(&mut self, id: PeerId) -> Option<&mut Member> {
        self.members.get_mut(*self.places.get(&id)?)
    }

    pub(super) fn add(&mut self, member: Member) {
        self.places.insert(member.id, self.members.len());
        self.members.push(member);
    }

    pub(super) fn remove(&mut self, id: PeerId) {
        let Some(place) = self.places.remove(&id) else { return };
        self.members.swap_remove(place);
        if let Some(moved) = self.members.get(place) {
            self.places.insert(moved.id, place);
        }
    }

    /// Random members other than `asker`, the better first. Empty only if there is no other, so that every member has
    /// been pointed to an earlier one and peers that join at the same moment form one overlay.
    pub(super) fn entries(&self, now: Time, asker: PeerId, rng: &mut impl Rng) -> Vec<PeerId> {
        let count = self.members.len() as u32;
        let wanted = MAX_ENTRIES.min(self.members.len() - usize::from(self.places.contains_key(&asker)));
        let mut chosen: Vec<&Member> = Vec::with_capacity(wanted);
        let mut draws = 0;
        while chosen.len() < wanted {
            let candidate = &self.members[rng.random_range(0..count) as usize];
            if candidate.id == asker || chosen.iter().any(|member| member.id == candidate.id) {
                continue;
            }
            draws += 1;
            if draws == DRAWS || candidate.is_good_entry(now) {
                chosen.push(candidate);
                draws = 0;
            }
        }
        chosen.sort_by_key(|member| !member.is_good_entry(now));
        chosen.iter().map(|member| member.id).collect()
    }
}
