//! Smoothing for a walk whose steps have their times: it is played back a little late, at its own speed.

use std::collections::VecDeque;

use nearmesh_overlay::{MoveTime, Time};

use super::between;
use crate::Position;

/// All times here are seconds. A longer gap between two steps ends the walk.
const MAX_GAP: f64 = 0.6;
/// The delay covers this many of the latest steps, but for the one that came latest, with this much to spare.
const MEMORY: usize = 24;
const MARGIN: f64 = 0.012;
/// The delay changes by at most this share of the time, which the eye does not notice, and within about that long.
const MAX_DRIFT: f64 = 0.03;
const DRIFT_TIME: f64 = 0.5;
/// What it is off by beyond this, as after a stall, is made up for within about that long.
const TOLERANCE: f64 = 0.05;
const CATCH_UP_TIME: f64 = 0.2;
/// Bounds what an avatar that floods its updates can make a peer keep.
const MAX_STEPS: usize = 64;

pub(super) struct Playback {
    /// The walk's times count from the arrival of its first step.
    began: Time,
    newest: MoveTime,
    /// Oldest first. There is always one, and only the first is before the playhead.
    steps: VecDeque<(f64, Position)>,
    playhead: f64,
    played_at: Time,
    /// For each recent step, the least delay at which it would have come in time.
    needs: VecDeque<f64>,
    delay: f64,
}

impl Playback {
    /// Leads from where the avatar is `shown` to its step, which it made a `gap` after the one before.
    pub(super) fn new(now: Time, shown: Position, to: Position, moved_at: MoveTime, gap: f64) -> Option<Self> {
        let delay = 1.5 * gap + MARGIN;
        (gap <= MAX_GAP).then(|| Self {
            began: now,
            newest: moved_at,
            steps: [(-delay, shown), (0.0, to)].into(),
            playhead: -delay,
            played_at: now,
            needs: [1.5 * gap; 2].into(),
            delay,
        })
    }

    /// False if the step is no part of this walk.
    pub(super) fn add(&mut self, now: Time, to: Position, moved_at: MoveTime) -> bool {
        let (gap, last) = (moved_at.since(self.newest).as_secs_f64(), self.end());
        let need = (now - self.began).as_secs_f64() - last;
        if gap > MAX_GAP || need > self.delay + MAX_GAP || self.steps.len() == MAX_STEPS {
            return false;
        }
        self.steps.push_back((last + gap, to));
        self.newest = moved_at;
        if self.needs.len() == MEMORY {
            self.needs.pop_front();
        }
        self.needs.push_back(need);
        let (mut latest, mut next) = (f64::MIN, f64::MIN);
        for &need in &self.needs {
            (latest, next) = (latest.max(need), next.max(latest.min(need)));
        }
        self.delay = next + MARGIN;
        true
    }

    /// Where the avatar is shown. It waits at the newest step, and never overshoots.
    pub(super) fn advance(&mut self, now: Time) -> Position {
        let elapsed = (now - std::mem::replace(&mut self.played_at, now)).as_secs_f64();
        let behind = (now - self.began).as_secs_f64() - self.delay - (self.playhead + elapsed);
        let share = |time: f64| (elapsed / time).min(1.0);
        let drift = within(behind * share(DRIFT_TIME), MAX_DRIFT * elapsed);
        let catch_up = (behind - within(behind, TOLERANCE)) * share(CATCH_UP_TIME);
        self.playhead = self.end().min(self.playhead + (elapsed + drift + catch_up).max(0.5 * elapsed));
        while self.steps.get(1).is_some_and(|&(time, _)| time <= self.playhead) {
            self.steps.pop_front();
        }
        let (start, from) = self.steps[0];
        self.steps.get(1).map_or(from, |&(end, to)| between(from, to, (self.playhead - start) / (end - start)))
    }

    fn end(&self) -> f64 {
        self.steps[self.steps.len() - 1].0
    }
}

fn within(value: f64, bound: f64) -> f64 {
    value.max(-bound).min(bound)
}
