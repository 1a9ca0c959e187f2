//! Questions to a world's directory, and the answers.
//!
//! The loader keeps no record of a question. For a `Find` it names the members at once, and each then says where it is.
// These types are public for the lobby's sake, and their fields say what they are.
#![allow(missing_docs)]

use serde::{Deserialize, Serialize};

use crate::PeerId;

/// The most peers of one subject that a `Find` gives.
pub const MAX_FOUND: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ToDirectory {
    Online {
        request: u64,
        after: Option<PeerId>,
        limit: u32,
    },
    Find {
        request: u64,
        subject: String,
    },
    /// Answers [`FromDirectory::Locate`].
    Here {
        asker: PeerId,
        request: u64,
        position: [f64; 3],
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum FromDirectory {
    /// In order of id. If the list `is_cut` to fit a frame, the asker goes on from its end.
    Members {
        request: u64,
        members: Vec<Listing>,
        is_cut: bool,
    },
    RateLimited {
        request: u64,
    },
    /// Someone has looked this peer up.
    Locate {
        asker: PeerId,
        request: u64,
    },
    Located {
        request: u64,
        id: PeerId,
        position: [f64; 3],
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub id: PeerId,
    pub subject: Option<String>,
    /// The last that the loader knows.
    pub position: Option<[f64; 3]>,
    /// It has been asked where it is, so a [`FromDirectory::Located`] should follow.
    pub is_asked: bool,
}
