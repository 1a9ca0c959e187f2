//! Whom an application does not want to hear from.

use thiserror::Error;

use crate::{PeerId, limits::MAX_BLOCKED};

/// One avatar, or every avatar of one user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BlockTarget {
    /// One avatar. Its user has another id after joining again.
    Id(PeerId),
    /// Everyone whose token has this subject.
    Subject(String),
}

impl From<PeerId> for BlockTarget {
    fn from(id: PeerId) -> Self {
        Self::Id(id)
    }
}

impl From<&str> for BlockTarget {
    fn from(subject: &str) -> Self {
        Self::Subject(subject.into())
    }
}

/// The list of those who are blocked is full. Unblock some.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
#[error("at most {MAX_BLOCKED} ids and subjects can be blocked")]
pub struct BlockError;
