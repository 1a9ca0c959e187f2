//! The packets on a link: the wire version, then one [`Packet`].

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::{
    card::{Age, Card},
    codec,
    envelope::Envelope,
};
use crate::{
    MoveTime,
    limits::{MAX_PACKET, WIRE_VERSION},
};

/// About how many bytes an [`Entry`] takes, without a pose.
pub(crate) const ENTRY_SIZE: usize = 22;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Packet<'a> {
    /// [`Entry`]s follow to the end of the packet.
    Batch(#[serde(borrow)] Header<'a>),
    /// Mail for the other end.
    Parcel(&'a Bytes),
    /// Mail on its way through relays.
    RoutedParcel(Envelope),
    /// The sender closes the link. If it leaves the world too, this has the version of its last card.
    Bye(Option<u32>),
    /// An unreliable frame of `mail/multicast`, for a reader that has named that capability. Another packet follows.
    Multicast(&'a Bytes),
    /// A `Batch` whose entries are [packed](super::EntryCodec), for a reader that has named that capability.
    PackedBatch(#[serde(borrow)] Header<'a>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header<'a> {
    /// From 1. A packet that only acknowledges has 0, and is not acknowledged itself.
    pub(crate) sequence: u32,
    /// The sender wants the ack at once, even if that takes a packet of its own.
    pub(crate) urgent: bool,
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

/// Says that an update has left the inbox, so that its sender can measure ASR.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Echo {
    pub(crate) stamp: u32,
    /// How long the echo then waited for a packet, in microseconds.
    pub(crate) held: u32,
}

/// A numbered run of control frames. Chunks are retransmitted until acknowledged, and read in order.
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
    /// How many links this avatar's updates cross to reach the sender.
    pub(crate) hops: u8,
    pub(crate) age: Age,
    pub(crate) kind: EntryKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum EntryKind {
    /// A position update that the receiver subscribed to.
    Feed,
    /// An introduction. If it is mutual, the avatar is told of the receiver as well.
    Introduction { mutual: bool },
    /// A position update that a baseline sends unasked, with what the method attaches.
    Pushed(Box<[u8]>),
    /// A `Feed` of the sender's own, for a reader that has named that capability.
    TimedFeed(MoveTime),
}

impl EntryKind {
    pub(crate) fn is_feed(&self) -> bool {
        matches!(self, Self::Feed | Self::TimedFeed(_))
    }
}

impl<'a> Packet<'a> {
    pub(crate) fn encode(&self, capacity: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(capacity);
        bytes.push(WIRE_VERSION);
        codec::append(&mut bytes, self);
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
