//! The SQLite file that keeps the bans, orders and objects of all worlds.
//!
//! It is read once, at the start. From then on the lobbies hold the truth, and this is only written.

mod database;
mod error;
mod rows;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    path::{self, Path},
    sync::Arc,
};

use tokio::{
    sync::{Mutex, watch},
    task::spawn_blocking,
};
use tracing::{error, info};

use self::database::Database;
pub(crate) use self::{
    error::{Problem, StoreError},
    rows::{Change, Saved},
};

/// Clones share the file. All work on it is done off the async threads, one transaction at a time.
#[derive(Clone)]
pub(crate) struct Store {
    path: Arc<Path>,
    /// A file that could not be read is never written.
    database: Result<Arc<Mutex<Database>>, StoreError>,
    failure: watch::Sender<Option<StoreError>>,
}

impl Store {
    /// The store, and what it holds for `worlds`. That is nothing if [`Self::check_readable`] fails.
    pub(crate) async fn open(path: &Path, worlds: Vec<String>) -> (Self, HashMap<String, Saved>) {
        // SQLite gives some relative names a meaning, such as `:memory:`.
        let path: Arc<Path> = path::absolute(path).unwrap_or_else(|_| path.into()).into();
        let file = path.to_path_buf();
        let loaded = spawn_blocking(move || Database::load(file, worlds)).await.unwrap_or_else(Problem::of_task);
        let (database, saved) = match loaded {
            Ok((database, saved)) => (Ok(Arc::new(Mutex::new(database))), saved),
            Err(problem) => (Err(StoreError { path: path.clone(), problem }), HashMap::new()),
        };
        let failure = database.as_ref().err().cloned();
        if let Some(failure) = &failure {
            error!("{failure}. Until a restart with a sound store, no earlier ban holds and nothing is stored");
        }
        (Self { path, database, failure: watch::Sender::new(failure) }, saved)
    }

    pub(crate) fn check_readable(&self) -> Result<(), StoreError> {
        self.database.as_ref().map(drop).map_err(Clone::clone)
    }

    /// Why it could not be read, or why the last write failed.
    pub(crate) fn failure(&self) -> Option<StoreError> {
        self.failure.borrow().clone()
    }

    /// Returns once all of `change` is durable. After an error none of it is stored.
    pub(crate) async fn write(&self, world: &str, change: Change) -> Result<(), StoreError> {
        let (mut database, world) = (self.database.clone()?.lock_owned().await, world.to_owned());
        let written = spawn_blocking(move || database.write(&world, &change)).await.unwrap_or_else(Problem::of_task);
        let outcome = written.map_err(|problem| StoreError { path: self.path.clone(), problem });
        // Peers go on saving while the disk is full, and each attempt would be a line.
        if self.failure.send_replace(outcome.clone().err()) != outcome.clone().err() {
            match &outcome {
                Ok(()) => info!("the store can be written again"),
                Err(failure) => error!("{failure}"),
            }
        }
        outcome
    }
}
