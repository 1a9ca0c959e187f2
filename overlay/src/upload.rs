//! The upload budget, and the meter that shows it is kept.

use std::time::Duration;

use crate::{Time, bucket::Bucket, limits::PACKET_OVERHEAD};

const BIN: u64 = 20_000;
const BINS: usize = 100;
/// Room for the largest parcel or signal, so that it can leave under the least budget too.
const LEAST_BURST: f64 = 10_000.0;
/// The least that a blocked sender waits, so that it wakes to room for more than one packet.
const LEAST_WAIT: Duration = Duration::from_millis(8);

/// What goes first when the budget runs short: each class leaves part of the burst to those above it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Class {
    /// Control and the peer's own position.
    Vital,
    /// Positions of others.
    Relayed,
    /// State and messages.
    Bulk,
    /// Others' reports to supernodes.
    Spare,
}

pub(crate) struct Upload {
    /// Bytes a second.
    limit: f64,
    bucket: Bucket,
    bins: [u32; BINS],
    newest_bin: u64,
    window: u64,
    peak: u64,
    pub(crate) packets: u64,
    pub(crate) bytes: u64,
}

impl Upload {
    pub(crate) fn new(kbps: f64) -> Self {
        let limit = kbps * 125.0;
        let burst = (0.2 * limit).max(LEAST_BURST);
        // A full burst and two seconds of refill stay under the limit, with a little over for goodbyes, which never wait.
        let per_second = if limit.is_finite() { (1.98 * limit - burst) / 2.0 } else { limit };
        let bucket = Bucket::new(per_second, burst);
        Self { limit, bucket, bins: [0; BINS], newest_bin: 0, window: 0, peak: 0, packets: 0, bytes: 0 }
    }

    /// Bytes a second.
    pub(crate) fn limit(&self) -> f32 {
        self.limit as f32
    }

    fn reserve(&self, class: Class) -> f64 {
        let share = match class {
            Class::Vital => 0.0,
            Class::Relayed => 0.2,
            Class::Bulk => 0.35,
            Class::Spare => 0.7,
        };
        PACKET_OVERHEAD as f64 + share * self.bucket.burst().min(1e6)
    }

    fn level_for(&self, class: Class, payload: usize) -> f64 {
        (self.reserve(class) + payload as f64).min(self.bucket.burst())
    }

    /// The payload that one packet of `class` may have now.
    pub(crate) fn room(&mut self, now: Time, class: Class) -> usize {
        (self.bucket.level(now) - self.reserve(class)) as usize
    }

    pub(crate) fn allows(&mut self, now: Time, class: Class, payload: usize) -> bool {
        self.bucket.level(now) >= self.level_for(class, payload)
    }

    pub(crate) fn allows_at(&mut self, now: Time, class: Class, payload: usize) -> Time {
        self.bucket.holds_at(now, self.level_for(class, payload)).max(now + LEAST_WAIT)
    }

    pub(crate) fn charge(&mut self, now: Time, payload: usize) {
        let cost = payload + PACKET_OVERHEAD;
        self.bucket.spend(now, cost as f64);
        let bin = now.as_micros() / BIN;
        for passed in (self.newest_bin + 1..=bin).take(BINS) {
            self.window -= u64::from(std::mem::take(&mut self.bins[passed as usize % BINS]));
        }
        self.newest_bin = self.newest_bin.max(bin);
        self.bins[self.newest_bin as usize % BINS] += cost as u32;
        self.window += cost as u64;
        self.peak = self.peak.max(self.window);
        self.packets += 1;
        self.bytes += cost as u64;
    }

    /// Over the last two seconds.
    pub(crate) fn kbps(&self, now: Time) -> f64 {
        let passed = (self.newest_bin + 1..=now.as_micros() / BIN).take(BINS);
        as_kbps(self.window - passed.map(|bin| u64::from(self.bins[bin as usize % BINS])).sum::<u64>())
    }

    pub(crate) fn peak_kbps(&self) -> f64 {
        as_kbps(self.peak)
    }

    pub(crate) fn reset_peak(&mut self) {
        (self.bins, self.window, self.peak) = ([0; BINS], 0, 0);
    }
}

fn as_kbps(bytes_in_window: u64) -> f64 {
    bytes_in_window as f64 * 8.0 / 1000.0 / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_sender_gets_most_of_the_budget_and_never_more() {
        for kbps in [64.0, 1000.0] {
            let mut upload = Upload::new(kbps);
            for millis in 0..10_000 {
                let now = Time::from_micros(millis * 1000);
                while upload.allows(now, Class::Vital, 200) {
                    upload.charge(now, 200);
                }
            }
            assert!((0.9 * kbps..=kbps).contains(&upload.peak_kbps()), "{}", upload.peak_kbps());
            assert_eq!(upload.kbps(Time::from_micros(13_000_000)), 0.0);
        }
    }
}
