//! What `cover-plus` peers say to each other.

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use crate::{
    PeerId, World,
    geometry::Region,
    wire::{MAX_ROUTE, Referral, Route},
};

/// The most avatars in one introduction.
const MAX_REFERRALS: usize = 16;
/// The largest digest in a report, in bytes.
pub(super) const REPORT_DIGEST_BYTES: usize = 256;

/// For the other end of a link.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum LinkMessage {
    Beacon(Beacon),
    /// The link is a standing one from now on, or no longer.
    Standing(bool),
    /// Whom the sender knows, so that the receiver can introduce the rest.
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

/// For any peer, along a route. The routes in one start at its sender.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum RoutedMessage {
    /// A random walk. The peer where it ends opens a standing link to the sender.
    Walk {
        steps: u8,
    },
    /// Avatars in range of the receiver. If it is mutual, they are told of the receiver too.
    Introduce {
        referrals: Vec<Referral>,
        mutual: bool,
    },
    /// A newcomer nearby, to be told of the receiver's contacts in its range.
    Newcomer(Referral),
    /// From an avatar to its supernode, which spreads it to every region that it reaches into.
    Report(PositionReport),
    /// From a newcomer that has no supernode yet, towards a peer that has one nearby.
    FindSupernode(PositionReport),
    /// The sender no longer reports.
    Withdraw,
    /// For the supernodes of the regions that overlap `scope`.
    Tree {
        scope: Region,
        direction: Direction,
        request: TreeRequest,
    },
    /// The sender serves this region, and the receiver's reports belong there if it is `primary`.
    Serving {
        region: Region,
        primary: bool,
    },
    Appoint(Box<Appointment>),
    /// From the parent: the receiver's lease on this region is renewed.
    Confirm(Region),
    /// From the parent: it has ended.
    Revoke(Region),
    /// To the parent: the sender does not serve this region. Requests for it would be lost until the lease expires.
    Vacate(Region),
}

/// Which way a request travels through the tree.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Direction {
    /// To a supernode that the sender knows of, and on from child to parent.
    Across,
    /// Link by link towards the root, as no better way is known.
    ToRoot,
    /// From parent to child.
    Down,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum TreeRequest {
    Report(PositionReport),
    Claim(LeaseClaim),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct PositionReport {
    pub(super) avatar: Referral,
    /// Whom it knows already. Without this it is only registered, and is introduced to nobody.
    pub(super) known: Option<Digest>,
    pub(super) reach: Reach,
    /// The avatar wants a [`RoutedMessage::Serving`] from its supernode.
    pub(super) ack: bool,
    /// The supernode that spreads the report wants one from each that it reaches.
    pub(super) confirm: bool,
}

impl PositionReport {
    /// Only asks who serves the request's scope. A peer of the first release answers for a leaf, and otherwise drops it.
    pub(super) fn question(avatar: Referral) -> Self {
        Self { avatar, known: None, reach: Reach::Point, ack: false, confirm: true }
    }

    pub(super) fn is_question(&self) -> bool {
        self.confirm && self.known.is_none()
    }
}

/// Which regions a report is for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Reach {
    /// Only the avatar's own, as it is covered or has no short route yet. It introduces itself to those it is told of.
    Point,
    /// All within its watch radius.
    Watch,
    /// It has just joined or jumped and met nobody, so any avatars around it are covered ones. The report reaches a
    /// cell's diagonal further, to the reporter of every cell that it can see into.
    Beyond,
}

/// A supernode renews its lease with its parent.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct LeaseClaim {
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
    /// If it is split: who serves each quadrant.
    pub(super) children: Option<[Option<ChildLease>; 4]>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ChildLease {
    pub(super) route: Route,
    pub(super) epoch: u32,
    /// What is left of the lease. A hand-over does not renew it, as its holder may have crashed.
    pub(super) lease_ms: u16,
}

impl RoutedMessage {
    /// Every message from the network must pass this.
    pub(super) fn is_valid(&self, world: &World) -> bool {
        let is_short = |route: &Route| route.len() <= MAX_ROUTE;
        let fits = |referral: &Referral| referral.card.fits(world) && is_short(&referral.route);
        let is_valid = |report: &PositionReport| {
            fits(&report.avatar) && report.known.as_ref().is_none_or(|known| known.size() <= REPORT_DIGEST_BYTES)
        };
        match self {
            Self::Walk { .. } | Self::Withdraw => true,
            Self::Introduce { referrals, .. } => referrals.len() <= MAX_REFERRALS && referrals.iter().all(fits),
            Self::Newcomer(referral) => fits(referral),
            Self::Report(report) | Self::FindSupernode(report) => is_valid(report),
            Self::Tree { scope, request: TreeRequest::Report(report), .. } => scope.exists() && is_valid(report),
            Self::Tree { scope, request: TreeRequest::Claim(claim), .. } => {
                claim.region.exists() && claim.region.parent() == Some(*scope)
            }
            Self::Serving { region, .. } | Self::Confirm(region) | Self::Vacate(region) => region.exists(),
            Self::Revoke(region) => region.exists() && *region != Region::WORLD,
            Self::Appoint(appointment) => {
                let children = appointment.children.iter().flatten().flatten().map(|child| &child.route);
                let can_split = appointment.children.is_none() || appointment.region.depth() < Region::MAX_DEPTH;
                appointment.region.exists() && can_split && children.chain(&appointment.parent).all(is_short)
            }
        }
    }

    /// Whether its sender repeats it until it is answered, so that a busy relay may drop it.
    pub(super) fn is_request(&self) -> bool {
        match self {
            // Its answer takes many requests off the relay.
            Self::Tree { request: TreeRequest::Report(report), .. } => !report.is_question(),
            _ => matches!(self, Self::Report(_) | Self::FindSupernode(_) | Self::Newcomer(_)),
        }
    }

    /// Whether a peer that cannot relay it can still find its supernode, by way of the root.
    pub(super) fn can_detour(&self) -> bool {
        matches!(self, Self::Report(_) | Self::Tree { direction: Direction::Across, .. })
    }
}
