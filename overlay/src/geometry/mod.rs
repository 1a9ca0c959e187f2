//! Where avatars are and will be, what they cover, and the regions of the quad-tree.

mod course;
mod coverage;
mod location;
mod region;

pub(crate) use course::Course;
pub(crate) use coverage::Coverage;
pub(crate) use location::{EXIT, KEEP, Location, REACH, WATCH};
pub(crate) use region::Region;
