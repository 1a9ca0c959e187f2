//! What a parcel holds.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Time,
    identity::{ClaimsCertificate, ExchangeKey, Seal},
    wire::{Capabilities, Skippable},
};

/// The most data in a parcel on a direct link.
pub(super) const DIRECT_CHUNK: usize = 8 * 1024;
/// The most data in a parcel that may be relayed. It is smaller, as it delays other peers' traffic at each relay.
pub(super) const RELAYED_CHUNK: usize = 4 * 1024;
/// In a stream, each message follows its length as a little-endian `u32`.
pub(super) const LENGTH_PREFIX: usize = 4;
/// The most out-of-order segments that a receiver keeps.
pub(super) const MAX_OUT_OF_ORDER: usize = 32;
/// A bit of the version in a fetch, which asks for a [`MailExtension::Profile`]. The first release ignores it and answers
/// with a plain profile, so a sealed plain profile proves that its sender has no capabilities.
pub(super) const READS_EXTENSIONS: u32 = 1 << 31;
/// The version in a fetch that asks for a [`MailExtension::Key`]. An older peer answers with its profile instead.
pub(super) const ASKS_KEY: u32 = u32::MAX;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum MailFrame {
    /// Asks for a stream, in place of any with an earlier epoch, and for credit up to the offset `want`.
    /// An epoch after the parcel's timestamp, which the first release never sends, also asks for a [`MailExtension::Key`].
    Open {
        epoch: Time,
        want: u64,
    },
    Segment(Segment),
    Ack(StreamAck),
    /// The receiver has no stream by this token.
    Reset {
        token: u64,
    },
    Piece(Piece),
    /// Asks for the profile. `asked` is the version that a position carried, and may have [`READS_EXTENSIONS`] set.
    Fetch {
        asked: u32,
    },
    Profile(Profile),
    Extension(Skippable<MailExtension>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum MailExtension {
    /// In place of [`MailFrame::Profile`], with the sender's capabilities.
    Profile(Profile, Capabilities),
    /// The same, with the certificate for the ticket in the parcel's seal.
    ProfileWithClaims(Profile, Capabilities, ClaimsCertificate),
    /// The sender's key for private mail, with its capabilities. It counts only under a seal.
    Key(ExchangeKey, Capabilities),
    Private(Private),
}

/// Another frame, encrypted for its receiver.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Private {
    /// The sender's, under a seal, until the receiver has shown that it has it.
    pub(super) key: Option<ExchangeKey>,
    /// With the parcel's timestamp, it makes the nonce.
    pub(super) count: u32,
    #[serde(with = "serde_bytes")]
    pub(super) ciphertext: Vec<u8>,
}

/// Bytes of a stream. Without any, it only asks for credit.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    pub(super) token: u64,
    pub(super) offset: u64,
    /// The offset up to which the sender asks for credit.
    pub(super) want: u64,
    #[serde(with = "serde_bytes")]
    pub(super) bytes: Vec<u8>,
}

/// The receiver's view of a stream. The first one tells the sender its token.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct StreamAck {
    pub(super) epoch: Time,
    pub(super) token: u64,
    /// Everything before this offset has arrived.
    pub(super) received: u64,
    /// Nothing from this offset on may be sent yet.
    pub(super) credit: u64,
    /// The starts and ends of what has arrived beyond a gap, in order.
    pub(super) out_of_order: Vec<(u64, u64)>,
}

/// Part of an unreliable message.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) message: u64,
    pub(super) index: u16,
    pub(super) count: u16,
    #[serde(with = "serde_bytes")]
    pub(super) bytes: Vec<u8>,
}

/// An avatar's state. Its subject is in the parcel's seal.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Profile {
    /// Echoes the version in the fetch that this answers.
    pub(super) asked: u32,
    pub(super) version: u32,
    #[serde(with = "serde_bytes")]
    pub(super) state: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SealedFrame<'a> {
    pub(super) seal: Option<Seal>,
    /// An encoded timestamp and frame.
    #[serde(with = "serde_bytes")]
    pub(super) body: &'a [u8],
}

impl<'a> SealedFrame<'a> {
    pub(super) fn encode(stamp: Time, frame: &MailFrame, seal: impl FnOnce(&[u8]) -> Option<Seal>) -> Vec<u8> {
        let body = postcard::to_allocvec(&(stamp, frame)).expect("a frame always encodes");
        postcard::to_allocvec(&SealedFrame { seal: seal(&body), body: &body }).expect("a parcel always encodes")
    }

    pub(super) fn decode(bytes: &'a [u8]) -> Option<(Self, Time, MailFrame)> {
        let (sealed, []) = postcard::take_from_bytes::<Self>(bytes).ok()? else { return None };
        let ((stamp, frame), []) = postcard::take_from_bytes(sealed.body).ok()? else { return None };
        Some((sealed, stamp, frame))
    }
}

/// Unique timestamps on the loader's clock. They order a sender's parcels, even across a restart.
#[derive(Default)]
pub(super) struct Timestamps {
    last: Time,
}

impl Timestamps {
    /// If the clock steps back further than this, the stamps step back too, or receivers would refuse them all.
    const MAX_AHEAD: Duration = Duration::from_secs(30);

    pub(super) fn next(&mut self, clock: Time) -> Time {
        let following = self.last + Duration::from_micros(1);
        self.last = if following > clock + Self::MAX_AHEAD { clock } else { following.max(clock) };
        self.last
    }
}
