//! The stored objects in memory: by id, by cell, and counted by creator.

use std::{hash::RandomState, sync::Arc};

use indexmap::{IndexMap, IndexSet};
use nearmesh_overlay::{
    Position, Time, World,
    store::{Cell, Content, Fact, Run, cell_of, position_of, spot_of},
};
use rustc_hash::FxBuildHasher;

/// A persistent object, as a driver keeps it. Every field must come back from the disk as it went.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredObject {
    /// Its name.
    pub id: Arc<str>,
    /// A subject, or else a peer's id. Empty for the operator.
    pub creator: Arc<str>,
    /// In the world's coordinates, so that it stays put when the world's origin or size changes.
    pub position: Position,
    /// The bytes that travel with its position.
    pub pose: Vec<u8>,
    /// A byte for the kind of data, and then the data.
    pub state: Option<Arc<[u8]>>,
    /// When it was created.
    pub born: Time,
    /// When it was last written.
    pub revision: Time,
    /// The edits that led to this version.
    pub runs: Vec<Run>,
}

impl StoredObject {
    pub(super) fn from_content(world: &World, content: Content) -> Self {
        let Content { id, born, creator, at, pose, state, revision, runs, .. } = content;
        Self { id, creator, position: position_of(world, at), pose, state, born, revision, runs }
    }

    /// `None` for one that a world has left outside by shrinking. It is kept, but no peer is told of it.
    pub(super) fn to_content(&self, world: &World) -> Option<Content> {
        world.check_position(self.position).ok()?;
        let Self { id, creator, position, pose, state, born, revision, runs } = self.clone();
        Some(Content { id, born, creator, persistent: true, at: spot_of(world, position), pose, state, revision, runs })
    }

    pub(super) fn cell(&self, world: &World) -> Option<Cell> {
        world.check_position(self.position).ok().map(|()| cell_of(world, spot_of(world, self.position)))
    }
}

/// Ids and creators come from strangers, so their tables have the standard library's keyed hash.
#[derive(Default)]
pub(super) struct Catalog {
    objects: IndexMap<Arc<str>, Arc<StoredObject>, RandomState>,
    cells: IndexMap<Cell, IndexSet<Arc<str>, RandomState>, FxBuildHasher>,
    by_creator: IndexMap<Arc<str>, u32, RandomState>,
}

impl Catalog {
    pub(super) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<StoredObject>> {
        self.objects.values()
    }

    pub(super) fn get(&self, id: &str) -> Option<&StoredObject> {
        self.objects.get(id).map(Arc::as_ref)
    }

    pub(super) fn fact(&self, world: &World, id: &Arc<str>, as_of: Time) -> Fact {
        let content = self.get(id).and_then(|object| object.to_content(world));
        content.map_or_else(|| Fact::Absent { id: id.clone(), as_of }, |content| Fact::Stored { content, as_of })
    }

    pub(super) fn in_cell(&self, cell: Cell) -> impl Iterator<Item = &Arc<str>> {
        self.cells.get(&cell).into_iter().flatten()
    }

    pub(super) fn count_by(&self, creator: &str) -> u32 {
        self.by_creator.get(creator).copied().unwrap_or(0)
    }

    /// There must be none of that id.
    pub(super) fn insert(&mut self, world: &World, object: Arc<StoredObject>) {
        if let Some(cell) = object.cell(world) {
            self.cells.entry(cell).or_default().insert(object.id.clone());
        }
        *self.by_creator.entry(object.creator.clone()).or_default() += 1;
        self.objects.insert(object.id.clone(), object);
    }

    /// Returns the cell that it was in.
    pub(super) fn remove(&mut self, world: &World, id: &str) -> Option<Cell> {
        let object = self.objects.swap_remove(id)?;
        self.by_creator[&object.creator] -= 1;
        if self.by_creator[&object.creator] == 0 {
            self.by_creator.swap_remove(&object.creator);
        }
        let cell = object.cell(world)?;
        if self.cells[&cell].swap_remove(id) && self.cells[&cell].is_empty() {
            self.cells.swap_remove(&cell);
        }
        Some(cell)
    }
}
