//! Nearby avatars, their messages and shared [`Objects`], peer to peer over WebRTC.
//!
//! [`join`] a world that a loader (`nearmesh serve`) holds, move, and hear who comes near. The API is the same
//! natively and on `wasm32-unknown-unknown`, and native peers share their worlds with browser tabs.
//!
//! # With `async`
//!
//! ```
//! use nearmesh::{Event, Options, Position};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let loader = nearmesh_loader::Loader::start("127.0.0.1:0".parse()?, nearmesh::World::default().into()).await?;
//! # let server = &loader.url();
//! let ada = nearmesh::join(server, Options::new().position(Position::new(5.0, 5.0, 0.0))).await?;
//! let bob = nearmesh::join(server, Options::new().position(Position::new(8.0, 5.0, 0.0))).await?;
//!
//! while let Some(event) = ada.next_event().await {
//!     if let Event::Enter(avatar) = event {
//!         ada.send(avatar.id, "hello").await?;
//!         break;
//!     }
//! }
//! while let Some(event) = bob.next_event().await {
//!     if let Event::Message { from, data } = event {
//!         assert_eq!((from, data.as_str()), (ada.id(), Some("hello")));
//!         break;
//!     }
//! }
//! ada.leave().await;
//! # Ok(()) }
//! ```
//!
//! # In a game loop
//!
//! Nothing blocks, and no runtime is needed.
//!
//! ```
//! use nearmesh::{Event, Options, Position};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let runtime = tokio::runtime::Runtime::new()?;
//! # let loader = runtime.block_on(nearmesh_loader::Loader::start("127.0.0.1:0".parse()?, nearmesh::World::default().into()))?;
//! # let server = &loader.url();
//! # let _other = runtime.block_on(nearmesh::join(server, Options::new().position(Position::new(8.0, 5.0, 0.0))))?;
//! # let next_frame = || std::thread::sleep(std::time::Duration::from_millis(16));
//! # let draw = |position: Position| assert_eq!(position.x, 8.0);
//! let mut joining = nearmesh::join(server, Options::new());
//! let me = loop {
//!     match joining.try_take() {
//!         Some(joined) => break joined?,
//!         None => next_frame(),
//!     }
//! };
//! loop {
//!     me.move_to(Position::new(5.0, 5.0, 0.0))?;
//!     while let Some(event) = me.try_next_event() {
//!         if let Event::Enter(avatar) = event {
//!             println!("{} is here", avatar.id);
//!         }
//!     }
//!     for avatar in me.nearby_smooth() {
//!         draw(avatar.position);
//! #       return Ok(());
//!     }
//!     next_frame();
//! }
//! # }
//! ```
//!
//! # Features
//!
//! `published` adds the methods `cover`, `von` and `kawahara`, which only a world for comparing them runs.

#[cfg(target_arch = "wasm32")]
mod browser;
mod data;
mod directory;
mod driver;
mod event;
#[doc(hidden)]
pub mod internal;
mod messages;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod object;
mod objects;
mod options;
mod outcome;
mod peer;
mod queue;
mod refusal;
mod renewal;
mod requests;
mod shared;
mod signal;
mod smooth;
mod source;
mod topic;

#[cfg(target_arch = "wasm32")]
use browser as platform;
pub use data::{Data, DataKind};
pub use event::{Avatar, Event};
pub use messages::Broadcast;
#[cfg(not(target_arch = "wasm32"))]
use native as platform;
pub use nearmesh_overlay::{
    Axis, BlockError, BlockTarget, ContactInsight, Delivery, DirectoryError, IceServer, Insight, JoinError,
    LinkInsight, LinkPurpose, Member, Method, MoveError, ObjectError, ObjectLimit, PeerId, Position, Refusals,
    RegionInsight, RouteKind, SendError, Shedding, StateError, Stats, Status, Unsaved, World,
    limits::{MAX_MESSAGE, MAX_OBJECT_ID, MAX_PAGE, MAX_POSE, MAX_STATE, MAX_TOPIC},
};
pub use object::{NewObject, Object, ObjectChange};
pub use objects::Objects;
pub use options::Options;
pub use outcome::Outcome;
pub use peer::{Peer, join};
pub use refusal::JoinRefusal;
pub use topic::Topic;
