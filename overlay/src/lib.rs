//! The nearmesh peer as a deterministic state machine.
//!
//! [`Peer`] has no I/O, clock or thread of its own. The browser, the native runtime and the simulator drive it through
//! the same encoded bytes. Applications use the `nearmesh` crate; this one is its engine and follows its needs.

mod action;
mod error;
mod event;
mod id;
#[allow(dead_code)]
mod identity;
mod insight;
pub mod limits;
#[allow(dead_code)]
mod mail;
mod peer;
#[allow(dead_code, unused_imports)]
pub mod rendezvous;
#[allow(dead_code, unused_imports)]
pub mod report;
mod settings;
mod stats;
mod time;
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
