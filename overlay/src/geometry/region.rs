//! The squares of the supernodes' quad-tree.

use glam::Vec2;
use serde::{Deserialize, Serialize};

use crate::{PeerId, RegionInsight, World};

/// One square of the quad-tree. Points are metres from the world's origin, and `size` is the world's side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Region {
    // First, so that regions sort from the root down.
    depth: u8,
    column: u32,
    row: u32,
}

impl Region {
    pub(crate) const WORLD: Self = Self { depth: 0, column: 0, row: 0 };
    pub(crate) const MAX_DEPTH: u8 = 20;

    /// Every region from the network must pass this.
    pub(crate) fn exists(self) -> bool {
        self.depth <= Self::MAX_DEPTH && (self.column | self.row) >> self.depth == 0
    }

    pub(crate) fn depth(self) -> u8 {
        self.depth
    }

    pub(crate) fn parent(self) -> Option<Self> {
        Some(Self { depth: self.depth.checked_sub(1)?, column: self.column / 2, row: self.row / 2 })
    }

    /// The region at `depth` that it lies in, or itself if it is no deeper.
    pub(crate) fn ancestor(self, depth: u8) -> Self {
        let below = self.depth.saturating_sub(depth);
        Self { depth: self.depth - below, column: self.column >> below, row: self.row >> below }
    }

    /// In the order of [`Self::quadrant`].
    pub(crate) fn children(self) -> [Self; 4] {
        [0, 1, 2, 3].map(|quadrant| Self {
            depth: self.depth + 1,
            column: self.column * 2 + quadrant % 2,
            row: self.row * 2 + quadrant / 2,
        })
    }

    /// Which of its parent's children it is.
    pub(crate) fn quadrant(self) -> usize {
        (self.column % 2 + self.row % 2 * 2) as usize
    }

    /// Whether `other` is this region or lies inside it.
    pub(crate) fn encloses(self, other: Self) -> bool {
        let below = other.depth.checked_sub(self.depth);
        below.is_some_and(|below| (other.column >> below, other.row >> below) == (self.column, self.row))
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.encloses(other) || other.encloses(self)
    }

    /// Whether the two are of one size, and share a side or a corner.
    pub(crate) fn borders_on(self, other: Self) -> bool {
        self.depth == other.depth && self.column.abs_diff(other.column).max(self.row.abs_diff(other.row)) == 1
    }

    pub(crate) fn side(self, size: f32) -> f32 {
        size / (1u32 << self.depth) as f32
    }

    pub(crate) fn centre(self, size: f32) -> Vec2 {
        (Vec2::new(self.column as f32, self.row as f32) + 0.5) * self.side(size)
    }

    /// Each point of the world, on borders too, is in exactly one region of each depth.
    pub(crate) fn at(size: f32, point: Vec2, depth: u8) -> Self {
        let cell = |along: f32| ((along / (size / (1u32 << depth) as f32)) as u32).min((1 << depth) - 1);
        Self { depth, column: cell(point.x), row: cell(point.y) }
    }

    pub(crate) fn contains(self, size: f32, point: Vec2) -> bool {
        self == Self::at(size, point, self.depth)
    }

    /// Whether the disc around `point` reaches into it.
    pub(crate) fn touches(self, size: f32, point: Vec2, radius: f32) -> bool {
        let outside = (point - self.centre(size)).abs() - self.side(size) / 2.0;
        outside.max(Vec2::ZERO).length() <= radius
    }

    pub(crate) fn insight(self, world: &World, supernode: PeerId, leaf: bool) -> RegionInsight {
        let size = world.size / f64::from(1u32 << self.depth);
        let corner = [world.origin[0] + f64::from(self.column) * size, world.origin[1] + f64::from(self.row) * size];
        RegionInsight { corner, size, depth: self.depth, supernode, leaf }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_on_borders_and_corners_lie_in_one_region() {
        let regions: Vec<_> = Region::WORLD.children().into_iter().flat_map(Region::children).collect();
        for x in [0.0, 25.0, 50.0, 99.9, 100.0] {
            for y in [0.0, 50.0, 75.0, 100.0] {
                assert_eq!(regions.iter().filter(|region| region.contains(100.0, Vec2::new(x, y))).count(), 1);
            }
        }
    }

    #[test]
    fn children_know_their_place() {
        let region = Region::WORLD.children()[2];
        for (quadrant, child) in region.children().into_iter().enumerate() {
            assert_eq!((child.parent(), child.quadrant()), (Some(region), quadrant));
            assert!(child.exists() && region.encloses(child) && !child.encloses(region));
        }
        assert!(!Region { depth: 1, column: 2, row: 0 }.exists() && !Region { depth: 99, column: 0, row: 0 }.exists());
    }
}
