//! Positions between updates, for a render loop.

mod glide;
mod playback;

use nearmesh_overlay::{MoveTime, Time};
use rustc_hash::FxHashMap;

use self::{glide::Glide, playback::Playback};
use crate::{Position, event::Entity};

/// The point that is this share of the way, and no further than its end.
fn between(from: Position, to: Position, share: f64) -> Position {
    let along = |from: f64, to: f64| from + (to - from) * share;
    if share >= 1.0 { to } else { Position::new(along(from.x, to.x), along(from.y, to.y), along(from.z, to.z)) }
}

/// How one avatar or object is shown: by playback while its updates have their times, and by a glide otherwise.
struct Motion {
    glide: Glide,
    playback: Option<Playback>,
    moved_at: Option<MoveTime>,
}

impl Motion {
    fn shown(&mut self, now: Time) -> Position {
        self.playback.as_mut().map_or_else(|| self.glide.at(now), |playback| playback.advance(now))
    }
}

/// The motions of the avatars and objects that have been shown. An application that shows none pays nothing.
#[derive(Default)]
pub(crate) struct Smoothing(FxHashMap<Entity, Motion>);

impl Smoothing {
    pub(crate) fn show(&mut self, now: Time, id: Entity, newest: Position) -> Position {
        let standing = || Motion { glide: Glide::standing(now, newest), playback: None, moved_at: None };
        self.0.entry(id).or_insert_with(standing).shown(now)
    }

    /// A step longer than `teleport` is shown at once.
    pub(crate) fn moved(&mut self, now: Time, id: &Entity, to: Position, moved_at: Option<MoveTime>, teleport: f64) {
        let Some(motion) = self.0.get_mut(id).filter(|motion| motion.glide.goal() != to) else { return };
        let is_teleport = motion.glide.goal().distance(to) > teleport;
        let shown = if is_teleport { to } else { motion.shown(now) };
        motion.glide.restart(now, shown, to);
        let moved_at = moved_at.filter(|_| !is_teleport);
        let (walk, before) = (motion.playback.take(), std::mem::replace(&mut motion.moved_at, moved_at));
        if let Some((time, before)) = moved_at.zip(before) {
            let goes_on = walk.and_then(|mut walk| walk.add(now, to, time).then_some(walk));
            motion.playback = goes_on.or_else(|| Playback::new(now, shown, to, time, time.since(before).as_secs_f64()));
        }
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
        let mut smoothing = Smoothing::default();
        let frame = |millis| {
            for &(_, x) in updates.iter().filter(|update| update.0 == millis) {
                smoothing.moved(at(millis), &ID, place(x), None, 10.0);
            }
            smoothing.show(at(millis), ID, place(0.0)).x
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

    /// The same for a walk at 1 m/s whose steps, as (made, arrived), have their times.
    fn timed_frames(steps: &[(u64, u64)], until: u64) -> Vec<f64> {
        let mut smoothing = Smoothing::default();
        let frame = |millis| {
            for &(made, _) in steps.iter().filter(|step| step.1 == millis) {
                smoothing.moved(at(millis), &ID, place(made as f64 / 1000.0), Some(MoveTime::new(at(made))), 10.0);
            }
            (millis % 10 == 0).then(|| smoothing.show(at(millis), ID, place(0.0)).x)
        };
        (0..until).filter_map(frame).collect()
    }

    /// Twenty steps a second for 20 s, from a timer that is up to 4 ms late, over a path that adds up to `jitter` ms.
    fn timed_walk(jitter: u64) -> Vec<(u64, u64)> {
        let made = |step: u64| step * 50 + step * 7 % 5;
        (1..400).map(|step| (made(step), made(step) + step * 13 % 11 * jitter / 10)).collect()
    }

    /// The least and the greatest speed over these frames, and the most that one of them is behind, in seconds.
    fn judge(shown: &[f64], frames: std::ops::Range<usize>) -> (f64, f64, f64) {
        frames.fold((f64::MAX, 0.0, 0.0), |(least, most, behind), frame| {
            let speed = (shown[frame] - shown[frame - 1]) * 100.0;
            (least.min(speed), speed.max(most), (frame as f64 / 100.0 - shown[frame]).max(behind))
        })
    }

    #[test]
    fn a_timed_walk_is_shown_at_its_own_speed_and_only_as_late_as_its_path_needs() {
        for (jitter, most_behind) in [(0, 0.08), (40, 0.12)] {
            let (least, most, behind) = judge(&timed_frames(&timed_walk(jitter), 19_000), 300..1900);
            assert!(least > 0.96 && most < 1.04 && behind < most_behind, "{least} to {most}, {behind} s behind");
        }
    }

    #[test]
    fn a_timed_walk_catches_up_after_a_stall_and_ends_exactly() {
        let held_up = |(made, arrived)| (made, if (5000..5400).contains(&arrived) { 5400 } else { arrived });
        let steps: Vec<_> = timed_walk(0).into_iter().map(held_up).collect();
        let shown = timed_frames(&steps, 21_000);
        assert!(judge(&shown, 1..2100).0 >= 0.0, "it never goes back");
        let (least, most, behind) = judge(&shown, 900..1900);
        assert!(least > 0.96 && most < 1.04 && behind < 0.15, "{least} to {most}, {behind} s behind");
        assert_eq!(shown[2099], steps[398].0 as f64 / 1000.0);
    }

    #[test]
    fn times_that_stand_still_or_jump_about_give_positions_on_the_way() {
        for stride in [0, 7, 590, 9000] {
            let mut smoothing = Smoothing::default();
            for step in 0..300 {
                let time = MoveTime::new(at(step * stride));
                smoothing.moved(at(step), &ID, place(step as f64), Some(time), 10.0);
                assert!((0.0..=step as f64).contains(&smoothing.show(at(step), ID, place(0.0)).x), "{stride}");
            }
        }
    }

    #[test]
    fn a_teleport_is_shown_at_once() {
        assert_eq!(frames(&[(100, 15.0)], 110)[10], 15.0);
    }
}
