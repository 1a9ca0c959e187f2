//! What a peer or a loader can do beyond wire version 2.

use serde::{Deserialize, Serialize};

/// A set of features. Nothing is sent to a reader that has not named the feature that it belongs to.
///
/// A bit keeps its meaning for ever, and a reader ignores the bits that it does not know.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities(u64);

impl Capabilities {
    /// Those of the first release.
    pub const NONE: Self = Self(0);
    /// It skips the extension frames that it does not know.
    pub const EXTENSIONS: Self = Self(1);
    /// A peer sends arrival hints and meets newcomers. A loader names this only for a world that uses hints.
    pub const HINTS: Self = Self(2);
    /// A peer encrypts its messages to one avatar, and reads those of others.
    pub const PRIVATE: Self = Self(4);
    /// A peer takes multicasts and passes them on.
    pub const MULTICAST: Self = Self(8);
    /// A peer enforces the loader's orders and takes announcements.
    pub const MODERATION: Self = Self(16);
    /// A peer shares objects. A loader names this if its rules for them are not the default, and then states those.
    pub const OBJECTS: Self = Self(32);
    /// Only a loader names this, for a world with a directory.
    pub const DIRECTORY: Self = Self(64);
    /// A peer keeps messages on a topic apart from the others. Whoever takes multicasts does.
    pub const TOPICS: Self = Self(128);
    /// A peer reads when a walking avatar was at each position.
    pub const MOVE_TIMES: Self = Self(256);
    /// A peer reads batches of packed cards.
    pub(crate) const PACKED_CARDS: Self = Self(512);
    /// Those of a peer of this release.
    pub const PEER: Self = Self::EXTENSIONS
        .and(Self::HINTS)
        .and(Self::PRIVATE)
        .and(Self::MULTICAST)
        .and(Self::MODERATION)
        .and(Self::OBJECTS)
        .and(Self::TOPICS)
        .and(Self::MOVE_TIMES)
        .and(Self::PACKED_CARDS);

    /// The set with these bits.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// As it travels.
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// The features of both.
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether it has all of `features`.
    pub const fn has(self, features: Self) -> bool {
        self.0 & features.0 == features.0
    }
}
