//! The machine's cores, and whether they keep up.

use std::{
    num::NonZero,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use cpu_time::ProcessTime;
use nearmesh_figures::Samples;
use serde::Serialize;
use tokio::runtime::{Builder, EnterGuard, Runtime};
use tracing::warn;

const PROBE_PERIOD: Duration = Duration::from_millis(20);
/// A machine is saturated above this share of its cores, or with this much lag in a tenth of the time.
const FULL_LOAD: f64 = 0.9;
const LONG_LAG_MS: f64 = 25.0;

/// How hard the machine worked for a swarm.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Machine {
    /// The cores that the process may use.
    pub cores: usize,
    /// How many it kept busy, on average.
    pub cores_used: f64,
    /// How long a task waited for a core, at the 90th percentile.
    pub lag_p90_ms: f64,
    /// Whether the figures show the machine's limit, rather than the protocol's.
    pub saturated: bool,
}

/// One event loop for each core. A peer and its links stay on one, as stealing work would move their memory between
/// the cores' caches and allocators.
pub(crate) struct Cores {
    loops: Vec<Runtime>,
    /// When the current reading began, and the lag since.
    began: (Instant, ProcessTime),
    lags: Arc<Mutex<Samples>>,
}

fn lock(lags: &Mutex<Samples>) -> MutexGuard<'_, Samples> {
    lags.lock().expect("nothing panics under this lock")
}

impl Cores {
    pub(crate) fn start() -> Self {
        let lags = Arc::default();
        let start_loop = |_| {
            let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("peers").enable_all().build();
            let runtime = runtime.expect("the system lets a process start a thread for each core");
            runtime.spawn(probe(Arc::clone(&lags)));
            runtime
        };
        let loops = (0..std::thread::available_parallelism().map_or(1, NonZero::get)).map(start_loop).collect();
        Self { loops, began: (Instant::now(), ProcessTime::now()), lags }
    }

    /// While the guard lives, tasks start on the event loop of the peer with this number.
    pub(crate) fn enter(&self, number: usize) -> EnterGuard<'_> {
        self.loops[number % self.loops.len()].enter()
    }

    /// How hard they have worked since the last reading.
    pub(crate) fn read(&mut self) -> Machine {
        let (began, cpu) = std::mem::replace(&mut self.began, (Instant::now(), ProcessTime::now()));
        let (cores, cores_used) = (self.loops.len(), cpu.elapsed().as_secs_f64() / began.elapsed().as_secs_f64());
        let lag_p90_ms = std::mem::take(&mut *lock(&self.lags)).quantile_ms(0.9).unwrap_or(0.0);
        let saturated = cores_used > FULL_LOAD * cores as f64 || lag_p90_ms > LONG_LAG_MS;
        Machine { cores, cores_used, lag_p90_ms, saturated }
    }
}

async fn probe(lags: Arc<Mutex<Samples>>) {
    loop {
        let asleep = Instant::now();
        tokio::time::sleep(PROBE_PERIOD).await;
        // Weighted by time, or a long stall would count as a single sample.
        let slept = asleep.elapsed();
        lock(&lags).record_many(slept.saturating_sub(PROBE_PERIOD), slept.as_millis() as u64);
    }
}

/// Raises the limit on descriptors, whose usual soft value of 1024 is spent by fifty peers with a socket a link.
pub(crate) fn make_room_for_sockets(peers: usize, link_sockets_each: u32) {
    let needed = peers as u64 * (u64::from(link_sockets_each).min(peers as u64) + 2);
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(limit) if limit >= needed => {}
        Ok(limit) => warn!("{peers} peers may need {needed} file descriptors, and `ulimit -Hn` allows {limit}"),
        Err(error) => warn!("cannot raise the limit on file descriptors: {error}"),
    }
}
