//! The round trip of position updates, smoothed over all links.

use std::time::Duration;

/// In seconds. ASR includes waits in inboxes, so no more than this of it counts as time on a link.
const MAX_ONE_WAY: f32 = 0.15;
const INITIAL_ONE_WAY: f32 = 0.08;

pub(crate) struct Latency {
    asr_ms: f64,
    one_way: f32,
    batch_wait: f32,
}

impl Default for Latency {
    fn default() -> Self {
        Self { asr_ms: 0.0, one_way: INITIAL_ONE_WAY, batch_wait: 0.0 }
    }
}

impl Latency {
    /// From sending an update until the echo that says it has left the receiver's inbox.
    pub(crate) fn asr_ms(&self) -> f64 {
        self.asr_ms
    }

    /// The seconds that a card takes over one link, with the wait for its batch.
    pub(crate) fn one_way(&self) -> f32 {
        self.one_way + self.batch_wait
    }

    /// Without any wait for a batch.
    pub(crate) fn round_trip(&self) -> Duration {
        Duration::from_micros((2e6 * self.one_way) as u64)
    }

    /// Whether links have proved quicker than a peer assumes at first.
    pub(crate) fn is_short(&self) -> bool {
        self.one_way < INITIAL_ONE_WAY
    }

    pub(super) fn set_batch_wait(&mut self, wait: Duration) {
        self.batch_wait = wait.as_secs_f32();
    }

    pub(super) fn note(&mut self, round_trip: Duration) {
        self.asr_ms += (round_trip.as_secs_f64() * 1000.0 - self.asr_ms) / 16.0;
        self.one_way += ((round_trip.as_secs_f32() / 2.0).min(MAX_ONE_WAY) - self.one_way) / 8.0;
    }
}
