//! Which loader scores which part of the world.

use nearmesh_lobby::LoaderId;
use nearmesh_overlay::{Position, World};

/// A large world is cut into tiles down to about this many AOIs wide, and each loader gets tiles from all over it.
/// Smaller ones would even out the load better, but an avatar near an edge costs two loaders.
const NARROWEST_TILE: f64 = 32.0;

/// A block of tiles, one for each loader, repeated across the world.
pub(super) struct Regions {
    world: World,
    /// Sorted, so that all loaders make the same map.
    loaders: Vec<LoaderId>,
    /// The block's columns and rows.
    block: [usize; 2],
    tile: [f64; 2],
}

impl Regions {
    /// There must be a loader.
    pub(super) fn new(world: &World, mut loaders: Vec<LoaderId>) -> Self {
        loaders.sort_unstable();
        let rows = (1..=loaders.len().isqrt()).rfind(|&rows| loaders.len().is_multiple_of(rows)).unwrap_or(1);
        let block = [loaders.len() / rows, rows];
        let repeats = (world.size / block[0] as f64 / (NARROWEST_TILE * world.aoi)).floor().max(1.0);
        Self { world: world.clone(), loaders, block, tile: block.map(|tiles| world.size / repeats / tiles as f64) }
    }

    pub(super) fn has(&self, loader: LoaderId) -> bool {
        self.loaders.binary_search(&loader).is_ok()
    }

    pub(super) fn owner(&self, position: Position) -> LoaderId {
        let local = self.world.to_local(position);
        self.at(self.index(0, local[0]), self.index(1, local[1]))
    }

    /// The owners of all that lies within `reach` along each ground axis, each of them once.
    pub(super) fn owners_near(&self, position: Position, reach: f64) -> Vec<LoaderId> {
        let local = self.world.to_local(position);
        let span = |axis: usize| {
            (self.index(axis, local[axis] - reach)..=self.index(axis, local[axis] + reach)).take(self.block[axis])
        };
        span(0).flat_map(|column| span(1).map(move |row| self.at(column, row))).collect()
    }

    fn index(&self, axis: usize, along: f64) -> usize {
        (along.clamp(0.0, self.world.size - self.tile[axis] / 2.0) / self.tile[axis]) as usize
    }

    fn at(&self, column: usize, row: usize) -> LoaderId {
        self.loaders[column % self.block[0] + self.block[0] * (row % self.block[1])]
    }
}
