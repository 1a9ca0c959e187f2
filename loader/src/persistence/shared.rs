//! With a store that siblings write too, the lobby proposes, and nothing holds until the store has taken it.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use nearmesh_lobby::{Command, ImportError, ObjectWrite, OperatorError, StoredObject};
use nearmesh_signaling::Door;
use tokio::time::timeout;

use super::{Desk, Failure};
use crate::{
    cluster::{Commit, Replica, Row, Transaction},
    store::StoreError,
};

/// How often the store is checked for writes that no sibling has told of.
const CHECK_PERIOD: Duration = Duration::from_secs(1);

pub(crate) struct SharedStore(pub(crate) Replica);

impl SharedStore {
    pub(super) fn failure(&self) -> Option<String> {
        self.0.failure()
    }

    pub(super) async fn check_due(&self) {
        _ = timeout(CHECK_PERIOD, self.0.sibling_wrote()).await;
    }

    pub(super) async fn refresh(&self) -> Result<(), StoreError> {
        self.0.begin().await.catch_up().await
    }

    pub(super) async fn command(&self, door: &Door, command: &Command) -> Result<(), Failure<OperatorError>> {
        let mut transaction = self.0.begin().await;
        let attempts = async {
            loop {
                transaction.catch_up().await.map_err(Failure::Store)?;
                let decrees = door.with_lobby(|lobby, now| lobby.draft(now, command)).map_err(Failure::Refused)?;
                let rows = decrees.iter().cloned().map(Row::Decree).collect();
                if let Commit::Stored = transaction.commit(rows).await.map_err(Failure::Store)? {
                    door.with_lobby(|lobby, now| decrees.iter().for_each(|decree| lobby.enact(now, decree)));
                    return Ok(());
                }
            }
        };
        let outcome = attempts.await;
        transaction.finish().await;
        outcome
    }

    pub(super) async fn import(
        &self,
        desk: &Desk,
        objects: Vec<StoredObject>,
        replace: bool,
    ) -> Result<(), Failure<ImportError>> {
        let mut transaction = self.0.begin().await;
        let attempts = async {
            loop {
                transaction.catch_up().await.map_err(Failure::Store)?;
                let objects = objects.clone();
                let batch = desk.door.with_lobby(|lobby, now| lobby.objects_mut().begin_import(now, objects, replace));
                let written = write_batch(&mut transaction, desk, batch.map_err(Failure::Refused)?).await;
                if let Commit::Stored = written.map_err(Failure::Store)? {
                    return Ok(());
                }
            }
        };
        let outcome = attempts.await;
        transaction.finish().await;
        outcome
    }

    /// Catches up, and then answers or writes all that peers had asked by then.
    pub(super) async fn write_waiting(&self, desk: &Desk) {
        let mut transaction = self.0.begin().await;
        desk.door.with_lobby(|lobby, _| lobby.objects_mut().begin_check());
        let mut is_current = transaction.catch_up().await.is_ok();
        loop {
            let (failed, batch) = desk.door.with_lobby(|lobby, now| {
                let objects = lobby.objects_mut();
                (objects.end_check(now, is_current), objects.poll_writes(now))
            });
            desk.failed.fetch_add(failed as u64, Relaxed);
            let Some(batch) = batch else { break };
            is_current = match write_batch(&mut transaction, desk, batch).await {
                Ok(Commit::Stored) => true,
                Ok(Commit::Overtaken) => transaction.catch_up().await.is_ok(),
                Err(_) => false,
            };
        }
        transaction.finish().await;
    }
}

async fn write_batch(
    transaction: &mut Transaction<'_>,
    desk: &Desk,
    batch: Vec<ObjectWrite>,
) -> Result<Commit, StoreError> {
    let count = batch.len();
    let outcome = transaction.commit(batch.into_iter().map(Row::Object).collect()).await;
    match outcome {
        Ok(Commit::Overtaken) => desk.door.with_lobby(|lobby, _| lobby.objects_mut().handle_overtaken()),
        _ => desk.handle_written(count, outcome.is_ok()),
    }
    outcome
}
