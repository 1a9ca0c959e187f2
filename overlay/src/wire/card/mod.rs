//! A card: one version of an avatar's position, with its AOI, speed and pose.

mod packing;

use std::time::Duration;

use glam::{IVec3, Vec2};
use serde::{Deserialize, Serialize};

pub(crate) use self::packing::EntryCodec;
use crate::{
    PeerId, Position, Time, World,
    geometry::{Course, Location},
    limits,
};

/// A card's speed counts in this part of the world's default AOI a second.
const SPEED_UNIT: f32 = 1.0 / 64.0;
/// A velocity counts in this part of that speed.
const VELOCITY_UNIT: f32 = 1.0 / 120.0;

/// Only the avatar makes new versions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    id: PeerId,
    version: u32,
    at: IVec3,
    /// The avatar's recent top speed.
    speed: u8,
    flags: u8,
    tail: Tail,
}

/// The optional fields. Most cards in a crowd have none, which costs them one byte.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Tail {
    None,
    Velocity([i8; 2]),
    Extras([i8; 2], Box<Extras>),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Extras {
    aoi: Option<f32>,
    profile: u32,
    #[serde(with = "serde_bytes")]
    pose: Vec<u8>,
}

/// What a peer lets others know besides its position.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Flag {
    /// It would refuse another link to a contact.
    Full = 1,
    /// It would rather not be a supernode.
    Unfit = 2,
    /// Its watch radius is its AOI. Only the lab sets this.
    NoMargin = 4,
    /// It has not moved since its last card.
    Still = 8,
    /// It knows objects near it, and watches far enough to meet everyone else who sees them.
    Wide = 16,
    /// It owns objects, or lately did, so its inventory is worth following.
    Keeper = 32,
}

/// How long peers have held a card since its avatar made it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Age(u8);

impl Age {
    const UNIT_MS: u64 = 25;

    pub(crate) fn new(age: Duration) -> Self {
        Self((age.as_millis() as u64).div_ceil(Self::UNIT_MS).try_into().unwrap_or(u8::MAX))
    }

    pub(crate) fn duration(self) -> Duration {
        Duration::from_millis(u64::from(self.0) * Self::UNIT_MS)
    }
}

impl Card {
    pub(crate) fn new(id: PeerId) -> Self {
        Self { id, version: 0, at: IVec3::ZERO, speed: 0, flags: 0, tail: Tail::None }
    }

    /// Makes it the next version. `position` must have passed [`World::check_position`].
    pub(crate) fn advance(&mut self, world: &World, position: Position, speed: f32) {
        self.version = self.version.saturating_add(1);
        self.at = IVec3::from_array(world.to_local(position).map(|metres| (metres * 1000.0).round() as i32));
        self.speed = (speed / (world.aoi as f32 * SPEED_UNIT)).ceil() as u8;
    }

    pub(crate) fn set_extras(&mut self, world: &World, aoi: f64, profile: u32, pose: &[u8]) {
        let extras = Extras { aoi: (aoi != world.aoi).then_some(aoi as f32), profile, pose: pose.to_vec() };
        self.tail = if extras == Extras::default() { Tail::None } else { Tail::Extras([0; 2], Box::new(extras)) };
    }

    /// In metres a second, up to its speed. Setting the extras clears it.
    pub(crate) fn set_velocity(&mut self, world: &World, velocity: Vec2) {
        let units = (velocity / (self.speed(world) * VELOCITY_UNIT)).round().to_array().map(|units| units as i8);
        match &mut self.tail {
            Tail::Extras(velocity, _) => *velocity = units,
            tail => *tail = if units == [0; 2] { Tail::None } else { Tail::Velocity(units) },
        }
    }

    pub(crate) fn set(&mut self, flag: Flag, on: bool) {
        self.flags = if on { self.flags | flag as u8 } else { self.flags & !(flag as u8) };
    }

    /// The same card without its velocity, which may be two bytes shorter.
    pub(crate) fn without_velocity(&self) -> Self {
        let tail = match &self.tail {
            Tail::Extras(_, extras) => Tail::Extras([0; 2], extras.clone()),
            _ => Tail::None,
        };
        Self { tail, ..*self }
    }

    pub(crate) fn id(&self) -> PeerId {
        self.id
    }

    pub(crate) fn version(&self) -> u32 {
        self.version
    }

    /// As in [`Location::at`].
    pub(crate) fn at(&self) -> IVec3 {
        self.at
    }

    pub(crate) fn is(&self, flag: Flag) -> bool {
        self.flags & flag as u8 != 0
    }

