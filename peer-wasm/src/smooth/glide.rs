//! Smoothing for updates that say nothing of their time.

use nearmesh_overlay::Time;

use super::between;
use crate::Position;

/// Seconds between an avatar's updates: the first guess, and the range of later ones.
const FIRST_GAP: f64 = 0.15;
const SHORTEST_GAP: f64 = 0.03;
const LONGEST_GAP: f64 = 2.5;
/// A glide outlasts the usual gap by this factor, so that a late update finds the avatar still moving.
const SLACK: f64 = 1.4;

/// A straight line from where an avatar was shown to its newest position. It never overshoots.
pub(super) struct Glide {
    from: Position,
    to: Position,
    began: Time,
    gap: f64,
    previous_gap: f64,
}

impl Glide {
    pub(super) fn standing(now: Time, at: Position) -> Self {
        Self { from: at, to: at, began: now, gap: FIRST_GAP, previous_gap: FIRST_GAP }
    }

    pub(super) fn goal(&self) -> Position {
        self.to
    }

    pub(super) fn at(&self, now: Time) -> Position {
        between(self.from, self.to, (now - self.began).as_secs_f64() / (self.gap * SLACK))
    }

    pub(super) fn restart(&mut self, now: Time, from: Position, to: Position) {
        let latest_gap = (now - self.began).as_secs_f64().clamp(SHORTEST_GAP, LONGEST_GAP);
        // One long gap is an avatar that stood still. Only two in a row mean that its updates have slowed.
        let gap = self.gap + (latest_gap.min(self.previous_gap.max(self.gap * 1.5)) - self.gap) * 0.3;
        *self = Self { from, to, began: now, gap, previous_gap: latest_gap };
    }
}
