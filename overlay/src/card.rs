//! What peers say of an avatar: where it is, how far it sees and how fast it goes.

use std::time::Duration;

use glam::{IVec3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::{PeerId, Position, Time, World, course::Course, limits};

/// The watch radius, in AOIs, of an avatar that stands still.
pub(crate) const WATCH: f32 = 1.4;
/// A card's lead counts in this part of the world's default AOI.
const LEAD_UNIT: f32 = 1.0 / 64.0;
/// A velocity counts in this part of the lead a second.
const VELOCITY_UNIT: f32 = 1.0 / 120.0;
/// A bit of a card's flags, beside those of [`Flag`].
const NO_MARGIN: u8 = 4;

/// One version of an avatar. Only the avatar makes new versions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) id: PeerId,
    pub(crate) version: u32,
    /// Millimetres from the world's origin along the two ground axes, then the height.
    pub(crate) at: IVec3,
    lead: u8,
    flags: u8,
    tail: Tail,
}

/// What most cards in a crowd lack, so that it costs them one byte.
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

/// What a peer lets others know besides its place.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Flag {
    /// It would refuse another link to a contact.
    Full = 1,
    /// It would rather not serve a region.
    Unfit = 2,
    /// It has not moved since its last card.
    Still = 8,
}

impl Card {
    pub(crate) fn new(id: PeerId) -> Self {
        Self { id, version: 0, at: IVec3::ZERO, lead: 0, flags: 0, tail: Tail::None }
    }

    /// `position` must have passed [`World::check_position`].
    pub(crate) fn place(&mut self, world: &World, position: Position, lead: f32) {
        self.at = IVec3::from_array(world.to_local(position).map(|metres| (metres * 1000.0).round() as i32));
        self.lead = (lead / (world.aoi as f32 * LEAD_UNIT)).ceil() as u8;
    }

    pub(crate) fn set_extras(&mut self, world: &World, aoi: f64, profile: u32, pose: &[u8]) {
        let extras = Extras { aoi: (aoi != world.aoi).then_some(aoi as f32), profile, pose: pose.to_vec() };
        self.tail = if extras == Extras::default() { Tail::None } else { Tail::Extras([0; 2], Box::new(extras)) };
    }

    /// In metres a second, up to its lead. Setting the extras clears it.
    pub(crate) fn set_velocity(&mut self, world: &World, velocity: Vec2) {
        let units = (velocity / (self.lead(world) * VELOCITY_UNIT)).round().to_array().map(|units| units as i8);
        match &mut self.tail {
            Tail::Extras(velocity, _) => *velocity = units,
            tail => *tail = if units == [0; 2] { Tail::None } else { Tail::Velocity(units) },
        }
    }

    /// The same card, which may be two bytes shorter.
    pub(crate) fn without_course(&self) -> Self {
        let tail = match &self.tail {
            Tail::Extras(_, extras) => Tail::Extras([0; 2], extras.clone()),
            _ => Tail::None,
        };
        Self { tail, ..*self }
    }

    pub(crate) fn course(&self, world: &World, made_at: Time) -> Course {
        let units = match self.tail {
            Tail::None => Vec2::ZERO,
            Tail::Velocity(units) | Tail::Extras(units, _) => Vec2::from_array(units.map(f32::from)),
        };
        Course::new(self.at, units * (self.lead(world) * VELOCITY_UNIT), made_at)
    }

    fn lead(&self, world: &World) -> f32 {
        f32::from(self.lead) * world.aoi as f32 * LEAD_UNIT
    }

    fn extras(&self) -> Option<&Extras> {
        match &self.tail {
            Tail::Extras(_, extras) => Some(extras),
            _ => None,
        }
    }

    /// For the lab: the watch radius is the AOI.
    pub(crate) fn drop_margin(&mut self) {
        self.flags |= NO_MARGIN;
    }

    pub(crate) fn set(&mut self, flag: Flag, on: bool) {
        self.flags = if on { self.flags | flag as u8 } else { self.flags & !(flag as u8) };
    }

    pub(crate) fn is(&self, flag: Flag) -> bool {
        self.flags & flag as u8 != 0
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

    pub(crate) fn spot(&self, world: &World) -> Spot {
        let aoi = self.extras().and_then(|extras| extras.aoi).unwrap_or(world.aoi as f32);
        let lead = self.lead(world);
        Spot { at: self.at, aoi, lead, watch: if self.flags & NO_MARGIN == 0 { aoi * WATCH + lead } else { aoi } }
    }

    /// Where in the world its course has led after `age`.
    pub(crate) fn spot_after(&self, world: &World, age: Duration) -> Spot {
        let (at, side) = (self.course(world, Time::ZERO).at(Time::ZERO + age), (world.size * 1000.0).ceil() as i32);
        self.spot(world).moved_to(at.with_x(at.x.clamp(0, side)).with_y(at.y.clamp(0, side)))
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
}

/// A card's geometry. Lengths are in metres.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Spot {
    /// As in the card. Differences are taken in whole millimetres, so they are as exact in a large world as in a small.
    pub(crate) at: IVec3,
    pub(crate) aoi: f32,
    /// How far it may go while others find out about it.
    pub(crate) lead: f32,
    watch: f32,
}

impl Spot {
    pub(crate) fn moved_to(self, at: IVec3) -> Self {
        Self { at, ..self }
    }

    /// The radius out to which it tracks avatars.
    pub(crate) fn watch(&self) -> f32 {
        self.watch
    }

    pub(crate) fn margin(&self) -> f32 {
        self.watch() - self.aoi
    }

    /// The ground distance within which a pair stays in touch.
    pub(crate) fn range(&self, other: &Self) -> f32 {
        self.watch().max(other.watch())
    }

    /// Where it is on the ground, from the world's origin.
    pub(crate) fn ground(&self) -> Vec2 {
        self.at.truncate().as_vec2() * 0.001
    }

    /// The way to `other` on the ground.
    pub(crate) fn offset(&self, other: &Self) -> Vec2 {
        (other.at - self.at).truncate().as_vec2() * 0.001
    }

    pub(crate) fn ground_distance(&self, other: &Self) -> f32 {
        self.offset(other).length()
    }

    pub(crate) fn way_to(&self, other: &Self) -> Vec3 {
        (other.at - self.at).as_vec3() * 0.001
    }

    pub(crate) fn distance(&self, other: &Self) -> f32 {
        self.way_to(other).length()
    }
}
