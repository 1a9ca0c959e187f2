//! The peer's side of the loader's WebSocket: getting in, staying connected, and reporting to the monitor.
// These types are public for the lobby's tests and its stand-in.
#![allow(missing_docs)]

mod clock;
mod hints;
mod lookups;
mod reporter;
mod session;
mod whereabouts;

pub(crate) use lookups::Lookups;
pub use reporter::{Reporter, Snapshot};
pub use session::{Notice, Session};
