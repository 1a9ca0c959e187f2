//! The frames of a link's control stream, which is reliable and ordered.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{
    capabilities::Capabilities,
    card::{Age, Card},
    envelope::{Envelope, Route},
    skippable::Skippable,
};
use crate::PeerId;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Control {
    Subscribe(Subscription),
    /// Changes [`Subscription::interest`].
    SetInterest(PeerId, Interest),
    Unsubscribe(PeerId),
    /// The sender has no updates of this avatar to give.
    Unavailable(PeerId),
    /// This avatar has left the world, and `version` is that of its last card.
    Left {
        id: PeerId,
        version: u32,
    },
    Routed(Box<Envelope>),
    /// A message of the discovery method.
    Discovery(ByteBuf),
    Extension(Skippable<LinkExtension>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum LinkExtension {
    /// The sender's, on a link that opened through the loader before it had sent a signal.
    Capabilities(Capabilities),
    /// A parcel of mail that must be read before the cards behind it.
    Parcel(ByteBuf),
    /// The sender's upload is thin, and it asks for this long between batches. Zero takes that back.
    Gap { millis: u16 },
    /// A frame of `mail/multicast`.
    Multicast(ByteBuf),
    /// A frame of `moderation`.
    Moderation(ByteBuf),
    /// A frame of `objects`.
    Objects(ByteBuf),
}

/// Asks for an avatar's updates.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Subscription {
    pub(crate) id: PeerId,
    /// The receiver refuses if the updates cross more links to reach it. This hop limit rules out loops.
    pub(crate) max_hops: u8,
    pub(crate) interest: Interest,
    /// Lets a receiver that does not know the avatar subscribe to it in turn.
    pub(crate) referral: Option<Box<Referral>>,
}

/// How many of an avatar's updates a subscriber needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum Interest {
    /// The avatar is well out of its sight and of its subscribers', so dead reckoning will do.
    #[default]
    Course,
    /// The avatar is in its sight, or soon may be.
    Viewer,
    /// It relays the updates to such a viewer, so its own distance from the avatar does not matter.
    Relay,
}

/// An avatar and a route to it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Referral {
    pub(crate) card: Card,
    pub(crate) age: Age,
    pub(crate) route: Route,
}
