//! Passes regions to other peers: the parts of a split, and everything when saturated or leaving.

use std::time::Duration;

use rand::seq::IteratorRandom;
use smallvec::smallvec;

use super::{Child, Duty, MAX_ROLES, Role, Tree, lease::LEASE};
use crate::{
    PeerId,
    card::Flag,
    geometry::Region,
    methods::cover_plus::{
        messages::{Appointment, Letter, Tenant},
        post::Post,
    },
    node::Node,
    wire::Route,
};

/// How long a peer is saturated, or otherwise unfit, and has held a role, before it passes the role on.
const STRAIN: Duration = Duration::from_secs(3);
/// A new root costs a packet on every link of the world, so a saturated one stays up to this lag.
const ROOT_BEARS_MS: f64 = 150.0;
/// A region that stood in for a lost supernode waits this long, in case that one claims it again.
const STAND_IN: Duration = Duration::from_millis(150);
/// How soon an appointee must claim its region.
const FIRST_LEASE: Duration = Duration::from_millis(2000);

impl Tree {
    /// Keeps its highest role if it is fit for one, and passes on the rest.
    pub(super) fn shed_roles(&mut self, node: &mut Node, post: &mut Post) {
        let now = node.now;
        let is_bearable = self.roles.contains_key(&Region::WORLD) && node.saturation.lag_ms < ROOT_BEARS_MS;
        let is_worn_out = |since| now > since + STRAIN && !is_bearable && !is_overload_general(node);
        let is_strained = node.card.is(Flag::Unfit) && node.saturation.since.is_none_or(is_worn_out);
        let is_surplus = |&(index, (_, role)): &(usize, (&Region, &Role))| {
            let (wait, is_spare) = if index == 0 { (STRAIN, is_strained) } else { (STAND_IN, true) };
            is_spare && now >= role.offer_at + wait
        };
        let surplus: Vec<_> =
            self.roles.iter().enumerate().filter(is_surplus).map(|(_, (&region, _))| region).collect();
        // From the leaves up, so that each appointment names its children's supernodes.
        for region in surplus.into_iter().rev() {
            if let Some(heir) = self.heir(node, region) {
                self.appoint(node, post, region, heir);
            }
        }
    }

    /// Leaves every region to a linked peer, as longer routes from here end with this peer.
    #[inline(never)]
    pub(in super::super) fn bequeath(&mut self, node: &mut Node, post: &mut Post) {
        for region in self.roles.keys().copied().collect::<Vec<_>>() {
            if let Some(heir) = fit_link(node) {
                self.appoint(node, post, region, smallvec![heir]);
            }
        }
    }

    /// For a leaf, the fit avatar nearest its centre. A split region can be served from anywhere.
    fn heir(&self, node: &mut Node, region: Region) -> Option<Route> {
        let Duty::Leaf(marks) = &self.roles.get(&region)?.duty else { return Some(smallvec![fit_link(node)?]) };
        let centre = region.centre(node.size());
        let fit = marks.iter().filter(|mark| !mark.route.is_empty() && !mark.card.is(Flag::Unfit));
        let distance = |mark: &&super::Mark| mark.spot.ground().distance(centre);
        fit.min_by(|a, b| distance(a).total_cmp(&distance(b))).map(|mark| mark.route.clone())
    }

    fn appoint(&mut self, node: &mut Node, post: &mut Post, region: Region, heir: Route) {
        let (now, has_parent_here) = (node.now, self.parent_role(region).is_some());
        let Some(role) = self.roles.get(&region) else { return };
        let epoch = role.epoch.saturating_add(1);
        let tenant = |route, epoch, lease: Duration| Tenant { route, epoch, lease_ms: lease.as_millis() as u16 };
        let children = match &role.duty {
            Duty::Leaf(_) => None,
            Duty::Split(children) => Some(region.children().map(|part| match &children[part.quadrant()] {
                Some(child) => Some(tenant(child.route.clone(), child.epoch, child.until - now)),
                None => self.roles.get(&part).map(|role| tenant(Route::new(), role.epoch, LEASE)),
            })),
        };
        let parent = if has_parent_here { Some(Route::new()) } else { role.parent.clone() };
        let is_sent =
            post.send(node, heir.clone(), Letter::Appoint(Box::new(Appointment { region, epoch, parent, children })));
        self.roles.entry(region).and_modify(|role| role.offer_at = now + STRAIN);
        // The root stays one until it hears of its heir's term.
        let Some(role) = (is_sent && region != Region::WORLD).then(|| self.roles.remove(&region)).flatten() else {
            return;
        };
        if let Some(place) = self.parent_role(region).and_then(|parent| parent.child(region)) {
            *place = Some(Child { route: heir.clone(), epoch, until: now + FIRST_LEASE, load: role.load() });
        }
        match role.duty {
            Duty::Leaf(marks) => {
                self.pass_marks(node, post, region, &marks, &heir);
                self.note_leaf(now, region, heir);
            }
            Duty::Split(_) => {
                for part in region.children() {
                    self.roles.entry(part).and_modify(|role| role.parent = Some(heir.clone()));
                }
            }
        }
    }

    /// Takes on a region from the peer that `back` leads to.
    pub(in super::super) fn accept(&mut self, node: &mut Node, back: &Route, appointment: Appointment) {
        let (now, Appointment { region, epoch, parent, children }) = (node.now, appointment);
        if self.roles.len() >= MAX_ROLES || self.roles.contains_key(&region) {
            return;
        }
        let way = |route: &Route| node.join(back, route).filter(|route| !route.is_empty());
        let child = |Tenant { route, epoch, lease_ms }| {
            let until = now + LEASE.min(Duration::from_millis(lease_ms.into()));
            Some(Child { route: way(&route)?, epoch, until, load: None })
        };
        let duty = children.map_or(Duty::Leaf(Vec::new()), |children| {
            Duty::Split(Box::new(children.map(|appointed| appointed.and_then(child))))
        });
        let role = Role { parent: parent.as_ref().and_then(way), ..Role::new(now, epoch, duty) };
        self.known.retain(|leaf| !leaf.region.encloses(region));
        // Should it come straight back to a peer with other roles, it rests there for a while.
        self.roles.insert(region, Role { offer_at: now + STRAIN, ..role });
        if let Some(place) = self.parent_role(region).and_then(|parent| parent.child(region)) {
            *place = None;
        }
        node.tick_within(Duration::ZERO);
    }
}

/// Most of its links are saturated too, so an heir would do no better and the hand-over only add to the load.
fn is_overload_general(node: &Node) -> bool {
    let links = || node.links.usable(node.now);
    2 * links().filter(|(_, link)| link.busy).count() > links().count()
}

/// A random linked peer that is not known to be unfit, and has spoken within a second if any has.
fn fit_link(node: &mut Node) -> Option<PeerId> {
    let is_unfit = |peer| node.contacts.find(peer).is_some_and(|contact| contact.card.is(Flag::Unfit));
    let links = node.links.usable(node.now).map(|(_, link)| link);
    let fit: Vec<_> = links.filter(|link| !link.busy && !link.carried && !is_unfit(link.peer)).collect();
    let lively = fit.iter().filter(|link| node.now < link.heard_at + Duration::from_secs(1)).choose(&mut node.rng);
    lively.or_else(|| fit.iter().choose(&mut node.rng)).map(|link| link.peer)
}
