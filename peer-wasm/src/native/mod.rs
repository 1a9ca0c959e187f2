//! The native platform: Tokio and `webrtc`.

mod addresses;
mod alarm;
mod connection;
mod dns;
mod hub;
pub mod ice;
mod links;
pub mod mdns;
mod runtime;
mod socket;
pub mod stack;
mod tls;
mod turn;
mod udp;

use std::{
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

pub(crate) use alarm::Alarm;
pub use hub::Hub;
pub(crate) use links::Links;
use nearmesh_overlay::{PeerKind, Time};
pub(crate) use socket::{Address, Socket, loader_address};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::{internal::Hooks, shared::Shared};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Runs the peers of an application that has no runtime.
static BACKGROUND: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("nearmesh").enable_all().build();
    runtime.expect("the system lets a process start a thread")
});

pub(crate) fn kind(_: &Hooks) -> PeerKind {
    PeerKind::Native
}

/// What the driver of one peer waits on and sends through.
pub(crate) fn attach(shared: &Arc<Shared>, address: Address, hooks: Hooks) -> (Alarm, Links, Socket) {
    (Alarm::new(shared), Links::new(shared, hooks), Socket::new(shared, address))
}

pub(crate) fn now() -> Time {
    Time::ZERO + EPOCH.elapsed()
}

/// A panic in one link must not spread to the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn random_seed() -> [u8; 32] {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).expect("the system has a source of randomness");
    seed
}

pub(crate) fn spawn(task: impl Future<Output = ()> + Send + 'static) {
    Handle::try_current().unwrap_or_else(|_| BACKGROUND.handle().clone()).spawn(task);
}
