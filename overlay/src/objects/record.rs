//! What peers send each other about objects.

use std::sync::Arc;

use ed25519_dalek::Signature;
use serde::{Deserialize, Serialize};

use super::inventory::ItemKey;
use crate::{
    PeerId, Time, World,
    identity::{Attestation, Identity, PublicPurpose, SealError, Ticket},
    wire::{
        self,
        loader::MAX_SUBJECT,
        store::{Content, Spot},
    },
};

/// The follower and those whom it relays to. Empty for too many to list, who are sent everything.
pub(super) type Audience = Vec<PeerId>;
pub(super) const MAX_AUDIENCE: usize = 12;

/// The frames in a `LinkExtension::Objects`. Each but the last two is about the inventory of the keeper that it names.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum ObjectFrame {
    /// Asks for what the inventory has near the audience, and for its changes.
    Follow {
        keeper: PeerId,
        audience: Audience,
    },
    SetAudience {
        keeper: PeerId,
        audience: Audience,
    },
    Unfollow(PeerId),
    /// The sender has no such inventory to give.
    Unavailable(PeerId),
    /// In place of any earlier record of that object. Without a ticket, the last one holds.
    Record {
        keeper: PeerId,
        ticket: Option<Box<Ticket>>,
        record: Box<Record>,
        signature: Signature,
    },
    Motion {
        keeper: PeerId,
        serial: u32,
        motion: Motion,
    },
    /// This record is in the inventory no more.
    Forget {
        keeper: PeerId,
        serial: u32,
    },
    /// Answers a `Follow`.
    Accepted(PeerId),
    /// On its way up the owner's feed.
    Claim {
        hops: u8,
        claim: Box<SignedClaim>,
    },
    /// Likewise: a greater version of an object that `loser` owns.
    Rival {
        hops: u8,
        loser: PeerId,
        signed: Box<SignedRecord>,
    },
}

/// What a keeper says of one object: that it owns it, has passed it on or let it go, or that it was removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    /// Rises with each record that the keeper signs.
    pub(super) serial: u32,
    pub(super) content: Content,
    /// Rises by one with each change of owner.
    pub(super) epoch: u64,
    pub(super) owner: Option<PeerId>,
    pub(super) locked: bool,
    /// On the loader's clock. The removal covers every creation of the id until then.
    pub(super) removed_at: Option<Time>,
    /// Where only creators may change objects: the creator's signature over the content, or over the removal.
    pub(super) endorsement: Option<Box<Attestation>>,
}

/// A move since a record. Like an avatar's card it is not signed, and the next record confirms it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Motion {
    /// Of the record's last run.
    pub(super) edits: u32,
    pub(super) at: Spot,
    pub(super) pose: Vec<u8>,
}

/// Asks an owner for an object. It names the epoch that it would end, so it cannot be used twice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    pub(super) owner: PeerId,
    pub(super) id: Arc<str>,
    pub(super) epoch: u64,
    /// On the loader's clock.
    pub(super) made_at: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SignedRecord {
    pub(super) record: Record,
    pub(super) attestation: Attestation,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SignedClaim {
    pub(super) claim: Claim,
    pub(super) attestation: Attestation,
}

/// The variant is a domain separator.
#[derive(Serialize)]
pub(super) enum Statement<'a> {
    Record(&'a Record),
    Claim(&'a Claim),
}

impl Statement<'_> {
    pub(super) fn attest(&self, identity: &Identity) -> Option<Attestation> {
        identity.attest(PublicPurpose::Object, &wire::encode(self))
    }

    pub(super) fn check(&self, identity: &mut Identity, clock: Time, by: &Attestation) -> Result<(), SealError> {
        identity.check_attestation(PublicPurpose::Object, clock, &wire::encode(self), by)
    }
}

impl SignedRecord {
    /// Every record from the network must pass this before it is kept or passed on.
    pub(super) fn fits(&self, world: &World, keeper: PeerId) -> bool {
        let mut signers = [Some(&self.attestation), self.record.endorsement.as_deref()].into_iter().flatten();
        self.record.content.fits(world) && self.attestation.author() == keeper && signers.all(has_short_subject)
    }
}

pub(super) fn has_short_subject(by: &Attestation) -> bool {
    by.ticket().subject.as_ref().is_none_or(|subject| subject.len() <= MAX_SUBJECT)
}

impl Record {
    pub(super) fn key(&self) -> ItemKey {
        (self.content.id.clone(), self.removed_at.is_some())
    }

    /// Signs the content or the removal, as its creator.
    pub(super) fn endorse(&mut self, identity: &Identity) {
        self.endorsement = identity.attest(PublicPurpose::ObjectContent, &self.endorsed_bytes()).map(Box::new);
    }

    /// The creator may have left long ago, so its ticket may have expired.
    pub(super) fn is_endorsed(&self, identity: &mut Identity) -> bool {
        self.endorsement.as_ref().is_some_and(|by| {
            name_of(by) == self.content.creator
                && identity
                    .check_attestation(PublicPurpose::ObjectContent, Time::ZERO, &self.endorsed_bytes(), by)
                    .is_ok()
        })
    }

    /// Heirs bring the revision and the runs up to date, so those are left out.
    fn endorsed_bytes(&self) -> Vec<u8> {
        let mut bytes = wire::encode(&Content { revision: Time::ZERO, runs: Vec::new(), ..self.content.clone() });
        wire::append(&mut bytes, &self.removed_at);
        bytes
    }
}

/// What a signer is called as a creator.
pub(super) fn name_of(by: &Attestation) -> Arc<str> {
    creator_name(by.ticket().subject.as_deref(), by.author())
}

pub(super) fn creator_name(subject: Option<&str>, id: PeerId) -> Arc<str> {
    subject.map_or_else(|| id.to_string().into(), Arc::from)
}
