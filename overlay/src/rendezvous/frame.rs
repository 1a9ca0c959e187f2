//! The frames on the loader's WebSocket: the wire version, then one value in postcard's encoding.

use ed25519_dalek::Signature;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::neighbours::{Neighbours, Whereabouts};
use crate::{
    IceServer, PeerId, Position, Time, World,
    identity::{PublicKey, Ticket},
    limits::WIRE_VERSION,
};

/// The largest frame to or from the loader, in bytes.
pub const MAX_FRAME: usize = 64 * 1024;
/// The longest admission token, in bytes.
pub const MAX_TOKEN: usize = 16 * 1024;
/// The longest subject of a token, in bytes. It travels with every seal.
pub const MAX_SUBJECT: usize = 255;
/// The most entry points in one answer.
pub(super) const MAX_ENTRIES: usize = 6;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum ToLoader<'a> {
    Knock { world: &'a str },
    Hello(#[serde(borrow)] Box<Hello<'a>>),
    Ping { sent: Time },
    AskEntries,
    Forward { to: PeerId, bytes: &'a Bytes },
    Relay { to: PeerId, bytes: &'a Bytes },
    Report(&'a Bytes),
    Leave,
    AskNeighbours(Whereabouts),
    Whereabouts(Whereabouts),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Hello<'a> {
    pub(super) key: PublicKey,
    /// Over the challenge.
    pub(super) signature: Signature,
    #[serde(borrow)]
    pub(super) token: Option<&'a str>,
    /// Lets a peer back in whose token has run out since it joined.
    pub(super) ticket: Option<Ticket>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum ToPeer<'a> {
    /// First, and the same in every wire version, so that any peer can read why it is turned away.
    Refused(&'a str),
    Challenge([u8; 16]),
    Welcome(Box<Welcome>),
    Renewal(Box<Credentials>),
    Pong {
        sent: Time,
        clock: Time,
    },
    Entries(Vec<PeerId>),
    Forwarded {
        from: PeerId,
        bytes: &'a Bytes,
    },
    Relayed {
        from: PeerId,
        bytes: &'a Bytes,
    },
    Neighbours(Neighbours),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Welcome {
    pub(super) world: World,
    pub(super) spawn: Position,
    pub(super) clock: Time,
    pub(super) credentials: Credentials,
    pub(super) entries: Vec<PeerId>,
}

/// What runs out, and is renewed while a peer stays connected.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Credentials {
    pub(super) loader_key: PublicKey,
    pub(super) ticket: Ticket,
    pub(super) ice_servers: Vec<IceServer>,
}

pub(super) fn encode(frame: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(frame, vec![WIRE_VERSION]).expect("a frame is plain data")
}

fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Option<T> {
    let (frame, rest) = postcard::take_from_bytes(body).ok()?;
    rest.is_empty().then_some(frame)
}

impl<'a> ToLoader<'a> {
    /// The error is the reason to give the peer.
    pub(super) fn decode(bytes: &'a [u8]) -> Result<Self, String> {
        match bytes {
            _ if bytes.len() > MAX_FRAME => Err(format!("a frame is over the limit of {MAX_FRAME} bytes")),
            [WIRE_VERSION, body @ ..] => parse(body).ok_or_else(|| "a frame is malformed".into()),
            [version, ..] => Err(format!(
                "this peer speaks wire version {version} and the loader speaks {WIRE_VERSION}; \
                 reload the page, or use the loader's release of nearmesh"
            )),
            [] => Err("a frame is empty".into()),
        }
    }
}

impl<'a> ToPeer<'a> {
    pub(super) fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (&version, body) = bytes.split_first().filter(|_| bytes.len() <= MAX_FRAME)?;
        parse(body).filter(|frame| version == WIRE_VERSION || matches!(frame, Self::Refused(_)))
    }
}

/// The world that a connection's first frame names, or the reason to refuse it.
pub fn world_asked_for(first_frame: &[u8]) -> Result<&str, String> {
    match ToLoader::decode(first_frame)? {
        ToLoader::Knock { world } => Ok(world),
        _ => Err("the first frame must name a world".into()),
    }
}

/// The frame that turns a peer away.
pub fn refusal_frame(reason: &str) -> Vec<u8> {
    encode(&ToPeer::Refused(reason))
}
