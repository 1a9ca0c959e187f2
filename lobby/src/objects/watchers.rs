//! Which member watches which cells, and the news that each is still owed.

use std::{hash::RandomState, sync::Arc};

use indexmap::IndexSet;
use nearmesh_overlay::{
    PeerId,
    store::{Area, Cell, Fact, FromStore, MAX_KNOWN},
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::catalog::Catalog;

/// After this many bytes of news a member has to ask for more, so that a full area cannot overflow its socket's queue.
const WINDOW: usize = 48 * 1024;
/// What an absent object's id is counted with.
const ABSENT_SIZE: usize = 16;
/// A member that is owed more than it could hold misses the rest.
const MAX_OWED: usize = 2 * MAX_KNOWN;

#[derive(Default)]
struct Watcher {
    area: Option<Area>,
    /// Ids, and not versions: a member that reads slowly gets only the newest.
    owed: IndexSet<Arc<str>, RandomState>,
    unacknowledged: usize,
}

#[derive(Default)]
pub(super) struct Watchers {
    members: FxHashMap<PeerId, Watcher>,
    cells: FxHashMap<Cell, IndexSet<PeerId, FxBuildHasher>>,
    /// Those who may have news due.
    due: IndexSet<PeerId, FxBuildHasher>,
}

impl Watchers {
    pub(super) fn watch(&mut self, member: PeerId, area: Area, catalog: &Catalog) {
        let old = self.members.entry(member).or_default().area.replace(area);
        self.unwatch(member, old.into_iter().flat_map(Area::cells).filter(|&cell| !area.contains(cell)));
        let mut added: Vec<_> = area.cells().filter(|&cell| old.is_none_or(|old| !old.contains(cell))).collect();
        // The middle first, as that is in sight.
        let off_centre =
            |cell: Cell, axis: usize| (cell[axis] - area.least[axis]).abs_diff(area.greatest[axis] - cell[axis]);
        added.sort_by_key(|&cell| off_centre(cell, 0).max(off_centre(cell, 1)));
        for &cell in &added {
            self.cells.entry(cell).or_default().insert(member);
        }
        self.owe(member, added.iter().flat_map(|&cell| catalog.in_cell(cell)).cloned());
    }

    pub(super) fn owe(&mut self, member: PeerId, ids: impl IntoIterator<Item = Arc<str>>) {
        let owed = &mut self.members.entry(member).or_default().owed;
        owed.extend(ids.into_iter().take(MAX_OWED - owed.len()));
        self.due.insert(member);
    }

    /// An object has changed in this cell, or has come into it or left it. `writer` is told otherwise.
    pub(super) fn note_change(&mut self, cell: Cell, id: &Arc<str>, writer: Option<PeerId>) {
        for member in self.cells.get(&cell).cloned().unwrap_or_default() {
            if Some(member) != writer {
                self.owe(member, [id.clone()]);
            }
        }
    }

    pub(super) fn resume(&mut self, member: PeerId) {
        self.members.entry(member).or_default().unacknowledged = 0;
        self.due.insert(member);
    }

    pub(super) fn forget(&mut self, member: PeerId) {
        let area = self.members.remove(&member).and_then(|watcher| watcher.area);
        self.unwatch(member, area.into_iter().flat_map(Area::cells));
    }

    pub(super) fn poll_news(&mut self, fact: impl Fn(&Arc<str>) -> Fact) -> Option<(PeerId, FromStore)> {
        loop {
            let member = self.due.pop()?;
            let Some(Watcher { owed, unacknowledged, .. }) = self.members.get_mut(&member) else { continue };
            let mut facts = Vec::new();
            while let Some(id) = owed.get_index(facts.len()).filter(|_| *unacknowledged < WINDOW) {
                let fact = fact(id);
                *unacknowledged +=
                    if let Fact::Stored { content, .. } = &fact { content.size() } else { ABSENT_SIZE + id.len() };
                facts.push(fact);
            }
            if !facts.is_empty() {
                owed.drain(..facts.len());
                return Some((member, FromStore::News { facts, pauses: *unacknowledged >= WINDOW }));
            }
        }
    }

    fn unwatch(&mut self, member: PeerId, cells: impl Iterator<Item = Cell>) {
        for cell in cells {
            if self.cells.get_mut(&cell).is_some_and(|members| members.swap_remove(&member) && members.is_empty()) {
                self.cells.remove(&cell);
            }
        }
    }
}
