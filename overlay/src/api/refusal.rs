//! Why a peer drops what it is sent, and how often it has.

use serde::{Deserialize, Serialize};

/// Declares each cause once, as a variant of [`Refusal`] and as a counter of [`Refusals`].
macro_rules! causes {
    ($($(#[$doc:meta])* $variant:ident, $counter:ident;)*) => {
        /// Why a peer dropped a packet, a signal or a message.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Refusal {
            $($(#[$doc])* $variant,)*
        }

        /// How often a peer has dropped something, by cause.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        #[non_exhaustive]
        pub struct Refusals {
            $($(#[$doc])* pub $counter: u64,)*
        }

        impl Refusals {
            /// All causes together.
            pub fn total(&self) -> u64 {
                0 $(+ self.$counter)*
            }

            #[inline(never)]
            pub(crate) fn count(&mut self, cause: Refusal) {
                tracing::debug!(?cause, "refused");
                match cause {
                    $(Refusal::$variant => self.$counter += 1,)*
                }
            }
        }
    };
}

causes! {
    /// A link brought more packets or control frames than the limit, and was closed.
    PacketFlood, packet_flood;
    /// A packet or a frame in it was too large or could not be decoded.
    MalformedPacket, malformed_packet;
    /// An avatar's position, AOI or pose did not fit the world.
    InvalidCard, invalid_card;
    /// A frame was of a kind that the world's method does not use.
    UnexpectedFrame, unexpected_frame;
    /// More signals came than the peer checks in a second.
    SignalFlood, signal_flood;
    /// A signal was malformed, or not sealed by its sender with a valid ticket.
    ForgedSignal, forged_signal;
    /// A signal was too old, or dated in the future.
    ExpiredSignal, expired_signal;
    /// The peer's own driver handed over too large a signal, or too many for one link.
    OversizedSignal, oversized_signal;
    /// An envelope had no recipient, or too long a route.
    InvalidRoute, invalid_route;
    /// An envelope was dropped because too much waited on its next link.
    RelayBacklog, relay_backlog;
    /// A message of the discovery method was malformed or past a limit.
    InvalidDiscovery, invalid_discovery;
    /// A part of a state or message could not be decoded.
    MalformedParcel, malformed_parcel;
    /// A relayed part was not sealed by its sender with a valid ticket.
    ForgedParcel, forged_parcel;
    /// A part had come before, or was too old to tell.
    ReplayedParcel, replayed_parcel;
    /// A part was past a limit on states, messages or senders.
    MailLimit, mail_limit;
    /// An order was not signed by the world's loader, or had expired.
    InvalidOrder, invalid_order;
    /// A signal or a message came from a peer that was kicked or banned.
    BannedPeer, banned_peer;
    /// An object was malformed, or not signed by its owner.
    ForgedObject, forged_object;
    /// An object or a request for one was past a limit.
    ObjectLimit, object_limit;
}

impl Refusals {
    pub(super) fn is_empty(&self) -> bool {
        self.total() == 0
    }

    /// Counts the refusal in `result`, if there is one.
    pub(crate) fn check<T>(&mut self, result: Result<T, Refusal>) -> Option<T> {
        result.map_err(|cause| self.count(cause)).ok()
    }
}
