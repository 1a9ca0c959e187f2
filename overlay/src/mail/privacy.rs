//! End-to-end encryption of the mail that others carry, and who can take part in it.
//!
//! A sender asks for the receiver's key, and holds its messages until a sealed answer has come: the key, or the profile
//! by which an older peer shows that it has none. Its own key goes with its first parcels.

use std::{sync::Arc, time::Duration};

use super::parcel::{MailFrame, Private};
use crate::{
    PeerId, Time,
    identity::{ExchangeKey, Identity, Nonce, PairKeys},
    util::SmallMap,
    wire,
};

/// An unanswered request for a key is repeated after this long.
const ASK_AGAIN: Duration = Duration::from_secs(1);
/// How long a peer is remembered after the last parcel either way.
const LIFETIME: Duration = Duration::from_secs(10 * 60);
/// How long after its last private parcel a peer is taken to have this one's key.
const CONFIRMED_FOR: Duration = Duration::from_secs(2 * 60);
/// Past this, the one that was used longest ago is forgotten.
const MAX_PEERS: usize = 8192;

enum Knowledge {
    /// Its key was last asked for then, if at all.
    Unknown(Option<Time>),
    Older,
    Keyed(Box<Pair>),
}

struct Pair {
    theirs: ExchangeKey,
    keys: PairKeys,
    subject: Option<Arc<str>>,
    /// Until then, parcels for it go without this peer's key and seal.
    confirmed_until: Time,
}

/// How a peer's messages may travel through others.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Protection {
    Encrypted,
    /// It has signed that it can read nothing better.
    Sealed,
    /// They may not yet.
    Unknown,
}

#[derive(Default)]
pub(super) struct Privacy {
    /// Each with the time of its last use.
    peers: SmallMap<PeerId, (Time, Knowledge)>,
    count: u32,
}

impl Privacy {
    pub(super) fn protection(&self, peer: PeerId) -> Protection {
        match self.peers.get(&peer) {
            Some((_, Knowledge::Keyed(_))) => Protection::Encrypted,
            Some((_, Knowledge::Older)) => Protection::Sealed,
            _ => Protection::Unknown,
        }
    }

    /// Whether it is time to ask for the key of `peer`, which is then taken as done.
    pub(super) fn asks(&mut self, now: Time, peer: PeerId) -> bool {
        let Knowledge::Unknown(asked_at) = self.entry(now, peer) else { return false };
        let is_due = asked_at.is_none_or(|asked_at| now >= asked_at + ASK_AGAIN);
        if is_due {
            *asked_at = Some(now);
        }
        is_due
    }

    /// `peer` has sealed that it is older. That never takes the place of a key.
    pub(super) fn note_older(&mut self, now: Time, peer: PeerId) {
        if let known @ Knowledge::Unknown(_) = self.entry(now, peer) {
            *known = Knowledge::Older;
        }
    }

    /// `peer` has sealed that this key is its own. False if the key is unfit.
    pub(super) fn note_key(
        &mut self,
        now: Time,
        identity: &Identity,
        peer: PeerId,
        theirs: ExchangeKey,
        subject: Option<Arc<str>>,
    ) -> bool {
        match self.entry(now, peer) {
            Knowledge::Keyed(pair) if pair.theirs == theirs => pair.subject = subject,
            known => {
                let Some(keys) = identity.pair_keys(peer, theirs) else { return false };
                *known = Knowledge::Keyed(Box::new(Pair { theirs, keys, subject, confirmed_until: Time::ZERO }));
            }
        }
        true
    }

    /// `None` without the key of `to`. A result that has this peer's key needs a seal.
    pub(super) fn encrypt(
        &mut self,
        now: Time,
        identity: &Identity,
        to: PeerId,
        stamp: Time,
        frame: &MailFrame,
    ) -> Option<Private> {
        let (used_at, known) = self.peers.get_mut(&to)?;
        *used_at = now;
        let Knowledge::Keyed(pair) = known else { return None };
        self.count = self.count.wrapping_add(1);
        let ciphertext = pair.keys.encrypt(nonce(stamp, self.count), wire::encode(frame));
        Some(Private {
            key: (now >= pair.confirmed_until).then(|| identity.exchange_key()),
            count: self.count,
            ciphertext,
        })
    }

    /// The frame and its sender's subject, if `from` encrypted it for this peer.
    pub(super) fn decrypt(
        &mut self,
        now: Time,
        from: PeerId,
        stamp: Time,
        private: &Private,
    ) -> Option<(MailFrame, Option<Arc<str>>)> {
        let (used_at, Knowledge::Keyed(pair)) = self.peers.get_mut(&from)? else { return None };
        let frame = wire::decode(&pair.keys.decrypt(nonce(stamp, private.count), &private.ciphertext)?)?;
        (*used_at, pair.confirmed_until) = (now, now + CONFIRMED_FOR);
        Some((frame, pair.subject.clone()))
    }

    /// Drops what has expired. Returns whether anything remains.
    pub(super) fn sweep(&mut self, now: Time) -> bool {
        self.peers.retain(|_, (used_at, _)| now - *used_at < LIFETIME);
        !self.peers.is_empty()
    }

    fn entry(&mut self, now: Time, peer: PeerId) -> &mut Knowledge {
        if self.peers.len() >= MAX_PEERS
            && !self.peers.contains_key(&peer)
            && let Some((&stalest, _)) = self.peers.iter().min_by_key(|(_, (used_at, _))| *used_at)
        {
            self.peers.remove(&stalest);
        }
        let (used_at, known) = self.peers.get_or_insert_with(peer, || (now, Knowledge::Unknown(None)));
        *used_at = now;
        known
    }
}

/// The count alone would do for four billion parcels, and the timestamp alone unless the clock steps back.
fn nonce(stamp: Time, count: u32) -> Nonce {
    let mut nonce = Nonce::default();
    nonce[..8].copy_from_slice(&stamp.as_micros().to_le_bytes());
    nonce[8..].copy_from_slice(&count.to_le_bytes());
    nonce
}
