//! An avatar's position with the radii around it.

use glam::{IVec3, Vec2, Vec3};

/// `exit` fires at this many AOIs.
pub(crate) const EXIT: f32 = 1.03;
/// The watch radius, in AOIs, of an avatar that stands still.
pub(crate) const WATCH: f32 = 1.4;
/// An avatar owns objects up to this many AOIs away, and one that knows objects watches that much further.
pub(crate) const REACH: f32 = 1.15;
/// A contact is taken on and kept within this many times the pair's range.
pub(crate) const KEEP: f32 = 1.2;

/// Where an avatar is, how far it sees and how fast it goes. Lengths are in metres.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Location {
    at: IVec3,
    aoi: f32,
    speed: f32,
    watch: f32,
}

impl Location {
    /// The watch radius leaves a margin beyond the AOI, in which a pair can meet before it comes into sight.
    pub(crate) fn new(at: IVec3, aoi: f32, speed: f32) -> Self {
        Self { at, aoi, speed, watch: aoi * WATCH + speed }
    }

    pub(crate) fn without_margin(self) -> Self {
        Self { watch: self.aoi, ..self }
    }

    pub(crate) fn widened(self) -> Self {
        Self { watch: self.watch + REACH * self.aoi, ..self }
    }

    pub(crate) fn moved_to(self, at: IVec3) -> Self {
        Self { at, ..self }
    }

    /// Millimetres from the world's origin along the two ground axes, then the height. Whole numbers keep differences as
    /// exact in a large world as in a small one.
    pub(crate) fn at(&self) -> IVec3 {
        self.at
    }

    pub(crate) fn aoi(&self) -> f32 {
        self.aoi
    }

    /// Its recent top speed, in metres a second.
    pub(crate) fn speed(&self) -> f32 {
        self.speed
    }

    /// The radius out to which it tracks avatars.
    pub(crate) fn watch(&self) -> f32 {
        self.watch
    }

    /// Whether it watches further for the sake of objects.
    pub(crate) fn is_widened(&self) -> bool {
        self.watch > self.aoi * WATCH + self.speed
    }

    pub(crate) fn margin(&self) -> f32 {
        self.watch.min(self.aoi * WATCH + self.speed) - self.aoi
    }

    /// The ground distance within which a pair tracks each other.
    pub(crate) fn range(&self, other: &Self) -> f32 {
        self.watch.max(other.watch)
    }

    /// Whether the two are near enough to stay contacts.
    pub(crate) fn keeps(&self, other: &Self) -> bool {
        self.ground_distance(other) <= KEEP * self.range(other)
    }

    /// Where it is on the ground, from the world's origin.
    pub(crate) fn ground(&self) -> Vec2 {
        self.at.truncate().as_vec2() * 0.001
    }

    /// The vector to `other` on the ground.
    pub(crate) fn offset(&self, other: &Self) -> Vec2 {
        (other.at - self.at).truncate().as_vec2() * 0.001
    }

    pub(crate) fn ground_distance(&self, other: &Self) -> f32 {
        self.offset(other).length()
    }

    pub(crate) fn vector_to(&self, other: &Self) -> Vec3 {
        (other.at - self.at).as_vec3() * 0.001
    }

    pub(crate) fn distance(&self, other: &Self) -> f32 {
        self.vector_to(other).length()
    }
}
