//! The results of a run, or of a part of it.

use std::{io, ops::AddAssign, time::Duration};

use nearmesh_figures::{PeerCost, Samples, Score, Summary, Tally};

use super::ChatterFigures;

/// Views of avatars that are farther away count as this many metres.
const FARTHEST: usize = 100;

/// The result of a whole run.
#[derive(Debug)]
pub struct Outcome {
    /// What `--json` writes.
    pub summary: Summary,
    /// The same at every grace, and more about staleness.
    pub figures: Figures,
    /// The totals behind the summary's `objects`, in a run that has some.
    pub objects: Option<Tally>,
    /// What each peer spent that was there while the figures counted.
    pub costs: Vec<PeerCost>,
    /// More about the chatter, if there was any.
    pub chatter: Option<ChatterFigures>,
    /// The longest miss at the first grace: its length and start in seconds, and the names of observer and avatar.
    pub longest_miss: Option<(f64, f64, [String; 2])>,
    /// Why the trace is incomplete, if it is.
    pub trace_error: Option<io::Error>,
}

/// What was measured in a stretch of time. Where that is nothing the methods give NaN, which meets no target.
#[derive(Debug, Clone)]
pub struct Figures {
    /// The totals, with one score for each grace.
    pub tally: Tally,
    /// The staleness of avatars that are known over a direct link.
    pub direct_staleness: Samples,
    /// Staleness by the true distance, in whole metres.
    pub staleness_by_distance: Vec<Samples>,
    graces: Vec<f64>,
}

impl Figures {
    pub(super) fn new(graces: &[f64]) -> Self {
        let mut tally = Tally::default();
        tally.scores.resize_with(graces.len(), Score::default);
        Self { tally, direct_staleness: Samples::default(), staleness_by_distance: Vec::new(), graces: graces.to_vec() }
    }

    pub(super) fn emptied(&self) -> Self {
        Self::new(&self.graces)
    }

    pub(super) fn add_view(&mut self, staleness: Duration, distance: f64, direct: bool) {
        self.at_distance((distance as usize).min(FARTHEST)).record(staleness);
        if direct {
            self.direct_staleness.record(staleness);
        }
    }

    fn at_distance(&mut self, metres: usize) -> &mut Samples {
        if self.staleness_by_distance.len() <= metres {
            self.staleness_by_distance.resize_with(metres + 1, Samples::default);
        }
        &mut self.staleness_by_distance[metres]
    }

    /// The totals at one of the graces.
    ///
    /// # Panics
    /// Unless `grace` is among [`Scoring::graces`](crate::Scoring::graces).
    pub fn score_at(&self, grace: f64) -> &Score {
        &self.tally.scores[self.graces.iter().position(|&known| known == grace).expect("that grace was not scored")]
    }

    /// Awareness at the first grace.
    pub fn awareness(&self) -> f64 {
        self.awareness_at(self.graces[0])
    }

    /// Awareness at one of the graces.
    pub fn awareness_at(&self, grace: f64) -> f64 {
        self.score_at(grace).awareness().unwrap_or(f64::NAN)
    }

    /// Ghost at the first grace.
    pub fn ghost(&self) -> f64 {
        self.ghost_at(self.graces[0])
    }

    /// Ghost at one of the graces.
    pub fn ghost_at(&self, grace: f64) -> f64 {
        self.score_at(grace).ghost().unwrap_or(f64::NAN)
    }

    /// The staleness that the share `quantile` of the views stays under.
    pub fn staleness_ms(&self, quantile: f64) -> f64 {
        self.tally.staleness.quantile_ms(quantile).unwrap_or(f64::NAN)
    }
}

impl AddAssign<&Self> for Figures {
    fn add_assign(&mut self, other: &Self) {
        self.tally += &other.tally;
        self.direct_staleness += &other.direct_staleness;
        for (metres, samples) in other.staleness_by_distance.iter().enumerate() {
            *self.at_distance(metres) += samples;
        }
    }
}
