//! Who may enter a world: anyone, or the bearers of a JWT that the application issued.

use jsonwebtoken::{DecodingKey, Validation, errors::ErrorKind};
use nearmesh_overlay::{IceServer, PeerId, Time, rendezvous::Host};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use thiserror::Error;

use crate::Ice;

/// The shortest shared secret, in bytes, as RFC 7518 asks of HS256.
pub const MIN_JWT_SECRET: usize = 32;
/// How far the issuer's clock may be from the loader's, in seconds.
const LEEWAY: u64 = 5;

/// Why a key cannot check tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
pub enum KeyError {
    /// Anyone who has seen a token could guess so short a secret.
    #[error("must be at least {MIN_JWT_SECRET} characters long; `openssl rand -hex 32` makes one")]
    ShortSecret,
    /// The file holds something else, such as the private key.
    #[error("must name a PEM file with an RSA, ECDSA or Ed25519 public key")]
    NotAPublicKey,
}

/// Checks the tokens of one world.
#[derive(Clone)]
pub struct Admission {
    key: DecodingKey,
    validation: Validation,
    digest: Sha256,
}

#[derive(Deserialize)]
struct Claims {
    sub: Option<String>,
}

impl Admission {
    /// Admits tokens signed with HS256, HS384 or HS512. One that has an `aud` must name `world` in it.
    pub fn with_secret(world: &str, secret: &str) -> Result<Self, KeyError> {
        let key = DecodingKey::from_secret(secret.as_bytes()).ok().filter(|_| secret.len() >= MIN_JWT_SECRET);
        Ok(Self::new(world, key.ok_or(KeyError::ShortSecret)?, secret))
    }

    /// The same for tokens signed with the private half of this key.
    pub fn with_public_key(world: &str, pem: &str) -> Result<Self, KeyError> {
        let readers = [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem];
        let key = readers.iter().find_map(|read| read(pem.as_bytes()).ok()).filter(|_| !pem.contains("PRIVATE KEY"));
        Ok(Self::new(world, key.ok_or(KeyError::NotAPublicKey)?, pem))
    }

    /// Requires this `aud`, in place of the world's name.
    pub fn require_audience(&mut self, audience: &str) {
        self.validation.set_audience(&[audience]);
        self.require("aud", audience);
    }

    /// Requires this `iss`.
    pub fn require_issuer(&mut self, issuer: &str) {
        self.validation.set_issuer(&[issuer]);
        self.require("iss", issuer);
    }

    fn new(world: &str, key: DecodingKey, key_text: &str) -> Self {
        let mut validation = Validation::new_for_family(key.family());
        validation.set_audience(&[world]);
        (validation.leeway, validation.validate_nbf) = (LEEWAY, true);
        Self { key, validation, digest: Sha256::new_with_prefix(key_text) }
    }

    fn require(&mut self, claim: &str, value: &str) {
        self.validation.required_spec_claims.insert(claim.into());
        self.digest.update(format!("\0{claim}={value}"));
    }

    fn check(&self, token: &str) -> Result<Option<String>, String> {
        let error = match jsonwebtoken::decode::<Claims>(token.trim(), &self.key, &self.validation) {
            Ok(token) => return Ok(token.claims.sub),
            Err(error) => error,
        };
        Err(match error.kind() {
            ErrorKind::ExpiredSignature => "the token has expired".into(),
            ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
            ErrorKind::InvalidSignature => "the token's signature is wrong".into(),
            ErrorKind::InvalidAlgorithm => "the token's algorithm does not fit this world's key".into(),
            ErrorKind::InvalidAudience => "the token is for another audience".into(),
            ErrorKind::InvalidIssuer => "the token is from another issuer".into(),
            ErrorKind::MissingRequiredClaim(claim) => format!("the token lacks the claim `{claim}`"),
            ErrorKind::InvalidClaimFormat(claim) => format!("the token's claim `{claim}` has the wrong type"),
            _ => "the token is not a signed JWT whose subject, if it has one, is a string".into(),
        })
    }
}

/// What the operator has decided for one world.
#[derive(Clone, Default)]
pub struct Policy {
    /// Without one, anyone may enter.
    pub admission: Option<Admission>,
    /// The servers that those who enter are told of.
    pub ice: Ice,
}

impl Policy {
    /// The key that signs the world's tickets. A ticket lets its holder back in without a token, so the key changes
    /// with the rules of admission: whoever entered under the old ones has to meet the new.
    pub fn ticket_key(&self, loader_key: [u8; 32]) -> [u8; 32] {
        let rules = self.admission.as_ref().map(|admission| admission.digest.clone()).unwrap_or_default();
        Sha256::new_with_prefix(loader_key).chain_update(rules.finalize()).finalize().into()
    }
}

impl Host for Policy {
    fn admit(&self, token: Option<&str>) -> Result<Option<String>, String> {
        match &self.admission {
            Some(admission) => admission.check(token.ok_or("this world needs a token")?),
            None => Ok(None),
        }
    }

    fn ice_servers(&self, peer: PeerId, now: Time) -> Vec<IceServer> {
        self.ice.servers(peer, now)
    }
}
