//! The nearmesh peer as a deterministic state machine.
//!
//! [`Peer`] has no I/O, clock or thread of its own. The browser, the native runtime and the simulator drive it through
//! the same encoded bytes. Applications use the `nearmesh` crate; this one is its engine and follows its needs.
//!
//! `#[inline(never)]` keeps large, seldom-run code out of the functions that run for every packet. A browser compiles a
//! much-used wasm function a second time, whole, at a cost that follows its size.

mod action;
mod bucket;
mod card;
mod contacts;
mod course;
mod drift;
mod error;
mod event;
mod geometry;
mod id;
mod identity;
mod inbox;
mod insight;
pub mod limits;
mod link;
mod mail;
mod methods;
mod node;
mod pacing;
mod peer;
mod reckoning;
pub mod rendezvous;
pub mod report;
mod saturation;
mod settings;
mod small_map;
mod stats;
mod time;
mod upload;
mod wire;
mod world;

pub use action::{Action, Channel, IceServer, LinkId};
pub use error::{JoinError, MoveError, SendError, StateError};
pub use event::{Avatar, Delivery, Event, MessageId, Status};
pub use id::PeerId;
pub use insight::{ContactInsight, Insight, LinkInsight, LinkPurpose, RegionInsight, RouteKind};
pub use peer::Peer;
pub use settings::{Budgets, Mechanisms, PeerKind, Settings, Shedding};
pub use stats::Stats;
pub use time::Time;
pub use world::{Axis, Method, Position, World};
