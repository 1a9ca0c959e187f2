//! A store that other loaders write too, so that what is in memory may be a moment behind.
//!
//! Peers tell each other of an object faster than loaders do, and a peer takes "no such object" for a removal. So
//! whatever might get that answer waits for a check for news that began after it was asked.

use std::sync::Arc;

use nearmesh_overlay::{
    PeerId, Time,
    store::{Change, Verdict},
};

use super::{MAX_WAITING, ObjectStore, ObjectWrite, Waiting};

/// The most ids of unknown objects that wait for a check.
const MAX_DOUBTS: usize = 65_536;

#[derive(Default)]
struct Questions {
    writes: Vec<Waiting>,
    looks: Vec<(PeerId, Arc<str>)>,
}

#[derive(Default)]
pub(super) struct Held {
    /// Asked since the last check began.
    fresh: Questions,
    checking: Questions,
}

impl Held {
    pub(super) fn needs_check(&self) -> bool {
        !self.fresh.writes.is_empty() || !self.fresh.looks.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.fresh.writes.len() >= MAX_WAITING
    }

    pub(super) fn hold_write(&mut self, waiting: Waiting) {
        self.fresh.writes.push(waiting);
    }

    pub(super) fn hold_looks(&mut self, member: PeerId, ids: Vec<Arc<str>>) {
        let room = MAX_DOUBTS - self.fresh.looks.len() - self.checking.looks.len();
        self.fresh.looks.extend(ids.into_iter().take(room).map(|id| (member, id)));
    }
}

impl ObjectStore {
    /// For a store that several loaders share. Before it takes a batch, its driver checks for the others' writes:
    /// [`Self::begin_check`], [`Self::adopt`] for each, then [`Self::end_check`]. It writes a batch only if there has
    /// been none since, and otherwise calls [`Self::handle_overtaken`] and checks again.
    pub fn shared(self) -> Self {
        Self { held: Some(Held::default()), ..self }
    }

    /// The driver is about to ask what the others have written.
    pub fn begin_check(&mut self) {
        if let Some(Held { fresh, checking }) = &mut self.held {
            checking.writes.append(&mut fresh.writes);
            checking.looks.append(&mut fresh.looks);
        }
    }

    /// Takes over what another loader has stored. No batch may be under way.
    pub fn adopt(&mut self, now: Time, write: &ObjectWrite) {
        if let ObjectWrite::Put(object) = write {
            if self.catalog.get(&object.id) == Some(object) {
                return;
            }
            self.stamp = self.stamp.max(object.revision);
        }
        self.stamp(now);
        self.apply(write, None);
    }

    /// It now has all of their writes, or the store could not be read and every write that waits fails. Returns
    /// how many failed.
    pub fn end_check(&mut self, now: Time, is_current: bool) -> usize {
        let Some(Held { checking, .. }) = &mut self.held else { return 0 };
        self.waiting.extend(checking.writes.drain(..));
        checking.looks.retain(|(member, _)| self.allowances.contains_key(member));
        if is_current {
            checking.looks.drain(..).for_each(|(member, id)| self.watchers.owe(member, [id]));
            return 0;
        }
        let failed = self.waiting.len();
        for Waiting { asker, change, .. } in std::mem::take(&mut self.waiting) {
            // Otherwise the peer gets no answer, and asks again until it gives up.
            if matches!(change, Change::Create(_)) || self.catalog.get(change.id()).is_some() {
                self.answer(now, asker, change.id(), Verdict::Failed);
            }
        }
        failed
    }

    /// Another loader wrote first, so none of the batch was written. Peers' changes in it are judged again.
    pub fn handle_overtaken(&mut self) {
        for waiting in self.in_flight.take().into_iter().flatten().rev().filter_map(|staged| staged.asked) {
            self.waiting.push_front(waiting);
        }
    }
}
