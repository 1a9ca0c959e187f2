//! A world's connected peers, at this loader and its siblings, and the choice of entry points among them.

use std::{collections::BTreeSet, ops::Bound};

use indexmap::IndexMap;
use nearmesh_overlay::{
    Capabilities, PeerId, Position, Time,
    rendezvous::{MAX_ENTRIES, MEMBER_QUIET_AFTER, PublicKey, Whereabouts},
};
use rand::{Rng, RngExt};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::{
    host::{ConnectionId, LoaderId},
    quota::Quota,
};

/// The most draws for each entry point, in search of a settled one. More would send a whole rush of newcomers to the
/// few settled members.
const DRAWS: usize = 3;

pub(crate) struct Member {
    pub(crate) record: Record,
    pub(crate) home: Home,
}

/// What every loader knows of a member.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) id: PeerId,
    pub(crate) key: PublicKey,
    pub(crate) subject: Option<String>,
    pub(crate) capabilities: Capabilities,
    /// When it is expected to have links of its own, and so to be a good entry point.
    pub(crate) settled: Time,
    /// When its connection was let in. Of two connections of one peer, the later stands.
    pub(crate) since: Time,
    /// Its last position. Only the baselines send one.
    pub(crate) whereabouts: Option<Whereabouts>,
    /// When it first said where it was.
    pub(crate) placed: Time,
    /// What the siblings were last told of [`Member::is_quiet`].
    pub(crate) was_quiet: bool,
}

/// Which loader holds a member's connection.
pub(crate) enum Home {
    Here(Box<Seat>),
    Sibling(LoaderId),
}

/// What only the loader that holds the connection knows.
pub(crate) struct Seat {
    pub(crate) connection: ConnectionId,
    pub(crate) claims: Option<String>,
    /// Where it starts unless it chooses a position.
    pub(crate) spawn: Position,
    pub(crate) heard: Time,
    pub(crate) renewed: Time,
    pub(crate) quota: Quota,
}

impl Member {
    pub(crate) fn seat(&self) -> Option<&Seat> {
        if let Home::Here(seat) = &self.home { Some(seat) } else { None }
    }

    pub(crate) fn sibling(&self) -> Option<LoaderId> {
        if let Home::Sibling(loader) = self.home { Some(loader) } else { None }
    }

    pub(crate) fn is_quiet(&self, now: Time) -> bool {
        self.seat().map_or(self.record.was_quiet, |seat| now - seat.heard >= MEMBER_QUIET_AFTER)
    }

    fn is_good_entry(&self, now: Time) -> bool {
        self.record.settled <= now && !self.is_quiet(now)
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

    /// The id and the subject must stay as they are.
    pub(crate) fn get(&mut self, id: PeerId) -> Option<&mut Member> {
        self.members.get_mut(&id)
    }

    /// In order of id, from `after` on.
    pub(crate) fn in_order(&self, after: Option<PeerId>) -> impl Iterator<Item = &Record> {
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        self.by_id.range(range).map(|id| &self.members[id].record)
    }

    /// In order of id.
    pub(crate) fn with_subject(&self, subject: &str) -> impl Iterator<Item = &Member> {
        let [first, last] = [0, u8::MAX].map(|byte| (subject.to_owned(), PeerId::from_bytes([byte; 6])));
        self.by_subject.range(first..=last).map(|(_, id)| &self.members[id])
    }

    /// In place of any with its id.
    pub(crate) fn add(&mut self, member: Member) {
        let id = member.record.id;
        self.remove(id);
        self.by_id.insert(id);
        self.by_subject.extend(member.record.subject.clone().map(|subject| (subject, id)));
        self.members.insert(id, member);
    }

    pub(crate) fn remove(&mut self, id: PeerId) {
        self.by_id.remove(&id);
        if let Some(subject) = self.members.swap_remove(&id).and_then(|member| member.record.subject) {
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
            let id = candidate.record.id;
            if id == asker || chosen.iter().any(|member| member.record.id == id) {
                continue;
            }
            draws += 1;
            if draws == DRAWS || candidate.is_good_entry(now) {
                chosen.push(candidate);
                draws = 0;
            }
        }
        chosen.sort_by_key(|member| !member.is_good_entry(now));
        chosen.iter().map(|member| member.record.id).collect()
    }
}
