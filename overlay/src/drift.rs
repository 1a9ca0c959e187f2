//! Where a relayed avatar probably is by now.
//!
//! In a crowd that walks together, a late card puts everyone behind their true place, and so keeps some on the wrong
//! side of the AOI's edge for as long as they walk. The guess decides only `enter` and `exit`, and is never shown.
//! It is made from the cards' positions, as a crowd's relays leave out the course, and an avatar that leaps has none.

use std::time::Duration;

use glam::Vec2;

use crate::card::Spot;

/// Cards further apart than this say nothing of the moves between them, and no guess reaches further.
pub(crate) const HORIZON: f32 = 1.6;
/// The weight of a new measure of the period. Each is off by the changes in relays' delays.
const SMOOTHING: f32 = 0.25;

/// An avatar's latest stride, on the ground.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Drift {
    step: Vec2,
    /// The seconds that a step takes, or 0 if the avatar is not known to walk.
    period: f32,
}

impl Drift {
    /// The drift after two cards that are `steps` versions and `elapsed` apart.
    pub(crate) fn after(self, from: &Spot, to: &Spot, steps: u32, elapsed: Duration) -> Self {
        let (way, elapsed) = (from.offset(to), elapsed.as_secs_f32());
        // An avatar's lead is at least what it walks in a second, and leaves out its jumps.
        let is_walking = steps > 0 && elapsed < HORIZON && way.length() < 2.0 * to.lead * (elapsed + self.period);
        if !is_walking || way == Vec2::ZERO {
            return Self::default();
        }
        let weight = if self.is_moving() { (SMOOTHING * steps as f32).min(0.5) } else { 1.0 };
        Self { step: way / steps as f32, period: self.period + weight * (elapsed / steps as f32 - self.period) }
    }

    pub(crate) fn is_moving(&self) -> bool {
        self.period > 0.0
    }

    /// How far it has gone since a card that is this many seconds old.
    pub(crate) fn since(&self, age: f32) -> Vec2 {
        self.step * (age.min(HORIZON) / self.period).floor()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{PeerId, Position, World, card::Card};

    fn after_going(metres: f64) -> Drift {
        let spot = |x| {
            let mut card = Card::new(PeerId::from_bytes([1; 6]));
            card.place(&World::default(), Position::new(x, 0.0, 0.0), 4.0);
            card.spot(&World::default())
        };
        Drift::default().after(&spot(0.0), &spot(metres), 2, Duration::from_millis(250))
    }

    #[test]
    fn a_walker_goes_on_in_whole_steps_up_to_the_horizon() {
        assert_eq!([0.1, 0.13, 0.4, 9.0].map(|age| after_going(1.0).since(age).x), [0.0, 0.5, 1.5, 6.0]);
    }

    #[test]
    fn a_jump_is_not_carried_on() {
        assert!(!after_going(30.0).is_moving());
    }
}
