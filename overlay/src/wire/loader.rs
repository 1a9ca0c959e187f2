//! The frames on the loader's WebSocket: the wire version, then one value.
//!
//! ```text
//! peer                            loader
//! Knock { world }            ->
//!                            <-   Challenge
//! Hello { key, signature }   ->
//!                            <-   Welcome { world, ticket, entry points }, or Refused
//! ```
//!
//! A peer also names the world and its capabilities in the socket's URL. A loader that reads them sends a `Greeting` as
//! soon as the socket opens, and ignores the `Knock`.
// These types are public for the lobby's sake, and their fields say what they are.
#![allow(missing_docs)]

use ed25519_dalek::Signature;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::{
    capabilities::Capabilities,
    directory::{FromDirectory, ToDirectory},
    layouts::{self, PositionLayout, WorldLayout},
    operator::SignedDirective,
    skippable::Skippable,
};
use crate::{
    IceServer, PeerId, Position, Time, World,
    identity::{ClaimsCertificate, PublicKey, Ticket},
    limits::WIRE_VERSION,
};

/// The largest frame to or from the loader, in bytes.
pub const MAX_FRAME: usize = 64 * 1024;
/// The longest admission token, in bytes.
pub const MAX_TOKEN: usize = 16 * 1024;
/// The longest subject of a token, in bytes. It travels with every seal.
pub const MAX_SUBJECT: usize = 255;
/// The most entry points in one answer.
pub const MAX_ENTRIES: usize = 6;
/// The most peers that one hint asks to meet.
pub const MAX_NEARBY: u8 = 8;
/// The most peers in [`FirstNeighbours`].
pub const MAX_NEIGHBOURS: usize = 1024;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToLoader<'a> {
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
    Extension(Skippable<ToLoaderExtension>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToLoaderExtension {
    /// Just before a [`Hello`]: the certificate of its ticket, as the loader keeps no record of a peer that is away.
    Claims(ClaimsCertificate),
    Hint(Hint),
    /// Comes before [`ToLoader::Leave`], with the version of the last card.
    Goodbye(u32),
    /// A parcel of mail for a member anywhere, in a world with a directory.
    Far {
        to: PeerId,
        parcel: ByteBuf,
    },
    Store(super::store::ToStore),
    Directory(ToDirectory),
}

/// Roughly where a peer is. It may follow the `Hello` at once, before the peer knows the world's defaults.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hint {
    /// `None` for the spawn point.
    pub position: Option<[f64; 3]>,
    pub aoi: Option<f64>,
    /// How many of those nearby it wants to meet.
    pub wanted: u8,
    /// It has closed all its links, which their other ends may not know.
    pub has_lost_links: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hello<'a> {
    pub key: PublicKey,
    /// Over the challenge.
    pub signature: Signature,
    #[serde(borrow)]
    pub token: Option<&'a str>,
    /// Lets a peer back in whose token has expired since it joined.
    pub ticket: Option<Ticket>,
}

/// Where a peer is.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Whereabouts {
    #[serde(with = "PositionLayout")]
    pub position: Position,
    pub aoi: f64,
}

impl Whereabouts {
    pub fn fits(self, world: &World) -> bool {
        world.check_position(self.position).is_ok() && world.check_aoi(self.aoi).is_ok()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToPeer<'a> {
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
    Neighbours(FirstNeighbours),
    Extension(Skippable<ToPeerExtension>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToPeerExtension {
    /// In place of [`ToPeer::Challenge`], with the loader's capabilities.
    Greeting {
        challenge: [u8; 16],
        capabilities: Capabilities,
    },
    /// Just before a [`Welcome`] or a renewal: the certificate for the ticket in it.
    Claims(ClaimsCertificate),
    Nearby(Nearby),
    /// A peer nearby has left. Its own goodbye is lost if the relays that would carry it leave too.
    Left {
        id: PeerId,
        version: u32,
    },
    Far {
        from: PeerId,
        parcel: ByteBuf,
    },
    Store(super::store::FromStore),
    Directory(FromDirectory),
    /// An order or an announcement.
    Directive(SignedDirective),
}

/// Goes to a peer that asked to meet those nearby and to each of them, so that both ends open a link at once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Nearby {
    pub peer: PeerId,
    pub capabilities: Capabilities,
    /// Where `peer` is, if it is the one that asked. Otherwise the receiver is, and dials.
    pub newcomer: Option<Whereabouts>,
    /// As in the newcomer's [`Hint`].
    pub has_lost_links: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Welcome {
    #[serde(with = "WorldLayout")]
    pub world: World,
    #[serde(with = "PositionLayout")]
    pub spawn: Position,
    pub clock: Time,
    pub credentials: Credentials,
    pub entries: Vec<PeerId>,
}

/// What expires, and is renewed while a peer stays connected.
#[derive(Debug, Serialize, Deserialize)]
pub struct Credentials {
    pub loader_key: PublicKey,
    pub ticket: Ticket,
    #[serde(with = "layouts::ice_servers")]
    pub ice_servers: Vec<IceServer>,
}

/// The loader's answer to a newcomer under a baseline, as in the papers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FirstNeighbours {
    /// Nearest first: all that may be in range, and at least twenty if there are so many.
    pub nearest: Vec<PeerId>,
    /// How many of those may be in range.
    pub in_range: usize,
    /// The member that has been there longest and still answers, perhaps the newcomer itself.
    pub first_supernode: PeerId,
}

/// The query of the WebSocket's URL. It is empty for a name that no world can have, which the `Knock` is refused for.
pub fn socket_query(world: &str) -> String {
    if World::is_name(world) {
        format!("world={world}&capabilities={}", Capabilities::PEER.bits())
    } else {
        String::new()
    }
}

fn encode(frame: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(frame, vec![WIRE_VERSION]).expect("a frame is plain data")
}

fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Option<T> {
    let (frame, rest) = postcard::take_from_bytes(body).ok()?;
    rest.is_empty().then_some(frame)
}

impl<'a> ToLoader<'a> {
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    /// The error is the reason to give the peer.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, String> {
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
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (&version, body) = bytes.split_first().filter(|_| bytes.len() <= MAX_FRAME)?;
        parse(body).filter(|frame| version == WIRE_VERSION || matches!(frame, Self::Refused(_)))
    }
}
