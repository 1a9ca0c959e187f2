//! The geometry that `cover` and `cover-plus` share.

mod coverage;
mod region;

pub(crate) use coverage::Coverage;
pub(crate) use region::Region;
