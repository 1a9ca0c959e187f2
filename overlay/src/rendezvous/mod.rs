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
mod seam;
mod session;
#[cfg(test)]
mod tests;

pub use frame::{MAX_FRAME, MAX_SUBJECT, MAX_TOKEN, refusal_frame, world_asked_for};
pub use lobby::{HANDSHAKE_TIMEOUT, Lobby, RENEWAL_PERIOD};
pub use quota::{LobbyCounters, LobbyLimits};
pub use rules::WorldError;
pub use seam::{ConnectionId, Host, LobbyOutput};
pub(crate) use session::{Notice, Session};
