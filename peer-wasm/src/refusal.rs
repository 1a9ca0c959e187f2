//! The kinds of refusal that a program can act on.

use nearmesh_overlay::rendezvous::{BANNED, KICKED};

use crate::JoinError;

/// Why a loader said no.
///
/// ```
/// use nearmesh::{JoinError, JoinRefusal};
///
/// let error = JoinError::Refused("the token has expired".into());
/// assert_eq!(JoinRefusal::of(&error), Some(JoinRefusal::ExpiredToken));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinRefusal {
    /// The loader has no world of that name.
    NoSuchWorld,
    /// The world holds as many peers as it may. Try again later.
    Full,
    /// The token is missing, malformed, forged or meant for something else.
    BadToken,
    /// The token's time is over. Get a new one.
    ExpiredToken,
    /// This build of the peer does not fit the loader or its world. Use the loader's release.
    Version,
    /// The operator has banned the token's subject. A peer that was in the world closes.
    Banned,
    /// The operator has kicked this peer, which closes. Its user may join again.
    Kicked,
}

/// Loaders of every release give their reason as text alone, so these beginnings are part of the wire.
const REASONS: [(&str, JoinRefusal); 9] = [
    (BANNED, JoinRefusal::Banned),
    (KICKED, JoinRefusal::Kicked),
    ("there is no world", JoinRefusal::NoSuchWorld),
    ("the world is full", JoinRefusal::Full),
    ("the token has expired", JoinRefusal::ExpiredToken),
    ("the token", JoinRefusal::BadToken),
    ("this world needs a token", JoinRefusal::BadToken),
    ("this peer speaks wire version", JoinRefusal::Version),
    ("its answer is not that of a nearmesh loader of this version", JoinRefusal::Version),
];

impl JoinRefusal {
    /// The kind of `error`. `None` if it is no refusal, or one that only its text explains.
    pub fn of(error: &JoinError) -> Option<Self> {
        match error {
            JoinError::Refused(reason) => REASONS.iter().find(|(start, _)| reason.starts_with(start)).map(|row| row.1),
            JoinError::UnsupportedMethod(_) => Some(Self::Version),
            _ => None,
        }
    }

    /// Its name, as JavaScript's `error.detail` gives it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NoSuchWorld => "no-such-world",
            Self::Full => "full",
            Self::BadToken => "bad-token",
            Self::ExpiredToken => "expired-token",
            Self::Version => "version",
            Self::Banned => "banned",
            Self::Kicked => "kicked",
        }
    }
}
