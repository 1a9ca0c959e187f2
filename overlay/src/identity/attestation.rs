//! Signatures over what is meant for many: each reader checks the same bytes, however they came.

use ed25519_dalek::Signature;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::{Identity, SealError, Statement, Ticket, id_of};
use crate::{PeerId, Time};

/// What an attestation may be used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) enum PublicPurpose {
    Multicast,
    Object,
    ObjectContent,
}

/// Proof that a member of the world wrote some bytes. It names no reader and no time, so the bytes must rule out replays.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attestation {
    ticket: Ticket,
    signature: Signature,
}

impl Attestation {
    /// Who claims to have made it.
    pub(crate) fn author(&self) -> PeerId {
        id_of(&self.ticket.key)
    }

    pub(crate) fn ticket(&self) -> &Ticket {
        &self.ticket
    }

    /// So that a link can carry the ticket once for many signatures.
    pub(crate) fn signature(&self) -> Signature {
        self.signature
    }

    pub(crate) fn from_parts(ticket: Ticket, signature: Signature) -> Self {
        Self { ticket, signature }
    }
}

impl Identity {
    /// `None` before the first ticket.
    pub(crate) fn attest(&self, purpose: PublicPurpose, body: &[u8]) -> Option<Attestation> {
        let statement = Statement::Public { purpose, world: &self.world, body: Bytes::new(body) };
        Some(Attestation { ticket: self.ticket.clone()?, signature: statement.sign(&self.key) })
    }

    /// Checks that a member whose ticket is valid at `clock` attested `body`.
    pub(crate) fn check_attestation(
        &mut self,
        purpose: PublicPurpose,
        clock: Time,
        body: &[u8],
        attestation: &Attestation,
    ) -> Result<(), SealError> {
        self.check_ticket(attestation.author(), clock, &attestation.ticket)?;
        let statement = Statement::Public { purpose, world: &self.world, body: Bytes::new(body) };
        if statement.is_signed(&attestation.ticket.key, &attestation.signature) {
            Ok(())
        } else {
            Err(SealError::Forged)
        }
    }
}
