//! What a peer tells its application.

use std::{sync::Arc, time::Duration};

use serde::Serialize;

use crate::{DirectoryError, JoinError, LookupId, Member, MoveTime, PeerId, Position, SendError};

/// Another avatar, as this peer knows it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Avatar {
    /// Its id.
    pub id: PeerId,
    /// Its newest known position.
    pub position: Position,
    /// Whether its updates come over a direct link, rather than through relays.
    pub direct: bool,
    /// How long ago the position was last confirmed, counting its wait in this peer's inbox but not time on the wire.
    pub age: Duration,
    /// When it was at that position. Only a walking avatar of this release says so, and only over a link to it.
    pub moved_at: Option<MoveTime>,
    /// The bytes that came with its newest move.
    pub pose: Vec<u8>,
    /// Its state, once that has arrived.
    pub state: Option<Arc<[u8]>>,
    /// The subject of the token that admitted it, once that has arrived.
    pub subject: Option<Arc<str>>,
    /// The claims of that token which the world shares, as a JSON object.
    pub claims: Option<Arc<str>>,
}

impl Avatar {
    /// One that was confirmed just now, with no pose, state or subject.
    #[doc(hidden)]
    pub fn new(id: PeerId, position: Position, direct: bool) -> Self {
        let (age, moved_at, pose, state, subject, claims) = Default::default();
        Self { id, position, direct, age, moved_at, pose, state, subject, claims }
    }
}

/// Whether a peer is in touch with its world.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It has a live link, or it has the loader and no other peer answers.
    Online,
    /// It is cut off and tries to get back in.
    Reconnecting,
    /// It has left, for good.
    Closed,
}

/// How hard the overlay tries to deliver a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// In order and exactly once, or the sender is told why not.
    Reliable,
    /// At most once, in any order.
    Unreliable,
}

/// Names a message until its [`Event::Sent`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageId(pub u64);

/// One message of a multicast, and those whom it is for. They share its [`Event::Sent`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sending {
    /// The receivers.
    pub to: Vec<PeerId>,
    /// An error if it was refused at once, so that no event follows.
    pub message: Result<MessageId, SendError>,
}

/// News for the application, from [`Peer::poll_event`](crate::Peer::poll_event).
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// The loader let the peer in. Nothing but [`Event::JoinFailed`] comes before it.
    Joined,
    /// The peer did not get in, and is closed.
    JoinFailed(JoinError),
    /// The loader will not let the peer back in. It keeps its links and tries again, unless it was kicked or banned:
    /// then it closes.
    Refused(JoinError),
    /// The loader has let it back in after that.
    Readmitted,
    /// The status changed. It is [`Status::Online`] at [`Event::Joined`].
    Status(Status),
    /// An avatar came into the AOI.
    Enter(Avatar),
    /// A nearby avatar's position, pose, state or subject changed.
    Update(Avatar),
    /// An avatar left the AOI or the world.
    Exit(Avatar),
    /// A message arrived.
    Message {
        /// Its sender.
        from: PeerId,
        /// The subject of the token that admitted its sender.
        subject: Option<Arc<str>>,
        /// Its content.
        data: Vec<u8>,
    },
    /// News of objects.
    Object(crate::ObjectEvent),
    /// The one outcome of a `send`: the receiver has a reliable message, or an unreliable one is on its way.
    Sent(MessageId, Result<(), SendError>),
    /// The one outcome of an `online` or a `find`.
    Found(LookupId, Result<Vec<Member>, DirectoryError>),
    /// The world's operator tells everyone this, as JSON.
    Announcement(Vec<u8>),
}
