//! The loader's side of one world: admission, tickets, entry points, signaling and the relay.
//!
//! Like the peer, [`Lobby`] has no I/O or clock, so the real loader and the simulator run the same code.

mod hints;
mod host;
mod lobby;
mod neighbours;
mod objects;
mod quota;
mod roster;
mod stand_in;
#[cfg(test)]
mod tests;

pub use host::{Admitted, ConnectionId, Host, LobbyOutput};
pub use lobby::{HANDSHAKE_TIMEOUT, Lobby, RENEWAL_PERIOD, refusal_frame, world_asked_for};
pub use objects::{ImportError, ObjectStore, ObjectWrite, StoredObject};
pub use quota::{LobbyCounters, LobbyLimits};
pub use stand_in::StandIn;
