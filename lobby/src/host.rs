//! The interface between a lobby and its driver.

use nearmesh_overlay::{IceServer, PeerId, Time};
use serde::{Deserialize, Serialize};

/// Names one WebSocket. The driver picks the values and never uses one twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// Names one of several loaders that serve a world together, which are siblings. The driver picks the values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LoaderId(pub u64);

/// Admission and ICE servers, which a lobby leaves to its driver. The defaults admit everyone and list no server.
pub trait Host: Send {
    /// What is known of a newcomer that may enter, or the reason why it may not.
    fn admit(&self, _token: Option<&str>) -> Result<Admitted, String> {
        Ok(Admitted::default())
    }

    /// The STUN and TURN servers for `peer`, with credentials that outlast [`crate::RENEWAL_PERIOD`].
    fn ice_servers(&self, _peer: PeerId, _now: Time) -> Vec<IceServer> {
        Vec::new()
    }
}

impl Host for () {}

/// What the loader vouches for to a peer's neighbours.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Admitted {
    /// The subject of its token.
    pub subject: Option<String>,
    /// The token's claims that the world shares, as a JSON object.
    pub claims: Option<String>,
}

/// An action for a lobby's driver, or an event for its monitor.
#[derive(Debug, Clone, PartialEq)]
pub enum LobbyOutput {
    /// Send one binary frame.
    Send {
        /// Where to.
        connection: ConnectionId,
        /// The frame.
        bytes: Vec<u8>,
        /// It comes from another peer. Drop it if the receiver is slow, so that a flood cannot disconnect the receiver.
        droppable: bool,
    },
    /// Close the connection after sending the earlier frames. The lobby has forgotten it.
    Close(ConnectionId),
    /// A peer joined or reconnected. If it replaces its own connection, this follows a [`Self::Dropped`].
    Joined(PeerId),
    /// Follows [`Self::Joined`] with the subject of the peer's token, if it has one.
    Subject(PeerId, String),
    /// A peer's report for the monitor, not yet decoded.
    Report(PeerId, Vec<u8>),
    /// A peer said goodbye.
    Left(PeerId),
    /// A peer's connection ended with no goodbye. It may still be in the world.
    Dropped(PeerId),
    /// A peer has connected to a sibling. Any connection that it had here is closed.
    Elsewhere(PeerId),
    /// Hand these bytes to a sibling's [`Lobby::handle_note`](crate::Lobby::handle_note).
    Note {
        /// `None` for all of them.
        to: Option<LoaderId>,
        /// The note.
        bytes: Vec<u8>,
        /// It may be lost.
        droppable: bool,
    },
}
