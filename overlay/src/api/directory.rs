//! What a world's directory tells of its members.

use std::sync::Arc;

use thiserror::Error;

use crate::{PeerId, Position};

/// Names a request to the directory until its [`Event::Found`](crate::Event::Found).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LookupId(pub u64);

/// A peer that is connected to the loader, anywhere in the world.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// Its id.
    pub id: PeerId,
    /// The subject of the token that admitted it.
    pub subject: Option<Arc<str>>,
    /// Where it says that it is. Only `find` gives one, and only in a world with a monitor.
    pub position: Option<Position>,
}

/// Why the directory gave no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum DirectoryError {
    /// The world has none. Its operator can set `directory = true`.
    #[error("this world has no directory; its operator can set directory = true")]
    NoDirectory,
    /// The peer is not connected to the loader, or got no answer. Try again later.
    #[error("the loader did not answer")]
    LoaderUnreachable,
    /// The peer has asked too much lately. Try again in a few seconds.
    #[error("too many requests to the directory; try again in a few seconds")]
    RateLimited,
    /// The peer has left the world. Join again.
    #[error("this peer has left the world")]
    Closed,
}
