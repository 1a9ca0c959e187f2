//! Keeps one world's lobby and the store in step, be that a file of this loader's own or a Redis that it shares.

mod own;
mod shared;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use nearmesh_lobby::{Command, ImportError, Lobby, OperatorError, StoredObject};
use nearmesh_overlay::World;
use nearmesh_signaling::{Door, Lifetime};

pub(crate) use self::{own::OwnStore, shared::SharedStore};
use crate::{monitor::Holdings, store::StoreError};

impl Holdings {
    /// With no writes counted.
    pub(crate) fn of(lobby: &Lobby, needs_token: bool, store_error: Option<String>) -> Self {
        Self {
            stored_objects: lobby.objects().objects().len(),
            max_stored_objects: lobby.objects().rules().max_stored,
            bans: lobby.ban_count(),
            orders: lobby.order_count(),
            needs_token,
            store_error,
            ..Self::default()
        }
    }
}

/// Why something that the operator asked for is not stored.
pub(crate) enum Failure<E> {
    /// Nothing has changed.
    Refused(E),
    Store(StoreError),
    /// It is in force until the loader restarts.
    NotLasting(StoreError),
}

pub(crate) enum Backing {
    Own(OwnStore),
    Shared(Box<SharedStore>),
}

/// The lobby, and how many of its object writes the store has taken.
struct Desk {
    door: Door,
    taken: AtomicU64,
    failed: AtomicU64,
}

impl Desk {
    fn handle_written(&self, count: usize, is_durable: bool) {
        if is_durable { &self.taken } else { &self.failed }.fetch_add(count as u64, Relaxed);
        self.door.with_lobby(|lobby, now| lobby.objects_mut().handle_written(now, is_durable));
    }
}

pub(crate) struct Persistence {
    pub(crate) world: World,
    pub(crate) door: Door,
    pub(crate) needs_token: bool,
    backing: Backing,
    desk: Desk,
    lifetime: Lifetime,
}

impl Persistence {
    /// Starts to write the objects that the world's peers save.
    pub(crate) fn start(
        world: World,
        needs_token: bool,
        door: Door,
        backing: Backing,
        lifetime: Lifetime,
    ) -> Arc<Self> {
        let desk = Desk { door: door.clone(), taken: AtomicU64::new(0), failed: AtomicU64::new(0) };
        let persistence = Arc::new(Self { world, door, needs_token, backing, desk, lifetime });
        persistence.lifetime.tasks.spawn(persistence.clone().write_for_peers());
        persistence
    }

    pub(crate) fn holdings(&self) -> Holdings {
        let store_error = match &self.backing {
            Backing::Own(own) => own.failure(),
            Backing::Shared(shared) => shared.failure(),
        };
        Holdings {
            object_writes: self.desk.taken.load(Relaxed),
            failed_object_writes: self.desk.failed.load(Relaxed),
            ..self.door.with_lobby(|lobby, _| Holdings::of(lobby, self.needs_token, store_error))
        }
    }

    /// Succeeds once the lobby has all that was stored before this call.
    pub(crate) async fn refresh(self: &Arc<Self>) -> Result<(), StoreError> {
        self.to_the_end(|this| async move {
            match &this.backing {
                Backing::Own(own) => own.check_readable(),
                Backing::Shared(shared) => shared.refresh().await,
            }
        })
        .await
    }

    /// Carries out a command, and stores what must last of it.
    pub(crate) async fn command(self: &Arc<Self>, command: Command) -> Result<(), Failure<OperatorError>> {
        self.to_the_end(|this| async move {
            match &this.backing {
                Backing::Own(own) => own.command(&this.door, &command).await,
                Backing::Shared(shared) => shared.command(&this.door, &command).await,
            }
        })
        .await
    }

    /// Stores all of `objects` or none, and with `replace` removes all others.
    pub(crate) async fn import(
        self: &Arc<Self>,
        objects: Vec<StoredObject>,
        replace: bool,
    ) -> Result<(), Failure<ImportError>> {
        self.to_the_end(|this| async move {
            match &this.backing {
                Backing::Own(own) => own.import(&this.desk, objects, replace).await,
                Backing::Shared(shared) => shared.import(&this.desk, objects, replace).await,
            }
        })
        .await
    }

    /// At a stop it still writes what waits, which may be the last saves of peers that have left.
    async fn write_for_peers(self: Arc<Self>) {
        let mut is_running = true;
        while is_running {
            is_running = self.lifetime.stop.run_until_cancelled(self.work_waiting()).await.is_some();
            loop {
                match &self.backing {
                    Backing::Own(own) => own.write_next_batch(&self.desk).await,
                    Backing::Shared(shared) => shared.write_waiting(&self.desk).await,
                }
                if !self.door.with_lobby(|lobby, _| lobby.objects().has_writes()) {
                    break;
                }
            }
        }
    }

    async fn work_waiting(&self) {
        match &self.backing {
            Backing::Own(_) => self.door.writes_waiting().await,
            Backing::Shared(shared) => tokio::select! {
                () = self.door.writes_waiting() => {}
                () = shared.check_due() => {}
            },
        }
    }

    /// Runs `work` on a task of its own, as a route's is dropped when its client hangs up.
    async fn to_the_end<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(Arc<Self>) -> F,
    ) -> T {
        self.lifetime.tasks.spawn(work(self.clone())).await.expect("the task neither panics nor is aborted")
    }
}
