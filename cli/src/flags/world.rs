//! The WORLD flags.

use nearmesh_overlay::{
    Method, World,
    limits::{MAX_EXTENT, MIN_AOI},
};

use super::values::within;
use crate::WrongCall;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "World")]
pub(crate) struct WorldFlags {
    /// The world is the square 0..M in x and y; z is height [default: 200]
    #[arg(long, value_name = "M", value_parser = within(1.0..=MAX_EXTENT))]
    pub(crate) size: Option<f64>,
    /// Default radius of the area of interest [default: 10]
    #[arg(long, value_name = "M", value_parser = within(MIN_AOI..=MAX_EXTENT))]
    pub(crate) aoi: Option<f64>,
    /// The largest radius that an avatar may choose [default: 50, or --aoi if that is more]
    #[arg(long, value_name = "M", value_parser = within(MIN_AOI..=MAX_EXTENT))]
    pub(crate) max_aoi: Option<f64>,
    /// cover-plus, or cover, von or kawahara as published [default: cover-plus]
    #[arg(long)]
    pub(crate) method: Option<Method>,
    /// Most uncovered avatars on one supernode [default: 15]
    #[arg(long, value_name = "N", value_parser = within(1..=10_000_u32))]
    pub(crate) mnua: Option<u32>,
}

impl WorldFlags {
    /// The default world, changed by the flags that were given.
    pub(crate) fn world(&self) -> Result<World, WrongCall> {
        self.applied_to(World::default())
    }

    /// `world`, changed by the flags that were given.
    pub(crate) fn applied_to(&self, mut world: World) -> Result<World, WrongCall> {
        world.size = self.size.unwrap_or(world.size);
        world.aoi = self.aoi.unwrap_or(world.aoi);
        world.max_aoi = self.max_aoi.unwrap_or(world.max_aoi.max(world.aoi));
        world.method = self.method.unwrap_or(world.method);
        world.mnua = self.mnua.unwrap_or(world.mnua);
        if world.aoi > world.max_aoi {
            return Err(WrongCall(format!("--aoi {} is more than --max-aoi {}", world.aoi, world.max_aoi)));
        }
        Ok(world)
    }
}
