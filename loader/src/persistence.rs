//! Keeps one world's lobby and the store in step.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use nearmesh_lobby::{ImportError, Lobby, ObjectWrite, OperatorError, StoredObject};
use nearmesh_overlay::{Time, World};
use nearmesh_signaling::{Door, Lifetime};
use tokio::sync::Mutex;

use crate::{
    monitor::Holdings,
    store::{Change, Store, StoreError},
};

impl Holdings {
    /// With no writes counted.
    pub(crate) fn of(lobby: &Lobby, store: &Store, needs_token: bool) -> Self {
        Self {
            stored_objects: lobby.objects().objects().len(),
            max_stored_objects: lobby.objects().rules().max_stored,
            bans: lobby.ban_count(),
            orders: lobby.order_count(),
            needs_token,
            store_error: store.failure().map(|failure| failure.to_string()),
            ..Self::default()
        }
    }
}

/// Why something that the operator asked for is not stored.
pub(crate) enum Failure<E> {
    /// Nothing has changed.
    Refused(E),
    Store(StoreError),
}

pub(crate) struct Persistence {
    pub(crate) world: World,
    pub(crate) door: Door,
    pub(crate) store: Store,
    pub(crate) needs_token: bool,
    lifetime: Lifetime,
    /// Each is held from a decision until it is written, so that the disk sees them in the lobby's order.
    orders_turn: Mutex<()>,
    objects_turn: Mutex<()>,
    object_writes: AtomicU64,
    failed_object_writes: AtomicU64,
}

impl Persistence {
    /// Starts to write the objects that the world's peers save.
    pub(crate) fn start(world: World, needs_token: bool, door: Door, store: Store, lifetime: Lifetime) -> Arc<Self> {
        let (orders_turn, objects_turn, object_writes, failed_object_writes) = Default::default();
        let persistence = Arc::new(Self {
            world,
            door,
            store,
            needs_token,
            lifetime,
            orders_turn,
            objects_turn,
            object_writes,
            failed_object_writes,
        });
        persistence.lifetime.tasks.spawn(persistence.clone().write_for_peers());
        persistence
    }

    pub(crate) fn holdings(&self) -> Holdings {
        Holdings {
            object_writes: self.object_writes.load(Relaxed),
            failed_object_writes: self.failed_object_writes.load(Relaxed),
            ..self.door.with_lobby(|lobby, _| Holdings::of(lobby, &self.store, self.needs_token))
        }
    }

    /// Carries out a kick, a ban or its end, and then stores it. It is in force even if the store fails.
    pub(crate) async fn rule(
        self: Arc<Self>,
        decide: impl FnOnce(&mut Lobby, Time) -> Result<Change, OperatorError> + Send + 'static,
    ) -> Result<(), Failure<OperatorError>> {
        to_the_end(self.lifetime.clone(), async move {
            let _turn = self.orders_turn.lock().await;
            let change = self.door.with_lobby(decide).map_err(Failure::Refused)?;
            self.store.write(&self.world.name, change).await.map_err(Failure::Store)
        })
        .await
    }

    /// Stores all of `objects` or none, and with `replace` removes all others.
    pub(crate) async fn import(
        self: Arc<Self>,
        objects: Vec<StoredObject>,
        replace: bool,
    ) -> Result<(), Failure<ImportError>> {
        to_the_end(self.lifetime.clone(), async move {
            let _turn = self.objects_turn.lock().await;
            let batch = self.door.with_lobby(|lobby, now| lobby.objects_mut().begin_import(now, objects, replace));
            self.write_batch(batch.map_err(Failure::Refused)?).await.map_err(Failure::Store)
        })
        .await
    }

    /// At a stop it still writes what waits, which may be the last saves of peers that have left.
    async fn write_for_peers(self: Arc<Self>) {
        let mut is_running = true;
        while is_running {
            is_running = self.lifetime.stop.run_until_cancelled(self.door.writes_waiting()).await.is_some();
            while self.write_next_batch().await {}
        }
    }

    /// Returns whether more waits.
    async fn write_next_batch(&self) -> bool {
        let _turn = self.objects_turn.lock().await;
        let batch = self.door.with_lobby(|lobby, now| lobby.objects_mut().poll_writes(now));
        if let Some(batch) = batch {
            // The store logs a failure, and the lobby tells those who asked.
            _ = self.write_batch(batch).await;
        }
        self.door.with_lobby(|lobby, _| lobby.objects().has_writes())
    }

    async fn write_batch(&self, batch: Vec<ObjectWrite>) -> Result<(), StoreError> {
        let count = batch.len() as u64;
        let outcome = self.store.write(&self.world.name, Change::Objects(batch)).await;
        if outcome.is_ok() { &self.object_writes } else { &self.failed_object_writes }.fetch_add(count, Relaxed);
        self.door.with_lobby(|lobby, now| lobby.objects_mut().handle_written(now, outcome.is_ok()));
        outcome
    }
}

/// Runs `work` on a task of its own, as a route's is dropped when its client hangs up.
async fn to_the_end<T: Send + 'static>(lifetime: Lifetime, work: impl Future<Output = T> + Send + 'static) -> T {
    lifetime.tasks.spawn(work).await.expect("the task neither panics nor is aborted")
}
