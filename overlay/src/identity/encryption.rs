//! The keys that two peers share: X25519, then ChaCha20-Poly1305 with one key for each direction.

use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit};
use sha2::{Digest, Sha256};
use x25519_dalek::StaticSecret;

use super::Identity;
use crate::PeerId;

const TAG_SIZE: usize = 16;

/// The public half of a peer's X25519 key. Only a seal says whose it is.
pub(crate) type ExchangeKey = [u8; 32];
/// Its sender must never use one twice.
pub(crate) type Nonce = [u8; 12];

pub(super) struct ExchangeSecret {
    secret: StaticSecret,
    public: ExchangeKey,
}

impl ExchangeSecret {
    pub(super) fn new(seed: [u8; 32]) -> Self {
        let secret: [u8; 32] = Sha256::new_with_prefix("nearmesh exchange").chain_update(seed).finalize().into();
        let secret = StaticSecret::from(secret);
        Self { public: x25519_dalek::PublicKey::from(&secret).to_bytes(), secret }
    }
}

/// What this peer shares with one other.
pub(crate) struct PairKeys {
    sending: [u8; 32],
    receiving: [u8; 32],
}

impl Identity {
    pub(crate) fn exchange_key(&self) -> ExchangeKey {
        self.exchange.public
    }

    /// `None` for a key that would make the secret known to all.
    pub(crate) fn pair_keys(&self, peer: PeerId, theirs: ExchangeKey) -> Option<PairKeys> {
        let shared = self.exchange.secret.diffie_hellman(&theirs.into());
        // The ids are in it, so a peer that names another's key as its own shares nothing with anyone.
        let key = |from: PeerId, to: PeerId| {
            let parts = [b"nearmesh mail", &shared.as_bytes()[..], &from.to_bytes(), &to.to_bytes()];
            Sha256::digest(parts.concat()).into()
        };
        shared.was_contributory().then(|| PairKeys { sending: key(self.id, peer), receiving: key(peer, self.id) })
    }
}

impl PairKeys {
    pub(crate) fn encrypt(&self, nonce: Nonce, mut bytes: Vec<u8>) -> Vec<u8> {
        let cipher = ChaCha20Poly1305::new(&self.sending.into());
        if let Ok(tag) = cipher.encrypt_inout_detached(&nonce.into(), &[], bytes.as_mut_slice().into()) {
            bytes.extend_from_slice(&tag);
            return bytes;
        }
        unreachable!("a parcel is far below the cipher's limit")
    }

    /// `None` unless the other peer encrypted exactly this for this one.
    pub(crate) fn decrypt(&self, nonce: Nonce, bytes: &[u8]) -> Option<Vec<u8>> {
        let (text, tag) = bytes.split_last_chunk::<TAG_SIZE>()?;
        let (cipher, mut text) = (ChaCha20Poly1305::new(&self.receiving.into()), text.to_vec());
        cipher.decrypt_inout_detached(&nonce.into(), &[], text.as_mut_slice().into(), &(*tag).into()).ok()?;
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_other_end_reads_what_is_encrypted() {
        let [ada, bob, eve] = [1, 2, 3].map(|seed| Identity::new([seed; 32]));
        let keys = |own: &Identity, other: &Identity| own.pair_keys(other.id(), other.exchange_key()).unwrap();
        let bytes = keys(&ada, &bob).encrypt([1; 12], b"hello".to_vec());
        assert_eq!(keys(&bob, &ada).decrypt([1; 12], &bytes).unwrap(), b"hello");
        assert_eq!(keys(&bob, &ada).decrypt([2; 12], &bytes), None, "under another nonce");
        assert_eq!(keys(&ada, &bob).decrypt([1; 12], &bytes), None, "sent back");
        assert_eq!(keys(&eve, &ada).decrypt([1; 12], &bytes), None, "by a third");
        assert_eq!(bob.pair_keys(eve.id(), ada.exchange_key()).unwrap().decrypt([1; 12], &bytes), None, "as a third's");
        assert!(ada.pair_keys(bob.id(), [0; 32]).is_none());
    }
}
