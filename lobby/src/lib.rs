//! The loader's side of one world: admission, tickets, entry points, signaling, the relay, the directory and bans.
//!
//! Like the peer, [`Lobby`] has no I/O or clock, so the real loader and the simulator run the same code.

mod announcements;
mod directory;
mod hints;
mod host;
mod lobby;
mod moderation;
mod neighbours;
mod objects;
mod quota;
mod roster;
mod stand_in;
#[cfg(test)]
mod tests;

pub use host::{Admitted, ConnectionId, Host, LoaderId, LobbyOutput};
pub use lobby::{Command, Connected, Decree, HANDSHAKE_TIMEOUT, Lobby, RENEWAL_PERIOD, refusal_frame, world_asked_for};
pub use moderation::{Ban, MAX_BANS, OperatorError};
pub use objects::{ImportError, ObjectStore, ObjectWrite, StoredObject};
pub use quota::{LobbyCounters, LobbyLimits};
pub use stand_in::StandIn;
