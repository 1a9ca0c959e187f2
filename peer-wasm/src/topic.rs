//! Messages under a name, apart from the application's own.

use crate::{Broadcast, Data, Delivery, Outcome, Peer, PeerId, SendError};

/// The verbs of a [`Peer`] for messages that arrive as [`Event::TopicMessage`](crate::Event::TopicMessage), so that a
/// library can talk without the application hearing it. To a release without topics they fail with
/// [`SendError::NoTopics`].
#[derive(Debug, Clone, Copy)]
pub struct Topic<'a> {
    peer: &'a Peer,
    name: &'a str,
}

impl Peer {
    /// The topic with this name, of 1 to [`MAX_TOPIC`](crate::MAX_TOPIC) bytes, which count towards a message's limit.
    pub fn topic<'a>(&'a self, name: &'a str) -> Topic<'a> {
        Topic { peer: self, name }
    }
}

impl Topic<'_> {
    /// As [`Peer::send`].
    pub fn send(self, to: PeerId, data: impl Into<Data>) -> Outcome<Result<(), SendError>> {
        self.send_with(to, data, Delivery::Reliable)
    }

    /// As [`Peer::send_with`].
    pub fn send_with(self, to: PeerId, data: impl Into<Data>, delivery: Delivery) -> Outcome<Result<(), SendError>> {
        self.with(data, |data| self.peer.send_with(to, data, delivery))
    }

    /// As [`Peer::broadcast`].
    pub fn broadcast(self, data: impl Into<Data>) -> Outcome<Result<Broadcast, SendError>> {
        self.broadcast_with(data, Delivery::Reliable)
    }

    /// As [`Peer::broadcast_with`].
    pub fn broadcast_with(self, data: impl Into<Data>, delivery: Delivery) -> Outcome<Result<Broadcast, SendError>> {
        self.with(data, |data| self.peer.broadcast_with(data, delivery))
    }

    /// As [`Peer::multicast`].
    pub fn multicast(self, data: impl Into<Data>) -> Outcome<Result<Broadcast, SendError>> {
        self.with(data, |data| self.peer.multicast(data))
    }

    fn with<T: Send + 'static>(
        self,
        data: impl Into<Data>,
        send: impl FnOnce(Data) -> Outcome<Result<T, SendError>>,
    ) -> Outcome<Result<T, SendError>> {
        data.into().on_topic(self.name).map_or_else(|error| Outcome::new(async { Err(error) }), send)
    }
}
