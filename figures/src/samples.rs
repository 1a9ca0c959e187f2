//! Distributions of durations, in bounded memory.

use std::{ops::AddAssign, time::Duration};

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// Longer samples count as this, which bounds a histogram's size.
const LONGEST: Duration = Duration::from_secs(24 * 3600);

/// Durations, kept to three significant digits. The mean and the greatest are exact to the microsecond.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Buckets", into = "Buckets")]
pub struct Samples {
    micros: Histogram<u64>,
    sum: u128,
    max: u64,
}

/// [`Samples`] as they are serialized.
#[derive(Serialize, Deserialize)]
struct Buckets {
    /// The least value of each bucket that is not empty, and its count.
    counts: Vec<(u64, u64)>,
    sum: u128,
    max: u64,
}

impl From<Samples> for Buckets {
    fn from(Samples { micros, sum, max }: Samples) -> Self {
        let recorded = micros.iter_recorded();
        let counts =
            recorded.map(|at| (micros.lowest_equivalent(at.value_iterated_to()), at.count_at_value())).collect();
        Self { counts, sum, max }
    }
}

impl From<Buckets> for Samples {
    fn from(Buckets { counts, sum, max }: Buckets) -> Self {
        let mut samples = Self::default();
        counts.into_iter().for_each(|(micros, count)| samples.record_many(Duration::from_micros(micros), count));
        Self { sum, max, ..samples }
    }
}

/// A distribution in milliseconds. Every field is `None` if nothing was measured.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Quantiles {
    /// The mean.
    pub mean: Option<f64>,
    /// The median.
    pub p50: Option<f64>,
    /// The 95th percentile.
    pub p95: Option<f64>,
    /// The 99th percentile.
    pub p99: Option<f64>,
}

impl Default for Samples {
    fn default() -> Self {
        Self { micros: Histogram::new(3).expect("three digits are a valid precision"), sum: 0, max: 0 }
    }
}

impl Samples {
    /// Adds a sample.
    pub fn record(&mut self, sample: Duration) {
        self.record_many(sample, 1);
    }

    /// Adds a sample that stands for `count` like it.
    pub fn record_many(&mut self, sample: Duration, count: u64) {
        let micros = sample.min(LONGEST).as_micros() as u64;
        self.micros.record_n(micros, count).expect("the histogram grows to hold a day");
        self.sum += u128::from(micros) * u128::from(count);
        self.max = self.max.max(micros);
    }

    pub(crate) fn record_seconds(&mut self, seconds: f64) {
        self.record(Duration::from_micros((seconds * 1e6).round() as u64));
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.micros.len()
    }

    /// How many are at most `limit`, to three digits.
    pub fn count_within(&self, limit: Duration) -> u64 {
        self.micros.count_between(0, limit.min(LONGEST).as_micros() as u64)
    }

    /// Their mean.
    pub fn mean_ms(&self) -> Option<f64> {
        (self.count() > 0).then(|| (self.sum as f64 / self.count() as f64).round() / 1e3)
    }

    /// The value with the share `quantile` of the samples below it, interpolated between the two nearest.
    pub fn quantile_ms(&self, quantile: f64) -> Option<f64> {
        let rank = self.count().checked_sub(1)? as f64 * quantile;
        let at = |rank: f64| {
            let bucket = self.micros.value_at_quantile((rank + 0.5) / self.count() as f64);
            self.micros.median_equivalent(bucket).min(self.max) as f64
        };
        let (below, above) = (at(rank.floor()), at(rank.ceil()));
        Some((below + (above - below) * rank.fract()).round() / 1e3)
    }

    /// The mean and the usual percentiles.
    pub fn quantiles(&self) -> Quantiles {
        let [p50, p95, p99] = [0.5, 0.95, 0.99].map(|quantile| self.quantile_ms(quantile));
        Quantiles { mean: self.mean_ms(), p50, p95, p99 }
    }
}

impl AddAssign<&Self> for Samples {
    fn add_assign(&mut self, other: &Self) {
        self.micros.add(&other.micros).expect("the histogram grows to hold a day");
        self.sum += other.sum;
        self.max = self.max.max(other.max);
    }
}
