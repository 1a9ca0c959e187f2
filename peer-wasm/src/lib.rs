//! Nearby avatars, their state and their messages, peer to peer over WebRTC.
//!
//! [`join`] a world that a loader (`nearmesh serve`) holds, move, and hear who comes near. The API is the same
//! natively and on `wasm32-unknown-unknown`, and native peers share their worlds with browser tabs.

#[cfg(target_arch = "wasm32")]
mod browser;
mod data;
mod driver;
mod event;
#[doc(hidden)]
pub mod internal;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod options;
mod outcome;
mod peer;
mod queue;
mod shared;
mod signal;
mod smooth;

#[cfg(target_arch = "wasm32")]
use browser as platform;
pub use data::{Data, DataKind};
pub use event::{Avatar, Event};
#[cfg(not(target_arch = "wasm32"))]
use native as platform;
pub use nearmesh_overlay::{
    Axis, ContactInsight, Delivery, Insight, JoinError, LinkInsight, LinkPurpose, Method, MoveError, PeerId, Position,
    RegionInsight, RouteKind, SendError, Shedding, StateError, Stats, Status, World,
    limits::{MAX_MESSAGE, MAX_POSE, MAX_STATE},
};
pub use options::Options;
pub use outcome::Outcome;
pub use peer::{Broadcast, Peer, join};
