//! What the loader signs on its operator's behalf: orders and announcements.
// These types are public for the lobby's sake, and their fields say what they are.
#![allow(missing_docs)]

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};

use super::codec;
use crate::{
    PeerId, Time,
    identity::{PublicKey, TICKET_LIFETIME},
    limits::MAX_ANNOUNCEMENT,
};

/// The most orders that a loader has in force in one world.
pub const MAX_ORDERS: usize = 1024;
/// The most ids that a ban names. Peers know the subject's others by their tickets.
pub const MAX_BANNED_IDS: usize = 16;
/// The loader's refusals that end a peer. Their beginnings are part of the wire.
pub const BANNED: &str = "this subject is banned from the world";
pub const KICKED: &str = "this peer was kicked from the world";

/// Every statement of `identity` starts with "nearmesh", so none can pass for one of these.
const DOMAIN: &[u8] = b"operator of nearmesh\0";
/// What a body may hold beside an announcement's JSON or a ban's ids.
const BODY_OVERHEAD: usize = 64;

/// Stands for a subject, so that a ban has a fixed size and does not spell out whom it is for.
pub type SubjectHash = [u8; 16];

pub fn hash_subject(subject: &str) -> SubjectHash {
    let digest = Sha256::new_with_prefix("nearmesh subject").chain_update(subject).finalize();
    std::array::from_fn(|index| digest[index])
}

/// Of two orders with one target, the later stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// On the loader's clock.
    pub issued: Time,
    pub ruling: Ruling,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ruling {
    Kick(PeerId),
    /// `ids` are the subject's peers that were connected.
    Ban {
        subject: SubjectHash,
        ids: Vec<PeerId>,
    },
    Unban(SubjectHash),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Peer(PeerId),
    Subject(SubjectHash),
}

impl Order {
    /// By then every ticket that was issued before the order has expired.
    pub fn expiry(&self) -> Time {
        self.issued + TICKET_LIFETIME
    }

    pub fn target(&self) -> Target {
        match self.ruling {
            Ruling::Kick(id) => Target::Peer(id),
            Ruling::Ban { subject, .. } | Ruling::Unban(subject) => Target::Subject(subject),
        }
    }

    /// The peers that it shuts out by name.
    pub fn ids(&self) -> &[PeerId] {
        match &self.ruling {
            Ruling::Kick(id) => std::slice::from_ref(id),
            Ruling::Ban { ids, .. } => ids,
            Ruling::Unban(_) => &[],
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Directive {
    Order(Order),
    /// Each has a later time than the one before.
    Announcement {
        issued: Time,
        json: ByteBuf,
    },
}

/// A [`Directive`] as the loader signed it. The world's name is signed but does not travel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SignedDirective {
    body: ByteBuf,
    signature: Signature,
}

impl SignedDirective {
    pub fn new(loader: &SigningKey, world: &str, directive: &Directive) -> Self {
        let body = codec::encode(directive);
        Self { signature: loader.sign(&statement(world, &body)), body: body.into() }
    }

    /// What it says, if that is well formed and within the limits. The signature is not checked.
    pub(crate) fn read(&self) -> Option<Directive> {
        let directive = codec::decode(&self.body)?;
        let (fits, room) = match &directive {
            Directive::Order(order) => (order.ids().len() <= MAX_BANNED_IDS, 6 * MAX_BANNED_IDS),
            Directive::Announcement { json, .. } => (json.len() <= MAX_ANNOUNCEMENT, MAX_ANNOUNCEMENT),
        };
        (fits && self.body.len() <= room + BODY_OVERHEAD).then_some(directive)
    }

    pub(crate) fn is_signed_by(&self, loader: &PublicKey, world: &str) -> bool {
        let statement = statement(world, &self.body);
        VerifyingKey::from_bytes(loader).is_ok_and(|key| key.verify_strict(&statement, &self.signature).is_ok())
    }
}

/// A world's name holds no zero byte.
fn statement(world: &str, body: &[u8]) -> Vec<u8> {
    [DOMAIN, world.as_bytes(), &[0], body].concat()
}

/// The content of [`LinkExtension::Moderation`](super::LinkExtension::Moderation).
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ModerationFrame {
    Order(SignedDirective),
    /// The sender has lost the loader, and wants the orders that were issued from this time on.
    CatchUp(Time),
}
