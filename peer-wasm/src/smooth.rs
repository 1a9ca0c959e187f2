//! Positions between updates, for a render loop.

use nearmesh_overlay::Time;
use rustc_hash::FxHashMap;

use crate::{Position, event::Entity};

/// Seconds between an avatar's updates: the first guess, and the range of later ones.
const FIRST_GAP: f64 = 0.15;
const SHORTEST_GAP: f64 = 0.03;
const LONGEST_GAP: f64 = 2.5;
/// A glide outlasts the usual gap by this factor, so that a late update finds the avatar still moving.
const SLACK: f64 = 1.4;

/// A straight line from where an avatar was shown to its newest position. It never overshoots.
struct Glide {
    from: Position,
    to: Position,
    began: Time,
    gap: f64,
    previous_gap: f64,
}

impl Glide {
    fn at(&self, now: Time) -> Position {
        let share = (now - self.began).as_secs_f64() / (self.gap * SLACK);
        if share >= 1.0 {
            return self.to;
        }
        let between = |from: f64, to: f64| from + (to - from) * share;
        Position::new(between(self.from.x, self.to.x), between(self.from.y, self.to.y), between(self.from.z, self.to.z))
    }
}

/// The glides of the avatars and objects that have been shown. An application that shows none pays nothing.
#[derive(Default)]
pub(crate) struct Glides(FxHashMap<Entity, Glide>);

impl Glides {
    pub(crate) fn show(&mut self, now: Time, id: Entity, newest: Position) -> Position {
        let standing = Glide { from: newest, to: newest, began: now, gap: FIRST_GAP, previous_gap: FIRST_GAP };
        self.0.entry(id).or_insert(standing).at(now)
    }

    /// A step longer than `teleport` is shown at once.
    pub(crate) fn moved(&mut self, now: Time, id: &Entity, to: Position, teleport: f64) {
        let Some(glide) = self.0.get_mut(id).filter(|glide| glide.to != to) else { return };
        let from = if glide.to.distance(to) > teleport { to } else { glide.at(now) };
        let latest_gap = (now - glide.began).as_secs_f64().clamp(SHORTEST_GAP, LONGEST_GAP);
        // One long gap is an avatar that stood still. Only two in a row mean that its updates have slowed.
        let gap = glide.gap + (latest_gap.min(glide.previous_gap.max(glide.gap * 1.5)) - glide.gap) * 0.3;
        *glide = Glide { from, to, began: now, gap, previous_gap: latest_gap };
    }

    pub(crate) fn forget(&mut self, id: &Entity) {
        self.0.remove(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: Entity = Entity::Avatar(crate::PeerId::from_bytes([1; 6]));

    fn at(millis: u64) -> Time {
        Time::from_micros(millis * 1000)
    }

    fn place(x: f64) -> Position {
        Position::new(x, 0.0, 0.0)
    }

    /// What is shown every 10 ms of an avatar whose updates, as (milliseconds, x), arrive as given.
    fn frames(updates: &[(u64, f64)], until: u64) -> Vec<f64> {
        let mut glides = Glides::default();
        let frame = |millis| {
            for &(_, x) in updates.iter().filter(|update| update.0 == millis) {
                glides.moved(at(millis), &ID, place(x), 10.0);
            }
            glides.show(at(millis), ID, place(0.0)).x
        };
        (0..until).step_by(10).map(frame).collect()
    }

    #[test]
    fn a_steady_walk_with_jitter_is_shown_at_a_nearly_steady_speed() {
        for period in [50, 100, 500, 2000] {
            let late = |step: u64| [0, 1, 0, 2][step as usize % 4] * (period / 100 * 10);
            let updates: Vec<_> = (1..=40).map(|step| (step * period + late(step), step as f64)).collect();
            let shown = frames(&updates, 40 * period);
            let even_step = 10.0 / period as f64;
            for pair in shown[shown.len() / 2..].windows(2) {
                let speed = (pair[1] - pair[0]) / even_step;
                assert!((0.7..1.3).contains(&speed), "{speed} of the true speed at a period of {period} ms");
            }
        }
    }

    #[test]
    fn a_step_after_a_rest_is_over_soon_and_ends_exactly() {
        let shown = frames(&[(100, 1.0), (200, 2.0), (9000, 3.0)], 9300);
        assert!(shown[905] > 2.0 && shown[905] < 3.0);
        assert_eq!(shown[929], 3.0);
    }

    #[test]
    fn a_teleport_is_shown_at_once() {
        assert_eq!(frames(&[(100, 15.0)], 110)[10], 15.0);
    }
}
