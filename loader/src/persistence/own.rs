//! With a file of its own, the lobby decides and the store follows.

use nearmesh_lobby::{Command, Decree, ImportError, ObjectWrite, OperatorError, StoredObject};
use nearmesh_signaling::Door;
use tokio::sync::Mutex;

use super::{Desk, Failure};
use crate::store::{Change, Store, StoreError};

pub(crate) struct OwnStore {
    store: Store,
    world: String,
    /// Each is held from a decision until it is written, so that the disk sees them in the lobby's order.
    orders_turn: Mutex<()>,
    objects_turn: Mutex<()>,
}

impl OwnStore {
    pub(crate) fn new(store: Store, world: &str) -> Self {
        Self { store, world: world.into(), orders_turn: Mutex::new(()), objects_turn: Mutex::new(()) }
    }

    pub(crate) fn failure(&self) -> Option<String> {
        self.store.failure().map(|failure| failure.to_string())
    }

    pub(super) fn check_readable(&self) -> Result<(), StoreError> {
        self.store.check_readable()
    }

    /// It is in force even if the store fails.
    pub(super) async fn command(&self, door: &Door, command: &Command) -> Result<(), Failure<OperatorError>> {
        let is_stored = !matches!(command, Command::Announce(_));
        let _turn = if is_stored { Some(self.orders_turn.lock().await) } else { None };
        let decrees = door.with_lobby(|lobby, now| lobby.command(now, command)).map_err(Failure::Refused)?;
        let order = if let Some(Decree::Order(order)) = decrees.get(1) { Some(order.clone()) } else { None };
        let change = match decrees.into_iter().next() {
            Some(Decree::Order(kick)) => Change::Kick(kick),
            Some(Decree::Ban(ban)) => Change::Ban(ban, order),
            Some(Decree::Unban(subject)) => Change::Unban(subject, order),
            Some(Decree::Announcement(..)) | None => return Ok(()),
        };
        self.store.write(&self.world, change).await.map_err(Failure::NotLasting)
    }

    pub(super) async fn import(
        &self,
        desk: &Desk,
        objects: Vec<StoredObject>,
        replace: bool,
    ) -> Result<(), Failure<ImportError>> {
        let _turn = self.objects_turn.lock().await;
        let batch = desk.door.with_lobby(|lobby, now| lobby.objects_mut().begin_import(now, objects, replace));
        self.write_batch(desk, batch.map_err(Failure::Refused)?).await.map_err(Failure::Store)
    }

    pub(super) async fn write_next_batch(&self, desk: &Desk) {
        let _turn = self.objects_turn.lock().await;
        if let Some(batch) = desk.door.with_lobby(|lobby, now| lobby.objects_mut().poll_writes(now)) {
            // The store logs a failure, and the lobby tells those who asked.
            _ = self.write_batch(desk, batch).await;
        }
    }

    async fn write_batch(&self, desk: &Desk, batch: Vec<ObjectWrite>) -> Result<(), StoreError> {
        let count = batch.len();
        let outcome = self.store.write(&self.world, Change::Objects(batch)).await;
        desk.handle_written(count, outcome.is_ok());
        outcome
    }
}
