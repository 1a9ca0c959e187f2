//! How peers meet: the frames on the loader's WebSocket, a peer's [`Session`] and the loader's [`Lobby`].
//!
//! ```text
//! peer                            loader
//! Knock { world }            ->
//!                            <-   Challenge
//! Hello { key, signature }   ->
//!                            <-   Welcome { world, ticket, entry points }, or Refused
//! ```

mod clock;
mod frame;
mod lobby;
mod neighbours;
mod quota;
mod roster;
mod rules;
mod session;
#[cfg(test)]
mod tests;

pub use frame::{MAX_FRAME, MAX_SUBJECT, MAX_TOKEN, refusal_frame, world_asked_for};
pub use lobby::{ConnectionId, HANDSHAKE_TIMEOUT, Host, Lobby, LobbyOutput, RENEWAL_PERIOD};
pub(crate) use neighbours::Neighbours;
pub use quota::{LobbyCounters, LobbyLimits};
pub use rules::WorldError;
pub(crate) use session::{Notice, Session};
