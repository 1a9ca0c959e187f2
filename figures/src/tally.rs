//! Totals over an interval, which add up to totals over a run or a window.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{AvatarId, Samples};

/// A stretch of time in which an observer did not list an avatar that was due.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Miss {
    /// How long it lasted, or has lasted so far.
    pub seconds: f64,
    /// When it began.
    pub t: f64,
    /// The observer.
    pub id: AvatarId,
    /// The avatar that it missed.
    pub other: AvatarId,
}

/// The totals that depend on the grace.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// Pair-seconds in which the other avatar was due.
    pub due: f64,
    /// The part of those in which it was not listed.
    pub missed: f64,
    /// Pair-seconds in which the other avatar was listed.
    pub listed: f64,
    /// The part of those in which it should have been dropped.
    pub ghosted: f64,
    /// From walking into the AOI to being listed.
    pub delay: Samples,
    /// The same after a join or a jump.
    pub arrival_delay: Samples,
    /// Visits that ended unlisted.
    pub never_listed: u64,
    /// The longest miss that ended, or was still going on at the cut.
    pub longest_miss: Option<Miss>,
}

/// Everything measured in an interval. The scorer fills in what follows from events, and its caller the rest.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// One for each of [`Rules::graces`](crate::Rules::graces), in that order.
    pub scores: Vec<Score>,
    /// At each view, the time since the other avatar left the position shown.
    pub staleness: Samples,
    /// Round trips from an update to its acknowledgement. The caller fills this in.
    pub asr: Samples,
    /// Messages received. The caller fills this in.
    pub received: u64,
    /// Updates shed. The caller fills this in.
    pub discarded: u64,
}

pub(crate) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

impl Score {
    /// The share of due time in which the other avatar was listed.
    pub fn awareness(&self) -> Option<f64> {
        ratio(self.missed, self.due).map(|missed| 1.0 - missed)
    }

    /// The share of listed time in which the other avatar should have been dropped.
    pub fn ghost(&self) -> Option<f64> {
        ratio(self.ghosted, self.listed)
    }

    pub(crate) fn note_miss(&mut self, miss: Option<Miss>) {
        if miss > self.longest_miss {
            self.longest_miss = miss;
        }
    }
}

impl Tally {
    /// Updates shed over messages received.
    pub fn discard_rate(&self) -> Option<f64> {
        ratio(self.discarded as f64, self.received as f64)
    }
}

impl AddAssign<&Self> for Score {
    fn add_assign(&mut self, other: &Self) {
        self.due += other.due;
        self.missed += other.missed;
        self.listed += other.listed;
        self.ghosted += other.ghosted;
        self.delay += &other.delay;
        self.arrival_delay += &other.arrival_delay;
        self.never_listed += other.never_listed;
        self.note_miss(other.longest_miss);
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.scores.resize_with(self.scores.len().max(other.scores.len()), Score::default);
        for (score, more) in self.scores.iter_mut().zip(&other.scores) {
            *score += more;
        }
        self.staleness += &other.staleness;
        self.asr += &other.asr;
        self.received = self.received.saturating_add(other.received);
        self.discarded = self.discarded.saturating_add(other.discarded);
    }
}
