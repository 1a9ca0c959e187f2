//! The groups of flags that several commands share.

mod network;
mod output;
mod peer;
pub(crate) mod values;
mod workload;
mod world;

pub(crate) use network::{FaultFlags, NetworkFlags};
pub(crate) use output::OutputFlags;
pub(crate) use peer::PeerFlags;
pub(crate) use workload::WorkloadFlags;
pub(crate) use world::WorldFlags;
