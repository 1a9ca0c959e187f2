//! The packets on a link: the wire version, then values in postcard's encoding.

use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::{ByteBuf, Bytes};
use smallvec::SmallVec;

use crate::{
    PeerId,
    card::Card,
    limits::{MAX_PACKET, WIRE_VERSION},
};

/// The peers on the way to another, from the first hop to that peer itself. Empty for oneself.
pub(crate) type Route = SmallVec<[PeerId; 4]>;
/// The most peers on a route.
pub(crate) const MAX_ROUTE: usize = 32;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Packet<'a> {
    /// [`Entry`]s follow to the end of the packet.
    Batch(#[serde(borrow)] Header<'a>),
    /// Mail for the other end.
    Parcel(&'a Bytes),
    /// Mail on its way through relays.
    RoutedParcel(Envelope),
    /// The sender closes the link. If it leaves the world too, this has its last version.
    Bye(Option<u32>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header<'a> {
    /// From 1. A packet that only acknowledges has 0, and is not acknowledged itself.
    pub(crate) sequence: u32,
    /// The sender waits for the acknowledgement, so it is worth a packet of its own.
    pub(crate) prompt: bool,
    /// The sender is saturated and asks for fewer updates.
    pub(crate) busy: bool,
    pub(crate) ack: Ack,
    /// The sender's clock in microseconds, wrapping, if the packet has an update that is to be echoed.
    pub(crate) stamp: Option<u32>,
    pub(crate) echo: Option<Echo>,
    #[serde(borrow)]
    pub(crate) chunk: Option<Chunk<'a>>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Ack {
    /// The highest sequence number seen.
    pub(crate) highest: u32,
    /// Bit n is set if the packet n before that one has not been seen.
    pub(crate) missing: u32,
}

/// Says that an update has left the inbox.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Echo {
    pub(crate) stamp: u32,
    /// How long the echo then waited for a packet, in microseconds.
    pub(crate) held: u32,
}

/// A numbered run of [`Control`] frames. Chunks are repeated until acknowledged, and read in order.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Chunk<'a> {
    pub(crate) index: u32,
    #[serde(borrow)]
    pub(crate) frames: &'a Bytes,
}

/// A card in a batch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) card: Card,
    /// How many links the sender's own updates of this avatar cross.
    pub(crate) hops: u8,
    pub(crate) age: Age,
    pub(crate) kind: EntryKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum EntryKind {
    /// A position update that the receiver asked for.
    Feed,
    /// An introduction. If it is mutual, the avatar is told of the receiver as well.
    Offer { mutual: bool },
    /// A published method's position update, with what the method attaches.
    Published(Box<[u8]>),
}

/// How long peers have held a card since its avatar made it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Age(u8);

impl Age {
    const UNIT_MS: u64 = 25;

    pub(crate) fn new(age: Duration) -> Self {
        Self((age.as_millis() as u64).div_ceil(Self::UNIT_MS).try_into().unwrap_or(u8::MAX))
    }

    pub(crate) fn duration(self) -> Duration {
        Duration::from_millis(u64::from(self.0) * Self::UNIT_MS)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Control {
    Want(Want),
    /// Changes [`Want::need`].
    Need(PeerId, Need),
    /// The sender wants no more updates of this avatar.
    Drop(PeerId),
    /// The sender has no updates of this avatar to give.
    Refuse(PeerId),
    /// This avatar has left the world.
    Gone {
        id: PeerId,
        version: u32,
    },
    Routed(Box<Envelope>),
    /// A message of the awareness method.
    Tell(ByteBuf),
}

/// Asks for an avatar's updates.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Want {
    pub(crate) id: PeerId,
    /// The receiver is to refuse if its own updates cross more links, as it may be getting them from the sender.
    pub(crate) max_hops: u8,
    pub(crate) need: Need,
    /// Lets a receiver that does not know the avatar fetch its updates.
    pub(crate) lead: Option<Box<Lead>>,
}

/// How many of an avatar's updates a subscriber needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum Need {
    /// It and all that it passes them on to are well out of sight, so the avatar's course will do.
    #[default]
    Course,
    /// The avatar is in its sight, or soon may be.
    View,
    /// It passes them on to such a viewer, so its own distance from the avatar does not tell.
    Relay,
}

/// An avatar and a way to it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Lead {
    pub(crate) card: Card,
    pub(crate) age: Age,
    pub(crate) route: Route,
}

/// Bytes on their way through relays.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub(crate) ahead: Route,
    pub(crate) trail: Trail,
    pub(crate) cargo: Cargo,
    pub(crate) body: ByteBuf,
}

/// Where an envelope has been.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trail {
    /// From the peer that holds the envelope to the one that wrote it.
    pub(crate) back: Route,
    pub(crate) hops: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Cargo {
    Signal,
    Mail {
        reliable: bool,
    },
    /// A letter of the awareness method. With `detour`, a relay that cannot pass it on hands it to its own method.
    /// One that `asks` makes work for others and is repeated anyway, so a busy relay drops it first.
    Letter {
        detour: bool,
        asks: bool,
    },
}

impl<'a> Packet<'a> {
    pub(crate) fn encode(&self, capacity: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(capacity);
        bytes.push(WIRE_VERSION);
        append(&mut bytes, self);
        bytes
    }

    /// The packet and the bytes after it.
    pub(crate) fn decode(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        match bytes {
            [WIRE_VERSION, body @ ..] if bytes.len() <= MAX_PACKET => postcard::take_from_bytes(body).ok(),
            _ => None,
        }
    }
}

pub(crate) fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    *bytes = postcard::to_extend(value, std::mem::take(bytes)).expect("wire values are plain data");
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("wire values are plain data")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

/// Reads the next value, and moves `bytes` past it.
pub(crate) fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}
