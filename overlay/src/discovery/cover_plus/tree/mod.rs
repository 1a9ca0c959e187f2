//! The supernodes' quad-tree, as one peer sees it: the regions that it serves, and its shortcuts to others.
//!
//! All of it is soft state. Reports and lease claims repeat, and a missing region is recreated when one needs it.

mod dispatch;
mod hand_over;
mod leaf;
mod lease;
mod shortcuts;

use self::{leaf::Registration, shortcuts::Shortcuts};
use crate::{
    PeerId, RegionInsight, Time, World,
    geometry::Region,
    util::{Bucket, SmallMap},
    wire::Route,
};

/// The most regions that one peer serves.
const MAX_ROLES: usize = 96;
/// The reports a second that a peer passes up the tree or towards the root, and the burst. However many come from
/// below, those above then have the upload for leases and shortcuts, without which still more would come.
const CLIMB_RATE: f64 = 12.0;
const CLIMB_BURST: f64 = 48.0;

pub(super) struct Tree {
    roles: SmallMap<Region, Role>,
    shortcuts: Shortcuts,
    /// The link towards the root.
    way_up: Option<PeerId>,
    /// Whether the root is far away, which shows that the world is large.
    is_large: bool,
    /// If so, the region that this peer's avatar reports in and the route to its supernode.
    home: Option<(Region, Route)>,
    climbs: Bucket,
}

/// One region that this peer serves.
struct Role {
    epoch: u32,
    /// When this peer began to serve it, or last split it.
    since: Time,
    /// The route to its parent, if that is known and is another peer.
    parent: Option<Route>,
    /// When its lease is next renewed with a claim.
    claim_at: Time,
    /// Its last claim has had no answer yet.
    unanswered: bool,
    confirmed_at: Time,
    /// The earliest time of its next hand-over.
    offer_at: Time,
    kind: RoleKind,
}

enum RoleKind {
    Leaf(Vec<Registration>),
    /// By quadrant, the children that other peers serve.
    Split(Box<[Option<Child>; 4]>),
}

struct Child {
    route: Route,
    epoch: u32,
    until: Time,
    load: Option<u16>,
}

impl Role {
    fn new(now: Time, epoch: u32, kind: RoleKind) -> Self {
        Self {
            epoch,
            since: now,
            parent: None,
            claim_at: now,
            unanswered: false,
            confirmed_at: now,
            offer_at: now,
            kind,
        }
    }

    fn load(&self) -> Option<u16> {
        match &self.kind {
            RoleKind::Leaf(registrations) => Some(registrations.len() as u16),
            RoleKind::Split(_) => None,
        }
    }

    fn child(&mut self, region: Region) -> Option<&mut Option<Child>> {
        match &mut self.kind {
            RoleKind::Leaf(_) => None,
            RoleKind::Split(children) => Some(&mut children[region.quadrant()]),
        }
    }
}

impl Tree {
    pub(super) fn new() -> Self {
        Self {
            roles: SmallMap::default(),
            shortcuts: Shortcuts::default(),
            way_up: None,
            is_large: false,
            home: None,
            climbs: Bucket::new(CLIMB_RATE, CLIMB_BURST),
        }
    }

    pub(super) fn is_supernode(&self) -> bool {
        !self.roles.is_empty()
    }

    /// Whether its only way into the tree is by the root.
    pub(super) fn is_adrift(&self) -> bool {
        self.roles.is_empty() && self.home.is_none()
    }

    pub(super) fn set_way_up(&mut self, way_up: Option<PeerId>) {
        self.way_up = way_up;
    }

    pub(super) fn set_home(&mut self, is_large: bool, home: Option<(Region, &Route)>) {
        let home = home.filter(|(_, route)| is_large && !route.is_empty());
        (self.is_large, self.home) = (is_large, home.map(|(region, route)| (region, route.clone())));
    }

    /// The regions that this peer serves. `id` is its own.
    pub(super) fn describe(&self, world: &World, id: PeerId) -> impl Iterator<Item = RegionInsight> {
        self.roles.iter().map(move |(region, role)| region.insight(world, id, role.load().is_some()))
    }

    /// The peer at the end of `route` says that it serves `region`.
    pub(super) fn note_serving(&mut self, now: Time, region: Region, route: Route) {
        self.shortcuts.insert(now, region, route);
    }

    /// The supernodes above, below and beside this peer's regions.
    fn fellows(&self) -> Vec<PeerId> {
        let mut ends = Vec::new();
        for (_, role) in self.roles.iter() {
            ends.extend(role.parent.iter().filter_map(|route| route.last()));
            if let RoleKind::Split(children) = &role.kind {
                ends.extend(children.iter().flatten().filter_map(|child| child.route.last()));
            }
        }
        ends.extend(self.shortcuts.ends().filter(|_| self.is_supernode()));
        ends
    }

    /// The role for the parent region, if this peer serves that too.
    fn parent_role(&mut self, region: Region) -> Option<&mut Role> {
        self.roles.get_mut(&region.parent()?)
    }

    /// Starts to serve a region that nobody serves. False if this peer has too many roles.
    fn take_on(&mut self, now: Time, region: Region) -> bool {
        let has_room = self.roles.len() < MAX_ROLES;
        if has_room {
            self.shortcuts.forget(region);
            self.roles.insert(region, Role::new(now, 0, RoleKind::Leaf(Vec::new())));
        }
        has_room
    }
}
