//! The nearmesh peer as a deterministic state machine.
//!
//! [`Peer`] has no I/O, clock or thread of its own. The browser, the native runtime and the simulator drive it through
//! the same encoded bytes. Applications use the `nearmesh` crate; this one is its engine and follows its needs.
//!
//! The modules are layers. Each uses only those below it in this table, which `tests/layers.rs` checks.
//!
//! | Module | Job |
//! | --- | --- |
//! | `peer` | Wires the layers together |
//! | `objects` | Things in the world: who sees and who owns each |
//! | `mail` | State and messages, end to end |
//! | `moderation` | The loader's orders and announcements, and blocks |
//! | `discovery` | Decides whom to know |
//! | `presence` | Tracks avatars, and says who enters and exits |
//! | `routing` | Carries envelopes through relays |
//! | `transport` | Links, acknowledgements, the inbox and the upload |
//! | `bootstrap` | The peer's side of the loader's WebSocket |
//! | `wire` | The formats of packets and frames |
//! | `identity` | Keys, tickets and seals |
//! | `geometry` | Locations, courses and regions |
//! | `util` | A token bucket, a small map and the upkeep timer |
//! | `timing` | Timeouts that depend on each other |
//! | `api` | The types that applications and drivers see |
//! | `limits` | Sizes that everyone enforces |
//!
//! `#[inline(never)]` keeps large, seldom-run code out of the functions that run for every packet. A browser compiles a
//! much-used wasm function a second time, whole, at a cost that follows its size.

mod api;
mod bootstrap;
mod discovery;
mod geometry;
mod identity;
pub mod limits;
mod mail;
mod moderation;
mod objects;
mod peer;
mod presence;
mod routing;
mod timing;
mod transport;
mod util;
mod wire;

pub(crate) use api::Refusal;
pub use api::{
    Action, Avatar, Axis, BlockError, BlockTarget, Budgets, Channel, ContactInsight, Delivery, DirectoryError, Event,
    IceServer, Insight, JoinError, LinkId, LinkInsight, LinkPurpose, LookupId, Mechanisms, Member, MessageId, Method,
    MoveError, MoveTime, PeerId, PeerKind, Position, Refusals, RegionInsight, RouteKind, SendError, Sending, Settings,
    Shedding, StateError, Stats, Status, Time, World, WorldError,
};
pub use api::{NewObject, Object, ObjectChange, ObjectError, ObjectEvent, ObjectLimit, ObjectRequest, Unsaved};
pub use peer::Peer;
pub use wire::{Capabilities, report, store};

/// The loader's WebSocket, for the lobby at its other end.
pub mod rendezvous {
    pub use crate::{
        bootstrap::{Notice, Reporter, Session, Snapshot},
        identity::{ClaimsCertificate, Identity, MAX_CLAIMS, PublicKey, TICKET_LIFETIME, Ticket, id_of, is_answer},
        timing::{MEMBER_QUIET_AFTER, MEMBER_TIMEOUT},
        util::Bucket,
        wire::Skippable,
        wire::directory::{FromDirectory, Listing, MAX_FOUND, ToDirectory},
        wire::loader::{
            Credentials, FirstNeighbours, Hello, Hint, MAX_ENTRIES, MAX_FRAME, MAX_NEARBY, MAX_NEIGHBOURS, MAX_SUBJECT,
            MAX_TOKEN, Nearby, ToLoader, ToLoaderExtension, ToPeer, ToPeerExtension, Welcome, Whereabouts,
            socket_query,
        },
        wire::operator::{
            BANNED, Directive, KICKED, MAX_BANNED_IDS, MAX_ORDERS, Order, Ruling, SignedDirective, SubjectHash, Target,
            hash_subject,
        },
    };
}
