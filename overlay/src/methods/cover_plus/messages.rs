//! What `cover-plus` peers say to each other.

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use crate::{
    PeerId,
    geometry::Region,
    wire::{Lead, Route},
};

/// For the other end of a link.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Message {
    Beacon(Beacon),
    /// The link is a standing one from now on, or no longer.
    Stand(bool),
    /// Whom the sender knows, so that the receiver can offer the rest.
    Digest(Digest),
    /// Roughly where the sender reports, if it does.
    District(Option<Region>),
}

/// The root of the quad-tree, and how far away it is. The highest term wins, then the highest id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Beacon {
    pub(super) term: u64,
    pub(super) root: PeerId,
    pub(super) hops: u8,
}

/// For any peer, along a route. The routes in a letter start at the peer that wrote it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Letter {
    /// A random walk. The peer where it ends opens a standing link to the writer.
    Walk {
        steps: u8,
    },
    /// Avatars in range of the receiver. If it is mutual, they are told of the receiver too.
    Meet {
        leads: Vec<Lead>,
        mutual: bool,
    },
    /// A newcomer nearby, to be told of the receiver's contacts in its range.
    Seek(Lead),
    /// From an avatar to its supernode, which spreads it to every region that it reaches into.
    Report(Report),
    /// From a newcomer that has no supernode yet, towards a peer that has one nearby.
    Astray(Report),
    /// The writer no longer reports.
    Withdraw,
    /// For the supernodes of the regions that overlap `scope`.
    Errand {
        scope: Region,
        leg: Leg,
        errand: Errand,
    },
    /// The writer serves this leaf, and the receiver's reports belong there if it is `primary`.
    Serving {
        region: Region,
        primary: bool,
    },
    Appoint(Box<Appointment>),
    /// From the parent: the receiver's lease on this region goes on.
    Confirm(Region),
    /// From the parent: it has ended.
    Revoke(Region),
    /// To the parent: the writer does not serve this region, so errands for it would be lost until the lease runs out.
    Vacate(Region),
}

/// Where an errand is on its way.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Leg {
    /// To a supernode that the writer knows of, and on from child to parent.
    Across,
    /// Link by link towards the root, as no better way is known.
    ToRoot,
    /// From parent to child.
    Down,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Errand {
    Report(Report),
    Claim(Claim),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) avatar: Lead,
    /// Whom it knows already. Without this it is only registered, and meets nobody.
    pub(super) known: Option<Digest>,
    pub(super) reach: Reach,
    /// The avatar wants a [`Letter::Serving`] from its supernode.
    pub(super) ack: bool,
    /// The supernode that spreads the report wants one from each that it reaches.
    pub(super) confirm: bool,
}

/// Which regions a report is for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Reach {
    /// Only the avatar's own, as it is covered or has no short route yet. Those whom it meets there hear of it from itself.
    Point,
    /// All within its watch radius.
    Watch,
    /// It has just joined or jumped and met nobody, so any avatars around it are covered ones. The report reaches a
    /// cell's diagonal further, to the reporter of every cell that it can see into.
    Beyond,
}

/// A supernode renews its lease with its parent.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Claim {
    pub(super) region: Region,
    /// Rises with each hand-over.
    pub(super) epoch: u32,
    /// How many avatars report to it, if it is a leaf.
    pub(super) load: Option<u16>,
}

/// Hands a region over.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Appointment {
    pub(super) region: Region,
    pub(super) epoch: u32,
    pub(super) parent: Option<Route>,
    /// If it is split: who serves each part.
    pub(super) children: Option<[Option<Tenant>; 4]>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Tenant {
    pub(super) route: Route,
    pub(super) epoch: u32,
    /// What is left of its lease, which a hand-over does not renew: it may have crashed.
    pub(super) lease_ms: u16,
}
