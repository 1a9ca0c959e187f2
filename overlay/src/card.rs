//! What peers say of an avatar: where it is, how far it sees and how fast it goes.

use glam::{IVec3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::{PeerId, Position, World, limits};

/// The watch radius, in AOIs, of an avatar that stands still.
pub(crate) const WATCH: f32 = 1.4;
/// A card's lead counts in this part of the world's default AOI.
const LEAD_UNIT: f32 = 1.0 / 64.0;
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
    extras: Option<Box<Extras>>,
}

/// What most avatars of a crowd lack, so that it costs them one byte.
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
        Self { id, version: 0, at: IVec3::ZERO, lead: 0, flags: 0, extras: None }
    }

    /// `position` must have passed [`World::check_position`].
    pub(crate) fn place(&mut self, world: &World, position: Position, lead: f32) {
        self.at = IVec3::from_array(world.to_local(position).map(|metres| (metres * 1000.0).round() as i32));
        self.lead = (lead / (world.aoi as f32 * LEAD_UNIT)).ceil() as u8;
    }

    pub(crate) fn set_extras(&mut self, world: &World, aoi: f64, profile: u32, pose: &[u8]) {
        let extras = Extras { aoi: (aoi != world.aoi).then_some(aoi as f32), profile, pose: pose.to_vec() };
        self.extras = (extras != Extras::default()).then(|| Box::new(extras));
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
        self.extras.as_ref().map_or(&[], |extras| &extras.pose)
    }

    /// The version of its state and subject, or 0 if it has neither.
    pub(crate) fn profile(&self) -> u32 {
        self.extras.as_ref().map_or(0, |extras| extras.profile)
    }

    pub(crate) fn position(&self, world: &World) -> Position {
        world.from_local(self.at.to_array().map(|millimetres| f64::from(millimetres) / 1000.0))
    }

    pub(crate) fn spot(&self, world: &World) -> Spot {
        let default = world.aoi as f32;
        let aoi = self.extras.as_ref().and_then(|extras| extras.aoi).unwrap_or(default);
        let lead = f32::from(self.lead) * default * LEAD_UNIT;
        Spot { at: self.at, aoi, lead, watch: if self.flags & NO_MARGIN == 0 { aoi * WATCH + lead } else { aoi } }
    }

    /// Every card from the network must pass this before anything is computed from it.
    pub(crate) fn fits(&self, world: &World) -> bool {
        let side = 0..=(world.size * 1000.0).ceil() as i32;
        let radii = limits::MIN_AOI as f32..=world.max_aoi as f32;
        side.contains(&self.at.x)
            && side.contains(&self.at.y)
            && self.at.z.unsigned_abs() <= (limits::MAX_EXTENT * 1000.0) as u32
            && self.extras.as_ref().is_none_or(|extras| {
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
