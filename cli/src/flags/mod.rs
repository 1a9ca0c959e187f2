//! The groups of flags that several commands share.

pub(crate) mod values;
mod world;

pub(crate) use world::WorldFlags;
