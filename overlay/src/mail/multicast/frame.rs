//! The frames of multicasts on a link.

use ed25519_dalek::Signature;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::audience::Audience;
use crate::{Delivery, PeerId, Time, identity::Ticket, presence::TreeNotice, wire};

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::mail) enum Frame {
    Copy(Box<MessageCopy>),
    /// About this avatar's tree.
    Tree(PeerId, TreeNotice),
}

/// A multicast on one link.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::mail) struct MessageCopy {
    /// On the loader's clock. With the sender, it names the message.
    pub(in crate::mail) stamp: Time,
    pub(in crate::mail) is_reliable: bool,
    pub(in crate::mail) data: ByteBuf,
    /// Only from the sender itself: the reader is among the receivers, wherever it is by now.
    pub(in crate::mail) is_for_reader: bool,
    /// Left out between the sender and a receiver that passes it on to nobody.
    pub(in crate::mail) proof: Option<Proof>,
    /// The sender's. Left out on a link that has carried it lately.
    pub(in crate::mail) ticket: Option<Ticket>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::mail) struct Proof {
    pub(in crate::mail) sender: PeerId,
    pub(in crate::mail) audience: Audience,
    pub(in crate::mail) signature: Signature,
}

impl MessageCopy {
    pub(super) fn delivery(&self) -> Delivery {
        if self.is_reliable { Delivery::Reliable } else { Delivery::Unreliable }
    }

    /// What the sender signs.
    pub(in crate::mail) fn signed_bytes(&self, audience: &Audience) -> Vec<u8> {
        let mut bytes = wire::encode(audience);
        bytes.extend_from_slice(&self.stamp.as_micros().to_le_bytes());
        bytes.push(self.is_reliable.into());
        bytes.extend_from_slice(&self.data);
        bytes
    }
}
