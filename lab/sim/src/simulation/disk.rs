//! The loader's disk, which outlasts its restarts.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use nearmesh_lobby::{ObjectStore, ObjectWrite, StoredObject};
use nearmesh_overlay::{World, store::ObjectRules};
use rand::RngExt;

use super::{SimEvent, Simulation};

/// What a commit with `fsync` takes.
const WRITE_TIME: Duration = Duration::from_millis(10);

pub(super) struct Disk {
    rules: ObjectRules,
    objects: BTreeMap<Arc<str>, Arc<StoredObject>>,
    /// The batch that is being written, and how many there have been.
    batch: Option<Vec<ObjectWrite>>,
    batches: u64,
    is_full: bool,
}

impl Disk {
    pub(super) fn new(rules: ObjectRules) -> Self {
        Self { rules, objects: BTreeMap::new(), batch: None, batches: 0, is_full: false }
    }

    /// What a loader starts with.
    pub(super) fn read(&self, world: &World) -> ObjectStore {
        ObjectStore::new(
            world.clone(),
            self.rules,
            Some(self.objects.values().map(|object| (**object).clone()).collect()),
        )
    }

    fn commit(&mut self, batch: Vec<ObjectWrite>) {
        for write in batch {
            match write {
                ObjectWrite::Put(object) => self.objects.insert(object.id.clone(), object),
                ObjectWrite::Delete(id) => self.objects.remove(&id),
            };
        }
    }
}

impl Simulation {
    /// What is on the loader's disk, by id.
    pub fn stored_objects(&self) -> impl Iterator<Item = &StoredObject> {
        self.disk.objects.values().map(Arc::as_ref)
    }

    /// Stores these at once, as an operator's import does.
    ///
    /// # Panics
    /// If the loader is down or refuses them.
    pub fn import_objects(&mut self, objects: Vec<StoredObject>) {
        self.finish_write(self.disk.batches);
        let (clock, store) = self.object_store().expect("the loader is up");
        let batch = store.begin_import(clock, objects, false).expect("the objects fit the world");
        store.handle_written(clock, true);
        self.disk.commit(batch);
        self.drain_lobby();
    }

    /// While the disk is full, every write fails.
    pub fn set_disk_full(&mut self, is_full: bool) {
        self.disk.is_full = is_full;
    }

    pub(super) fn begin_write(&mut self) {
        if let Some(batch) = self.object_store().and_then(|(clock, store)| store.poll_writes(clock)) {
            (self.disk.batch, self.disk.batches) = (Some(batch), self.disk.batches + 1);
            self.queue.push(self.now + WRITE_TIME, SimEvent::Written(self.disk.batches));
        }
    }

    pub(super) fn finish_write(&mut self, number: u64) {
        let Some(batch) = self.disk.batch.take_if(|_| number == self.disk.batches) else { return };
        let is_durable = !self.disk.is_full;
        if is_durable {
            self.disk.commit(batch);
        }
        self.object_store().into_iter().for_each(|(clock, store)| store.handle_written(clock, is_durable));
    }

    /// A loader that dies in a write has committed it or has not, and has told nobody.
    pub(super) fn interrupt_write(&mut self) {
        if let Some(batch) = self.disk.batch.take().filter(|_| !self.disk.is_full && self.rng.random()) {
            self.disk.commit(batch);
        }
    }
}
