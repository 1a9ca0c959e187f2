//! Small tools that several layers use.

mod bucket;
mod small_map;
mod sorting;
mod ticker;

pub use bucket::Bucket;
pub(crate) use small_map::SmallMap;
pub(crate) use sorting::{nearest_first, sorted};
pub(crate) use ticker::Ticker;

/// `value`, kept between two bounds. `f32::clamp` can panic, and its message would add 8 KB to a browser's download.
pub(crate) fn bounded(value: f32, least: f32, most: f32) -> f32 {
    value.max(least).min(most)
}
