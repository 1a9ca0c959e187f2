//! The last ten seconds of a world.

use std::{
    cmp::Ordering,
    collections::{HashMap, VecDeque},
    ops::AddAssign,
};

use nearmesh_figures::{AvatarId, Miss, Tally};
use serde::{Deserialize, Serialize};

/// How far back the live figures reach.
pub(super) const WINDOW_SECONDS: f64 = 10.0;
/// The most missed pairs that are named. All are counted.
pub(super) const MAX_MISSES: usize = 2000;
const RINGS: usize = 5;

/// Views by the distance between the two avatars, in equal rings of the observer's AOI.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Rings([RingTotals; RINGS]);

#[derive(Default, Clone, Copy, Serialize, Deserialize)]
struct RingTotals {
    views: f64,
    direct: f64,
    staleness: f64,
}

/// How well the avatars in one ring are known.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Ring {
    pub(super) staleness_ms: f64,
    /// The share that is on a direct link.
    pub(super) direct: f64,
}

impl Rings {
    pub(super) fn record(&mut self, share_of_aoi: f64, staleness: f64, direct: bool, weight: u32) {
        let (ring, weight) = (&mut self.0[((share_of_aoi * RINGS as f64) as usize).min(RINGS - 1)], f64::from(weight));
        ring.views += weight;
        ring.direct += if direct { weight } else { 0.0 };
        ring.staleness += staleness * weight;
    }
}

impl AddAssign<&Self> for Rings {
    fn add_assign(&mut self, other: &Self) {
        for (ring, more) in self.0.iter_mut().zip(other.0) {
            ring.views += more.views;
            ring.direct += more.direct;
            ring.staleness += more.staleness;
        }
    }
}

/// A pair's newest miss.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct RecentMiss {
    pub(super) miss: Miss,
    pub(super) ongoing: bool,
}

impl RecentMiss {
    /// Those that go on come first, then the longest.
    pub(super) fn worst_first(&self, other: &Self) -> Ordering {
        other.ongoing.cmp(&self.ongoing).then(other.miss.seconds.total_cmp(&self.miss.seconds))
    }
}

#[derive(Default)]
pub(super) struct Window {
    seconds: VecDeque<(f64, Tally, Rings)>,
    misses: HashMap<(AvatarId, AvatarId), RecentMiss>,
}

impl Window {
    /// Adds the second that ends at `t`.
    pub(super) fn push(&mut self, t: f64, tally: Tally, rings: Rings) {
        self.seconds.retain(|(end, ..)| *end > t - WINDOW_SECONDS + 0.5);
        self.seconds.push_back((t, tally, rings));
    }

    /// Takes in the misses that go on at `t` and those that ended in the last second. Where room is short, the
    /// newer are kept.
    pub(super) fn note_misses(&mut self, t: f64, ongoing: impl Iterator<Item = Miss>, ended: &[Miss]) {
        let ongoing = ongoing.map(|miss| RecentMiss { miss, ongoing: true });
        let earlier = std::mem::take(&mut self.misses).into_values().map(|recent| recent.miss);
        let past = ended.iter().rev().copied().chain(earlier.filter(|miss| miss.t + miss.seconds > t - WINDOW_SECONDS));
        for recent in ongoing.chain(past.map(|miss| RecentMiss { miss, ongoing: false })) {
            self.misses.entry((recent.miss.id, recent.miss.other)).or_insert(recent);
            if self.misses.len() == MAX_MISSES {
                break;
            }
        }
    }

    /// The worst first.
    pub(super) fn misses(&self) -> Vec<RecentMiss> {
        let mut misses: Vec<_> = self.misses.values().copied().collect();
        misses.sort_unstable_by(RecentMiss::worst_first);
        misses
    }

    pub(super) fn tally(&self) -> Tally {
        let mut total = Tally::default();
        self.seconds.iter().for_each(|(_, tally, _)| total += tally);
        total
    }

    /// Innermost first.
    pub(super) fn rings(&self) -> Vec<Option<Ring>> {
        let ring = |index: usize| {
            let sum = |field: fn(&RingTotals) -> f64| -> f64 {
                self.seconds.iter().map(|(.., rings)| field(&rings.0[index])).sum()
            };
            let views = sum(|ring| ring.views);
            let (staleness, direct) = (sum(|ring| ring.staleness), sum(|ring| ring.direct));
            (views > 0.0).then(|| Ring { staleness_ms: 1e3 * staleness / views, direct: direct / views })
        };
        (0..RINGS).map(ring).collect()
    }
}
