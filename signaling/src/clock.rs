//! The loader's clock.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Instant, SystemTime},
};

use nearmesh_overlay::Time;

/// Unix time, so that tickets outlive a restart. It runs on when the system's clock is set back, as timeouts and
/// quotas would stall.
pub fn now() -> Time {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    static LATEST_START_MICROS: AtomicU64 = AtomicU64::new(0);
    let unix = Time::ZERO + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let running = START.elapsed();
    let start = (unix - running).as_micros();
    Time::from_micros(LATEST_START_MICROS.fetch_max(start, Relaxed).max(start)) + running
}
