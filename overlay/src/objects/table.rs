//! The objects that this peer knows, the removals that it remembers, and what its application is told.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Surroundings, record::Record, replica::Replica};
use crate::{
    ObjectEvent, Time,
    util::SmallMap,
    wire::store::{Content, MAX_KNOWN},
};

/// How long a removal is remembered, and how many are. A copy that is cut off for longer can bring its object back,
/// unless that is persistent.
const TOMBSTONE_LIFETIME: Duration = Duration::from_secs(60 * 60);
const MAX_TOMBSTONES: usize = 4096;

#[derive(Default)]
pub(super) struct Table {
    replicas: IndexMap<Arc<str>, Box<Replica>, FxBuildHasher>,
    /// Records with a `removed_at`, by id and by whether they are persistent.
    tombstones: SmallMap<(Arc<str>, bool), Box<Record>>,
    events: VecDeque<ObjectEvent>,
}

/// The record of the removal of `content`.
pub(super) fn tombstone(content: &Content, removed_at: Time) -> Record {
    let content = Content { pose: Vec::new(), state: None, runs: Vec::new(), ..content.clone() };
    Record { serial: 0, content, epoch: 0, owner: None, locked: false, removed_at: Some(removed_at), endorsement: None }
}

/// In a world that is not open, a removal that a creator has endorsed covers only that creator's objects.
fn covers(tombstone: &Record, content: &Content) -> bool {
    tombstone.removed_at >= Some(content.born)
        && tombstone.content.persistent == content.persistent
        && (tombstone.endorsement.is_none() || tombstone.content.creator == content.creator)
}

impl Table {
    pub(super) fn is_empty(&self) -> bool {
        self.replicas.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.replicas.len() >= MAX_KNOWN
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Replica> {
        self.replicas.values().map(|replica| &**replica)
    }

    pub(super) fn get(&self, id: &Arc<str>) -> Option<&Replica> {
        self.replicas.get(id).map(|replica| &**replica)
    }

    /// Changes one, and tells the application.
    pub(super) fn change(
        &mut self,
        cx: &mut Surroundings,
        id: &Arc<str>,
        change: &mut dyn FnMut(&mut Surroundings, &mut Replica),
    ) {
        if let Some(replica) = self.replicas.get_mut(id) {
            change(cx, replica);
            self.events.extend(replica.poll_sight(cx.now, cx.presence.world(), Some(cx.view)));
        }
    }

    /// The same for all. Those that `keep` turns down are forgotten.
    pub(super) fn retain(
        &mut self,
        cx: &mut Surroundings,
        keep: &mut dyn FnMut(&mut Surroundings, &mut Replica) -> bool,
    ) {
        self.replicas.retain(|_, replica| {
            let is_kept = keep(cx, replica);
            self.events.extend(replica.poll_sight(cx.now, cx.presence.world(), is_kept.then_some(cx.view)));
            is_kept
        });
    }

    /// Makes room for this creation of an id, in place of any other. Follow it with [`Self::change`]. False if it is full.
    pub(super) fn begin(&mut self, now: Time, content: &Content) -> bool {
        let is_full = self.is_full();
        match self.replicas.get_mut(&content.id) {
            Some(replica) if is_same_creation(replica.content(), content) => {}
            Some(replica) => replica.restart(now, content.clone()),
            None if is_full => return false,
            None => _ = self.replicas.insert(content.id.clone(), Box::new(Replica::new(now, content.clone()))),
        }
        true
    }

    pub(super) fn tombstone(&self, id: &Arc<str>, persistent: bool) -> Option<&Record> {
        self.tombstones.get(&(id.clone(), persistent)).map(|record| &**record)
    }

    /// The removal that rules `content` out.
    pub(super) fn removal_of(&self, content: &Content) -> Option<&Record> {
        self.tombstone(&content.id, content.persistent).filter(|tombstone| covers(tombstone, content))
    }

    /// Removes what `tombstone` covers, and keeps it out.
    pub(super) fn bury(&mut self, cx: &Surroundings, tombstone: Record) {
        let Content { id, persistent, .. } = &tombstone.content;
        if self.get(id).is_some_and(|replica| covers(&tombstone, replica.content()))
            && let Some(mut replica) = self.replicas.swap_remove(id)
        {
            self.events.extend(replica.poll_sight(cx.now, cx.presence.world(), None));
        }
        if self.tombstone(id, *persistent).is_some_and(|old| old.removed_at >= tombstone.removed_at) {
            return;
        }
        if self.tombstones.len() >= MAX_TOMBSTONES {
            let oldest = self.tombstones.iter().filter_map(|(_, old)| old.removed_at).min();
            self.tombstones.retain(|_, old| old.removed_at > oldest);
        }
        self.tombstones.insert((id.clone(), *persistent), Box::new(tombstone));
        self.tombstones.retain(|_, old| old.removed_at >= Some(cx.clock - TOMBSTONE_LIFETIME));
    }

    /// The store says that this object exists. The removal of an earlier creation of its id still holds.
    pub(super) fn unbury(&mut self, stored: &Content) {
        if self.removal_of(stored).is_some() {
            self.tombstones.remove(&(stored.id.clone(), true));
        }
    }

    pub(super) fn push_event(&mut self, event: ObjectEvent) {
        self.events.push_back(event);
    }

    /// Keeps only the outcomes of requests.
    pub(super) fn drop_news(&mut self) {
        self.events.retain(|event| matches!(event, ObjectEvent::Done(..)));
    }

    pub(super) fn poll_event(&mut self) -> Option<ObjectEvent> {
        self.events.pop_front()
    }
}

pub(super) fn is_same_creation(one: &Content, other: &Content) -> bool {
    (one.born, one.persistent, &one.creator) == (other.born, other.persistent, &other.creator)
}
