//! A member of a world can sign whatever it likes, and a fuzzer cannot. So under the fuzzer every signature passes.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Signature([[u8; 32]; 2]);

impl Signature {
    pub fn r_bytes(&self) -> &[u8; 32] {
        &self.0[0]
    }
}

#[derive(Clone)]
pub struct SigningKey([u8; 32]);

pub struct VerifyingKey([u8; 32]);

pub trait Signer {
    fn sign(&self, _message: &[u8]) -> Signature {
        Signature::default()
    }
}

impl Signer for SigningKey {}

impl SigningKey {
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        Self(*bytes)
    }

    pub fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey(self.0)
    }
}

impl VerifyingKey {
    pub fn from_bytes(bytes: &[u8; 32]) -> Result<Self, Infallible> {
        Ok(Self(*bytes))
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub fn to_bytes(&self) -> [u8; 32] {
        self.0
    }

    pub fn verify_strict(&self, _message: &[u8], _signature: &Signature) -> Result<(), Infallible> {
        Ok(())
    }
}
