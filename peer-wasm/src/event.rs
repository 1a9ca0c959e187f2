//! What a peer tells its application.

use std::{sync::Arc, time::Duration};

use serde::de::DeserializeOwned;

use crate::{Data, JoinError, Object, PeerId, Position, Status};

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
    /// The bytes that came with its newest move.
    pub pose: Vec<u8>,
    /// Its state, once that has arrived.
    pub state: Option<Data>,
    /// The subject of the token that admitted it, once that has arrived.
    pub subject: Option<Arc<str>>,
    pub(crate) claims: Option<Arc<str>>,
}

impl Avatar {
    /// The claims of its token that the world's `jwt_claims` lists, as the text of a JSON object. They arrive with the
    /// subject, and the loader has signed them.
    pub fn claims_json(&self) -> Option<&str> {
        self.claims.as_deref()
    }

    /// The same as a type of yours, or as a `serde_json::Value`. `None` also if they do not fit the type.
    pub fn claims<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.claims_json()?).ok()
    }

    pub(crate) fn new(avatar: nearmesh_overlay::Avatar) -> Self {
        let nearmesh_overlay::Avatar { id, position, direct, age, pose, state, subject, claims, .. } = avatar;
        Self { id, position, direct, age, pose, state: Data::state(state), subject, claims }
    }
}

/// An avatar or an object, as the key of what is kept for either.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Entity {
    Avatar(PeerId),
    Object(Arc<str>),
}

/// News from the world.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// An avatar came into the area of interest.
    Enter(Avatar),
    /// A nearby avatar's position, pose, state or subject changed. Of those that wait, only the newest is kept.
    Update(Avatar),
    /// An avatar left the area of interest or the world.
    Exit(Avatar),
    /// A message arrived.
    Message {
        /// Its sender, who cannot be forged.
        from: PeerId,
        /// Its content, which also has the sender's [`subject`](Data::subject).
        data: Data,
    },
    /// The peer lost touch with its world, got back in, or left. [`Status::Closed`] is the last event.
    Status(Status),
    /// Trouble after joining: the loader will not let the peer back in, or a function of its
    /// [`Options`](crate::Options) failed. The peer keeps its links and tries again, so this repeats while the trouble
    /// lasts. A [`Self::Status`] follows when the loader has let it back in. After a kick or a ban it closes.
    Error(JoinError),
    /// An object came into the area of interest.
    ObjectEnter(Object),
    /// A nearby object changed, also by this peer's hand or only in its owner. Of those that wait, the newest is kept.
    ObjectUpdate(Object),
    /// An object left the area of interest, or was removed.
    ObjectExit(Object),
    /// The world's operator tells everyone this, as JSON.
    Announcement(Data),
    /// A message arrived on a [`Topic`](crate::Topic).
    TopicMessage {
        /// The topic's name.
        topic: Arc<str>,
        /// Its sender, who cannot be forged.
        from: PeerId,
        /// Its content.
        data: Data,
    },
}
