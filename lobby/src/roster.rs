//! A world's connected peers, and the choice of entry points among them.

use std::{collections::BTreeSet, ops::Bound};

use indexmap::IndexMap;
use nearmesh_overlay::{
    Capabilities, PeerId, Position, Time,
    rendezvous::{MAX_ENTRIES, MEMBER_QUIET_AFTER, PublicKey, Whereabouts},
};
use rand::{Rng, RngExt};
use rustc_hash::FxBuildHasher;

use crate::{Admitted, host::ConnectionId, quota::Quota};

/// The most draws for each entry point, in search of a settled one. More would send a whole rush of newcomers to the
/// few settled members.
const DRAWS: usize = 3;

pub(crate) struct Member {
    pub(crate) id: PeerId,
    pub(crate) connection: ConnectionId,
    pub(crate) key: PublicKey,
    pub(crate) admitted: Admitted,
    pub(crate) capabilities: Capabilities,
    /// Where it starts unless it chooses a position.
    pub(crate) spawn: Position,
    /// When it is expected to have links of its own, and so to be a good entry point.
    pub(crate) settled: Time,
    /// When this connection was let in.
    pub(crate) since: Time,
    pub(crate) heard: Time,
    pub(crate) renewed: Time,
    pub(crate) quota: Quota,
    /// Its last position. Only the baselines send one.
    pub(crate) whereabouts: Option<Whereabouts>,
    /// When it first said where it was.
    pub(crate) placed: Time,
}

impl Member {
    pub(crate) fn is_quiet(&self, now: Time) -> bool {
        now - self.heard >= MEMBER_QUIET_AFTER
    }

    fn is_good_entry(&self, now: Time) -> bool {
        self.settled <= now && !self.is_quiet(now)
    }
}

/// Look-up and a random draw take constant time, and nothing takes a pass over all members.
#[derive(Default)]
pub(crate) struct Roster {
    members: IndexMap<PeerId, Member, FxBuildHasher>,
    by_id: BTreeSet<PeerId>,
    by_subject: BTreeSet<(String, PeerId)>,
}

impl Roster {
    pub(crate) fn len(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    pub(crate) fn find(&self, id: PeerId) -> Option<&Member> {
        self.members.get(&id)
    }

    pub(crate) fn get(&mut self, id: PeerId) -> Option<&mut Member> {
        self.members.get_mut(&id)
    }

    /// In order of id, from `after` on.
    pub(crate) fn in_order(&self, after: Option<PeerId>) -> impl Iterator<Item = &Member> {
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        self.by_id.range(range).map(|id| &self.members[id])
    }

    /// In order of id.
    pub(crate) fn with_subject(&self, subject: &str) -> impl Iterator<Item = &Member> {
        let [first, last] = [0, u8::MAX].map(|byte| (subject.to_owned(), PeerId::from_bytes([byte; 6])));
        self.by_subject.range(first..=last).map(|(_, id)| &self.members[id])
    }

    pub(crate) fn add(&mut self, member: Member) {
        self.by_id.insert(member.id);
        self.by_subject.extend(member.admitted.subject.clone().map(|subject| (subject, member.id)));
        self.members.insert(member.id, member);
    }

    pub(crate) fn remove(&mut self, id: PeerId) {
        self.by_id.remove(&id);
        if let Some(subject) = self.members.swap_remove(&id).and_then(|member| member.admitted.subject) {
            self.by_subject.remove(&(subject, id));
        }
    }

    /// Random members other than `asker`, good entry points first. It is empty only if there is no other member, so
    /// every member is given an earlier one, and peers that join at the same moment form one overlay.
    pub(crate) fn entries(&self, now: Time, asker: PeerId, rng: &mut impl Rng) -> Vec<PeerId> {
        let count = self.len() as u32;
        let wanted = MAX_ENTRIES.min(self.len() - usize::from(self.members.contains_key(&asker)));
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
