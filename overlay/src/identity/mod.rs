//! Keys, tickets and seals: how a peer proves who it is without the loader.

mod attestation;
mod claims;
mod encryption;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) use self::attestation::{Attestation, PublicPurpose};
pub use self::claims::{ClaimsCertificate, MAX_CLAIMS};
pub(crate) use self::encryption::{ExchangeKey, Nonce, PairKeys};
use self::{claims::OwnClaims, encryption::ExchangeSecret};
use crate::{PeerId, Time};

/// How long a ticket is valid, and so how long peers can open links with no loader.
pub const TICKET_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// How far a seal's clock may be from the reader's, either way.
pub(crate) const SEAL_WINDOW: Duration = Duration::from_secs(60);
/// Peers that have not yet reached a restarted loader still show tickets under its earlier keys.
const LOADER_KEYS_KEPT: usize = 4;
const VERIFIED_TICKETS_KEPT: usize = 256;

/// An Ed25519 key.
pub type PublicKey = [u8; 32];

/// What a seal may be used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) enum SealPurpose {
    Signal,
    Mail,
}

/// Why a seal or ticket was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SealError {
    /// The ticket is another peer's.
    WrongSender,
    /// No loader key that we know signed the ticket for this world.
    UnknownIssuer,
    Expired,
    /// The seal is too old or too new.
    OutsideWindow,
    /// The sender did not sign this body for this recipient and purpose.
    Forged,
}

/// Everything that is ever signed. The variant is a domain separator: a signature of one kind is invalid as another.
#[derive(Serialize)]
enum Statement<'a> {
    Hello { world: &'a str, challenge: [u8; 16] },
    Ticket { world: &'a str, key: &'a PublicKey, subject: Option<&'a str>, expiry: Time },
    Seal { purpose: SealPurpose, from: PeerId, to: PeerId, clock: Time, body: &'a serde_bytes::Bytes },
    Claims { ticket: &'a Statement<'a>, json: &'a str },
    Public { purpose: PublicPurpose, world: &'a str, body: &'a serde_bytes::Bytes },
}

impl Statement<'_> {
    fn bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, b"nearmesh".to_vec()).expect("a statement is plain data")
    }

    fn sign(&self, key: &SigningKey) -> Signature {
        key.sign(&self.bytes())
    }

    fn is_signed(&self, key: &PublicKey, signature: &Signature) -> bool {
        VerifyingKey::from_bytes(key).is_ok_and(|key| key.verify_strict(&self.bytes(), signature).is_ok())
    }
}

/// The id of the peer that holds `key`.
pub fn id_of(key: &PublicKey) -> PeerId {
    let [a, b, c, d, e, f, ..]: [u8; 32] = Sha256::digest(key).into();
    PeerId::from_bytes([a, b, c, d, e, f])
}

/// Whether `signature` is [`Identity::answer`] to this challenge by the holder of `key`.
pub fn is_answer(key: &PublicKey, world: &str, challenge: [u8; 16], signature: &Signature) -> bool {
    Statement::Hello { world, challenge }.is_signed(key, signature)
}

/// The loader's signed statement that a key belongs in a world. The world's name is signed but does not travel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    /// Its holder's key.
    pub key: PublicKey,
    /// The subject of the token that admitted the holder.
    pub subject: Option<String>,
    /// On the loader's clock.
    pub expiry: Time,
    signature: Signature,
}

impl Ticket {
    /// Signs a ticket that is valid from `clock` for [`TICKET_LIFETIME`].
    pub fn issue(loader: &SigningKey, world: &str, key: PublicKey, subject: Option<String>, clock: Time) -> Self {
        let expiry = clock + TICKET_LIFETIME;
        let signature = Statement::Ticket { world, key: &key, subject: subject.as_deref(), expiry }.sign(loader);
        Self { key, subject, expiry, signature }
    }

    /// Whether the holder of the key `loader` signed it for this world.
    pub fn is_issued_by(&self, loader: &PublicKey, world: &str) -> bool {
        self.statement(world).is_signed(loader, &self.signature)
    }

    fn statement<'a>(&'a self, world: &'a str) -> Statement<'a> {
        Statement::Ticket { world, key: &self.key, subject: self.subject.as_deref(), expiry: self.expiry }
    }
}

/// Proof that a member of the world recently wrote some bytes for one recipient.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seal {
    ticket: Ticket,
    clock: Time,
    signature: Signature,
}

/// A peer's key and ticket, and the loader keys that it trusts.
pub struct Identity {
    key: SigningKey,
    exchange: ExchangeSecret,
    id: PeerId,
    world: String,
    ticket: Option<Ticket>,
    claims: OwnClaims,
    /// Newest first.
    loader_keys: VecDeque<PublicKey>,
    /// Hashes of the tickets whose signatures were already verified, newest first.
    verified_tickets: VecDeque<[u8; 32]>,
}

