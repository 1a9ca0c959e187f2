//! Who lists whom, kept so that a pair can be drawn evenly.

use std::{num::NonZeroU8, time::Duration};

use nearmesh_overlay::Time;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Exp1;
use rustc_hash::FxHashMap;

use crate::streams;

const VIEWS_PER_SECOND: f64 = 200.0;

/// Observer first.
type ListedPair = (u32, u32);

pub(super) struct Listings {
    pairs: Vec<ListedPair>,
    places: FxHashMap<ListedPair, u32>,
    rng: ChaCha8Rng,
    next_view: Time,
    views_per_second: f64,
}

impl Listings {
    pub(super) fn new(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(streams::VIEWS);
        let (pairs, places) = Default::default();
        Self { pairs, places, rng, next_view: Time::ZERO, views_per_second: VIEWS_PER_SECOND }
    }

    pub(super) fn multiply_views(&mut self, times: NonZeroU8) {
        self.views_per_second = VIEWS_PER_SECOND * f64::from(times.get());
    }

    pub(super) fn insert(&mut self, observer: usize, other: usize) {
        let pair = (observer as u32, other as u32);
        self.places.entry(pair).or_insert_with(|| {
            self.pairs.push(pair);
            self.pairs.len() as u32 - 1
        });
    }

    pub(super) fn remove(&mut self, observer: usize, other: usize) {
        let Some(place) = self.places.remove(&(observer as u32, other as u32)) else { return };
        self.pairs.swap_remove(place as usize);
        if let Some(&moved) = self.pairs.get(place as usize) {
            self.places.insert(moved, place);
        }
    }

    pub(super) fn next_view(&self) -> Time {
        self.next_view
    }

    /// The pairs of an observer that has departed are dropped as they are drawn.
    pub(super) fn pick(&mut self, now: Time, is_present: impl Fn(usize) -> bool) -> Option<(usize, usize)> {
        // A driver that is a little late catches up; one that stalled does not make up for it in a burst.
        let from = self.next_view.max(now - Duration::from_millis(100));
        self.next_view = from + Duration::from_secs_f64(self.rng.sample::<f64, _>(Exp1) / self.views_per_second);
        while !self.pairs.is_empty() {
            let (observer, other) = self.pairs[self.rng.random_range(0..self.pairs.len())];
            let (observer, other) = (observer as usize, other as usize);
            if is_present(observer) {
                return Some((observer, other));
            }
            self.remove(observer, other);
        }
        None
    }
}