    /// Whether it says anything else about objects than `other` does.
    pub(crate) fn differs_on_objects(&self, other: &Self) -> bool {
        (self.flags ^ other.flags) & (Flag::Wide as u8 | Flag::Keeper as u8) != 0
    }

    pub(crate) fn pose(&self) -> &[u8] {
        self.extras().map_or(&[], |extras| &extras.pose)
    }

    /// The version of its state and subject, or 0 if it has neither.
    pub(crate) fn profile(&self) -> u32 {
        self.extras().map_or(0, |extras| extras.profile)
    }

    pub(crate) fn position(&self, world: &World) -> Position {
        world.from_local(self.at.to_array().map(|millimetres| f64::from(millimetres) / 1000.0))
    }

    pub(crate) fn location(&self, world: &World) -> Location {
        let aoi = self.extras().and_then(|extras| extras.aoi).unwrap_or(world.aoi as f32);
        let location = Location::new(self.at, aoi, self.speed(world));
        let location = if self.is(Flag::NoMargin) { location.without_margin() } else { location };
        if self.is(Flag::Wide) { location.widened() } else { location }
    }

    pub(crate) fn course(&self, world: &World, made_at: Time) -> Course {
        let units = match self.tail {
            Tail::None => Vec2::ZERO,
            Tail::Velocity(units) | Tail::Extras(units, _) => Vec2::from_array(units.map(f32::from)),
        };
        Course::new(self.at, units * (self.speed(world) * VELOCITY_UNIT), made_at)
    }

    /// The predicted location when the card is `age` old, kept inside the world.
    pub(crate) fn location_after(&self, world: &World, age: Duration) -> Location {
        let (at, side) = (self.course(world, Time::ZERO).at(Time::ZERO + age), (world.size * 1000.0).ceil() as i32);
        self.location(world).moved_to(at.with_x(at.x.clamp(0, side)).with_y(at.y.clamp(0, side)))
    }

    /// Every card from the network must pass this before anything is computed from it.
    pub(crate) fn fits(&self, world: &World) -> bool {
        let side = 0..=(world.size * 1000.0).ceil() as i32;
        let radii = limits::MIN_AOI as f32..=world.max_aoi as f32;
        side.contains(&self.at.x)
            && side.contains(&self.at.y)
            && self.at.z.unsigned_abs() <= (limits::MAX_EXTENT * 1000.0) as u32
            && self.extras().is_none_or(|extras| {
                extras.pose.len() <= limits::MAX_POSE && extras.aoi.is_none_or(|aoi| radii.contains(&aoi))
            })
    }

    fn speed(&self, world: &World) -> f32 {
        f32::from(self.speed) * world.aoi as f32 * SPEED_UNIT
    }

    fn extras(&self) -> Option<&Extras> {
        match &self.tail {
            Tail::Extras(_, extras) => Some(extras),
            _ => None,
        }
    }
}

#[cfg(test)]
impl Card {
    /// Avatar `number` at `x` metres along the default world's edge.
    pub(crate) fn example(number: u8, version: u32, x: f64, speed: f32) -> Self {
        let mut card = Self::new(PeerId::from_bytes([0, 0, 0, 0, 0, number]));
        card.advance(&World::default(), Position::new(x, 0.0, 0.0), speed);
        Self { version, ..card }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{limits::MAX_EXTENT, timing::COURSE_HORIZON, wire};

    fn walker(world: &World, x: f64, velocity: Vec2) -> Card {
        let mut card = Card::new(PeerId::from_bytes([1; 6]));
        card.advance(world, Position::new(x, 50.0, 0.0), velocity.length());
        card.set_velocity(world, velocity);
        wire::decode(&wire::encode(&card)).unwrap()
    }

    #[test]
    fn a_prediction_stops_at_the_horizon_and_at_the_edge_of_the_world() {
        let world = World::default();
        let after = |x, seconds| {
            let card = walker(&world, x, Vec2::new(5.0, 0.0));
            card.location_after(&world, Duration::from_secs(seconds)).ground().x.round()
        };
        assert_eq!([after(50.0, 0), after(50.0, 1), after(50.0, 60), after(199.0, 1)], [50.0, 55.0, 62.0, 200.0]);
    }

    #[test]
    fn the_fastest_course_in_the_largest_world_does_not_overflow() {
        let world = World { size: MAX_EXTENT, aoi: MAX_EXTENT, max_aoi: MAX_EXTENT, ..World::default() };
        let [out, back] = [(MAX_EXTENT, 4e6), (0.0, -4e6)]
            .map(|(x, speed)| walker(&world, x, Vec2::new(speed, 0.0)).course(&world, Time::ZERO));
        assert!(out.distance(&back, Time::ZERO + COURSE_HORIZON) > MAX_EXTENT as f32);
    }
}