impl Identity {
    /// Derives a key from `seed`. There is no ticket yet.
    pub fn new(seed: [u8; 32]) -> Self {
        // Hashed, so that other values derived from the seed do not reveal the key.
        let key = SigningKey::from_bytes(&Sha256::new_with_prefix("nearmesh key").chain_update(seed).finalize().into());
        let id = id_of(key.verifying_key().as_bytes());
        Self {
            key,
            exchange: ExchangeSecret::new(seed),
            id,
            world: String::new(),
            ticket: None,
            claims: OwnClaims::default(),
            loader_keys: VecDeque::new(),
            verified_tickets: VecDeque::new(),
        }
    }

    /// Its id, which is a hash of its public key.
    pub fn id(&self) -> PeerId {
        self.id
    }

    /// The subject of the token that admitted this peer.
    pub fn subject(&self) -> Option<&str> {
        self.ticket.as_ref()?.subject.as_deref()
    }

    /// The public half of its key.
    pub fn public_key(&self) -> PublicKey {
        self.key.verifying_key().to_bytes()
    }

    /// Its newest ticket.
    pub fn ticket(&self) -> Option<&Ticket> {
        self.ticket.as_ref()
    }

    /// Proves to the loader that this peer holds its key.
    pub fn answer(&self, world: &str, challenge: [u8; 16]) -> Signature {
        Statement::Hello { world, challenge }.sign(&self.key)
    }

    /// Stores a ticket from the loader, and trusts that loader's key.
    pub(crate) fn accept(&mut self, world: &str, loader_key: PublicKey, ticket: Ticket) {
        world.clone_into(&mut self.world);
        self.ticket = Some(ticket);
        self.loader_keys.retain(|known| *known != loader_key);
        self.loader_keys.push_front(loader_key);
        self.loader_keys.truncate(LOADER_KEYS_KEPT);
    }

    /// Signs `body` for the peer `to`. `None` before the first ticket.
    pub(crate) fn seal(&self, purpose: SealPurpose, to: PeerId, clock: Time, body: &[u8]) -> Option<Seal> {
        let ticket = self.ticket.clone()?;
        let statement = Statement::Seal { purpose, from: self.id, to, clock, body: serde_bytes::Bytes::new(body) };
        Some(Seal { ticket, clock, signature: statement.sign(&self.key) })
    }

    /// Checks that `from` sealed `body` for this peer, and returns its subject.
    ///
    /// A replay passes within [`SEAL_WINDOW`], as retransmissions must, so the caller has to handle duplicates.
    pub(crate) fn verify(
        &mut self,
        purpose: SealPurpose,
        from: PeerId,
        clock: Time,
        body: &[u8],
        seal: &Seal,
    ) -> Result<Option<Arc<str>>, SealError> {
        if (clock - seal.clock).max(seal.clock - clock) > SEAL_WINDOW {
            return Err(SealError::OutsideWindow);
        }
        self.check_ticket(from, clock, &seal.ticket)?;
        let statement =
            Statement::Seal { purpose, from, to: self.id, clock: seal.clock, body: serde_bytes::Bytes::new(body) };
        if !statement.is_signed(&seal.ticket.key, &seal.signature) {
            return Err(SealError::Forged);
        }
        Ok(seal.ticket.subject.as_deref().map(Arc::from))
    }

    fn check_ticket(&mut self, holder: PeerId, clock: Time, ticket: &Ticket) -> Result<(), SealError> {
        if id_of(&ticket.key) != holder {
            return Err(SealError::WrongSender);
        }
        if ticket.expiry <= clock {
            return Err(SealError::Expired);
        }
        let digest = Sha256::digest(ticket.statement(&self.world).bytes()).into();
        if !self.verified_tickets.contains(&digest) {
            if !self.loader_keys.iter().any(|loader| ticket.is_issued_by(loader, &self.world)) {
                return Err(SealError::UnknownIssuer);
            }
            self.verified_tickets.truncate(VERIFIED_TICKETS_KEPT - 1);
            self.verified_tickets.push_front(digest);
        }
        Ok(())
    }
}

#[cfg(test)]
impl Identity {
    /// A member of the world `main`, with a ticket issued at time zero by the one loader that tests share.
    pub(crate) fn admitted(seed: u8, subject: Option<&str>) -> Self {
        let (mut identity, loader) = (Self::new([seed; 32]), SigningKey::from_bytes(&[0; 32]));
        let ticket = Ticket::issue(&loader, "main", identity.public_key(), subject.map(Into::into), Time::ZERO);
        identity.accept("main", loader.verifying_key().to_bytes(), ticket);
        identity
    }
}

#[cfg(test)]
mod tests;
