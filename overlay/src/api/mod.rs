//! The types that applications and drivers see. They hold no protocol logic.

mod action;
mod block;
mod directory;
mod error;
mod event;
mod id;
mod insight;
mod method;
mod move_time;
mod object;
mod position;
mod refusal;
mod settings;
mod stats;
mod time;
mod world;
mod world_rules;

pub use action::{Action, Channel, IceServer, LinkId};
pub use block::{BlockError, BlockTarget};
pub use directory::{DirectoryError, LookupId, Member};
pub use error::{JoinError, MoveError, SendError, StateError};
pub use event::{Avatar, Delivery, Event, MessageId, Sending, Status};
pub use id::PeerId;
pub use insight::{ContactInsight, Insight, LinkInsight, LinkPurpose, RegionInsight, RouteKind};
pub use method::Method;
pub use move_time::MoveTime;
pub use object::{NewObject, Object, ObjectChange, ObjectError, ObjectEvent, ObjectLimit, ObjectRequest, Unsaved};
pub use position::{Axis, Position};
pub(crate) use refusal::Refusal;
pub use refusal::Refusals;
pub use settings::{Budgets, Mechanisms, PeerKind, Settings, Shedding};
pub use stats::Stats;
pub use time::Time;
pub use world::World;
pub use world_rules::WorldError;
