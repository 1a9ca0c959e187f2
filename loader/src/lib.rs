//! The nearmesh server: worlds, the awareness monitor and the pages.

pub mod monitor;
