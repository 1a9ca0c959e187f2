//! The random streams of one seed. Each user has its own, so that turning one on changes no other's draws. The
//! workload has stream 0.

pub(crate) const SIMULATION: u64 = 1;
pub(crate) const MIXED_FAULTS: u64 = 2;
pub(crate) const VIEWS: u64 = 3;
pub(crate) const UPLINKS: u64 = 4;
pub(crate) const SCENES: u64 = 5;
pub(crate) const CHATTER: u64 = 6;
pub(crate) const OBJECTS: u64 = 7;
