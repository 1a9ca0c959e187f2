//! Whether the machine keeps up.

use std::{
    num::NonZero,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use cpu_time::ProcessTime;
use nearmesh_figures::Samples;
use serde::Serialize;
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

/// Measures from its making until it is dropped.
pub(crate) struct Gauge {
    began: (Instant, ProcessTime),
    lags: Arc<Mutex<Samples>>,
}

impl Gauge {
    pub(crate) fn start() -> Self {
        let lags = Arc::new(Mutex::new(Samples::default()));
        let weak = Arc::downgrade(&lags);
        tokio::spawn(async move {
            while let Some(lags) = weak.upgrade() {
                let asleep = Instant::now();
                tokio::time::sleep(PROBE_PERIOD).await;
                // Weighted by time, or a long stall would count as a single sample.
                let slept = asleep.elapsed();
                let mut lags = lags.lock().expect("nothing panics under this lock");
                lags.record_many(slept.saturating_sub(PROBE_PERIOD), slept.as_millis() as u64);
            }
        });
        Self { began: (Instant::now(), ProcessTime::now()), lags }
    }

    pub(crate) fn read(&self) -> Machine {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let cores_used = self.began.1.elapsed().as_secs_f64() / self.began.0.elapsed().as_secs_f64();
        let lag_p90_ms = self.lags.lock().expect("nothing panics under this lock").quantile_ms(0.9).unwrap_or(0.0);
        let saturated = cores_used > FULL_LOAD * cores as f64 || lag_p90_ms > LONG_LAG_MS;
        Machine { cores, cores_used, lag_p90_ms, saturated }
    }
}

/// Raises the limit on descriptors, whose usual soft value of 1024 is spent by fifty peers.
pub(crate) fn make_room_for_links(peers: usize, max_links: u32) {
    let needed = peers as u64 * (u64::from(max_links).min(peers as u64) + 2);
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(limit) if limit >= needed => {}
        Ok(limit) => warn!("{peers} peers may need {needed} file descriptors, and `ulimit -Hn` allows {limit}"),
        Err(error) => warn!("cannot raise the limit on file descriptors: {error}"),
    }
}
