//! Where an avatar is while it keeps the course that its card states.
//!
//! Both ends of a link reckon the same course, so an avatar that is out of sight needs no new card until it strays.
//! Applications are never shown a reckoned position.

use std::time::Duration;

use glam::{IVec3, Vec2};

use crate::{Time, card::Spot};

/// A newer card is due by this age, so no course is followed further.
const HORIZON: Duration = Duration::from_millis(2400);
/// In millimetres. It keeps any card's course within what a [`Spot`] can hold.
const LONGEST_RUN: f32 = 1e8;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Course {
    from: IVec3,
    /// On the ground, in metres a second.
    velocity: Vec2,
    /// When the avatar made the card, on this peer's clock.
    pub(crate) since: Time,
}

impl Course {
    pub(crate) fn new(from: IVec3, velocity: Vec2, since: Time) -> Self {
        Self { from, velocity, since }
    }

    pub(crate) fn is_moving(&self) -> bool {
        self.velocity != Vec2::ZERO
    }

    pub(crate) fn halted(self) -> Self {
        Self { velocity: Vec2::ZERO, ..self }
    }

    /// As in a card.
    pub(crate) fn at(&self, now: Time) -> IVec3 {
        let run = self.velocity * (1000.0 * (now - self.since).min(HORIZON).as_secs_f32());
        self.from + run.clamp(Vec2::splat(-LONGEST_RUN), Vec2::splat(LONGEST_RUN)).as_ivec2().extend(0)
    }

    /// `spot`, moved to where the course has led by `now`.
    pub(crate) fn carry(&self, spot: Spot, now: Time) -> Spot {
        spot.moved_to(self.at(now))
    }

    /// How far apart the two are at `now`, in metres.
    pub(crate) fn distance(&self, other: &Self, now: Time) -> f32 {
        (other.at(now) - self.at(now)).as_vec3().length() * 0.001
    }

    /// The least distance between the two from `now` until `ahead` later.
    pub(crate) fn closest(&self, other: &Self, now: Time, ahead: f32) -> f32 {
        let (way, closing) = ((other.at(now) - self.at(now)).as_vec3() * 0.001, self.velocity - other.velocity);
        let when = way.truncate().dot(closing) / closing.length_squared().max(1e-6);
        (way - (closing * when.clamp(0.0, ahead)).extend(0.0)).length()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{PeerId, Position, World, card::Card, limits::MAX_EXTENT, wire};

    fn walker(world: &World, x: f64, velocity: Vec2) -> Card {
        let mut card = Card::new(PeerId::from_bytes([1; 6]));
        card.place(world, Position::new(x, 50.0, 0.0), velocity.length());
        card.set_velocity(world, velocity);
        wire::decode(&wire::encode(&card)).unwrap()
    }

    #[test]
    fn a_card_is_carried_on_up_to_the_horizon_and_the_edge_of_the_world() {
        let world = World::default();
        let after = |x, seconds| {
            let spot = walker(&world, x, Vec2::new(5.0, 0.0)).spot_after(&world, Duration::from_secs(seconds));
            spot.ground().x.round()
        };
        assert_eq!([after(50.0, 0), after(50.0, 1), after(50.0, 60), after(199.0, 1)], [50.0, 55.0, 62.0, 200.0]);
    }

    #[test]
    fn two_that_pass_are_closest_when_abreast() {
        let course = |x, y, speed| Course::new(IVec3::new(x, y, 0), Vec2::new(speed, 0.0), Time::ZERO);
        let (east, west) = (course(0, 0, 2.0), course(8000, 3000, -2.0));
        let closest = [1.0, 9.0].map(|ahead| east.closest(&west, Time::ZERO, ahead).round());
        assert_eq!(closest, [5.0, 3.0]);
    }

    #[test]
    fn the_fastest_course_in_the_largest_world_does_not_overflow() {
        let world = World { size: MAX_EXTENT, aoi: MAX_EXTENT, max_aoi: MAX_EXTENT, ..World::default() };
        let [out, back] = [(MAX_EXTENT, 4e6), (0.0, -4e6)]
            .map(|(x, speed)| walker(&world, x, Vec2::new(speed, 0.0)).course(&world, Time::ZERO));
        assert!(out.distance(&back, Time::ZERO + HORIZON) > MAX_EXTENT as f32);
    }
}
