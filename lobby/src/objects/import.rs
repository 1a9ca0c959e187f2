//! An operator's import, for a restore or to furnish a world.

use std::{collections::HashSet, fmt, sync::Arc};

use nearmesh_overlay::{MoveError, Time, limits, rendezvous::MAX_SUBJECT, store::LARGEST_STATE};

use super::{ObjectStore, ObjectWrite, Staged, StoredObject};

/// Why an import was refused. Nothing has changed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ImportError {
    /// The object at this index of the list is at fault, for this reason.
    Invalid(usize, String),
    /// The world would then hold more than this many.
    TooMany(u32),
    /// The store could not be read, so nothing is written to it.
    Unreadable,
    /// A batch still awaits [`ObjectStore::handle_written`].
    Busy,
}

impl fmt::Display for ImportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(_, problem) => f.write_str(problem),
            Self::TooMany(most) => write!(f, "this world stores at most {most} objects (max_stored_objects)"),
            Self::Unreadable => f.write_str("the store could not be read"),
            Self::Busy => f.write_str("another write is under way"),
        }
    }
}

impl std::error::Error for ImportError {}

impl ObjectStore {
    /// A batch that stores `objects`, each in place of any with its id, and with `replace` removes all others.
    ///
    /// Their times and runs are ignored. What is stored has the last word, so those nearby see the imported versions.
    /// `max_objects_each` does not bind the operator. Follow it with [`Self::handle_written`], as for any batch.
    pub fn begin_import(
        &mut self,
        now: Time,
        objects: Vec<StoredObject>,
        replace: bool,
    ) -> Result<Vec<ObjectWrite>, ImportError> {
        if !self.readable {
            return Err(ImportError::Unreadable);
        }
        if self.in_flight.is_some() {
            return Err(ImportError::Busy);
        }
        let mut ids = HashSet::new();
        for (index, object) in objects.iter().enumerate() {
            let repeated = || (!ids.insert(object.id.clone())).then(|| format!("the id {:?} comes twice", object.id));
            if let Some(problem) = self.problem_with(object).or_else(repeated) {
                return Err(ImportError::Invalid(index, problem));
            }
        }
        let others: Vec<_> = self.catalog.iter().map(|old| old.id.clone()).filter(|id| !ids.contains(id)).collect();
        if ids.len() + if replace { 0 } else { others.len() } > self.rules.max_stored as usize {
            return Err(ImportError::TooMany(self.rules.max_stored));
        }
        let revision = self.stamp(now);
        let puts = objects.into_iter().map(|object| {
            let old = self.catalog.get(&object.id).filter(|old| old.creator == object.creator);
            let born = old.map_or(revision, |old| old.born);
            ObjectWrite::Put(Arc::new(StoredObject { born, revision, runs: Vec::new(), ..object }))
        });
        let writes: Vec<_> = puts.chain(others.into_iter().filter(|_| replace).map(ObjectWrite::Delete)).collect();
        self.in_flight = Some(writes.iter().map(|write| Staged { write: write.clone(), asked: None }).collect());
        Ok(writes)
    }

    fn problem_with(&self, object: &StoredObject) -> Option<String> {
        let state = object.state.as_ref().map_or(0, |state| state.len());
        Some(if !(1..=limits::MAX_OBJECT_ID).contains(&object.id.len()) {
            format!("an id must be 1 to {} bytes long", limits::MAX_OBJECT_ID)
        } else if object.creator.len() > MAX_SUBJECT {
            format!("a creator is at most {MAX_SUBJECT} bytes long")
        } else if object.pose.len() > limits::MAX_POSE {
            MoveError::PoseTooLarge(object.pose.len()).to_string()
        } else if state > LARGEST_STATE {
            format!("a state of {} bytes is over the limit of {}", state - 1, limits::MAX_STATE)
        } else {
            self.world.check_position(object.position).err()?.to_string()
        })
    }
}
