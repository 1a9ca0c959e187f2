//! Workloads and the seeded network simulator.

mod script;
mod workload;

pub use script::{Plan, Script, Waypoint, seconds};
pub use workload::{Distribution, Pattern, Workload};
