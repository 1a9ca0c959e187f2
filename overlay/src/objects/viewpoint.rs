//! How far an object is from an avatar, and what follows from that.

use glam::IVec3;

use crate::{
    geometry::{EXIT, Location, REACH},
    presence::Presence,
    wire::store::{Spot, spot_of},
};

/// A peer holds the objects within this many AOIs, and the way that it goes in a second.
const HOLD: f32 = 1.4;
/// Positions travel in whole millimetres, and an object exactly on the edge is inside.
const ROUNDING: f32 = 0.002;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Viewpoint(Location);

impl From<Location> for Viewpoint {
    fn from(location: Location) -> Self {
        Self(location)
    }
}

impl Viewpoint {
    /// As the application last set it, which may be newer than the card.
    pub(super) fn own(presence: &Presence) -> Self {
        let own = presence.own();
        let at = IVec3::from_array(spot_of(presence.world(), own.position()));
        Self(Location::new(at, own.aoi() as f32, own.location().speed()))
    }

    pub(super) fn at(&self) -> Spot {
        self.0.at().to_array()
    }

    pub(super) fn aoi(&self) -> f32 {
        self.0.aoi()
    }

    pub(super) fn distance(&self, at: Spot) -> f32 {
        self.0.distance(&self.0.moved_to(IVec3::from_array(at)))
    }

    /// The radius within which objects are known before they come into sight.
    pub(super) fn hold(&self) -> f32 {
        HOLD * self.aoi() + self.0.speed()
    }

    pub(super) fn sees(&self, at: Spot, has_entered: bool) -> bool {
        self.distance(at) <= self.aoi() * if has_entered { EXIT } else { 1.0 } + ROUNDING
    }

    /// Whether all who see the object are contacts of this avatar.
    pub(super) fn reaches(&self, at: Spot) -> bool {
        self.distance(at) <= REACH * self.aoi()
    }
}
