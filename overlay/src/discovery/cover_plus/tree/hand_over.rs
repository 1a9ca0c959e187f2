//! Passes regions to other peers: the children of a split, and everything when saturated or leaving.

use std::time::Duration;

use rand::seq::IteratorRandom;
use smallvec::smallvec;

use super::{Child, MAX_ROLES, Role, RoleKind, Tree, leaf::Registration};
use crate::{
    PeerId,
    discovery::{
        context::{Context, LinkView},
        cover_plus::{
            election::SETTLING_TIME,
            messages::{Appointment, ChildLease, RoutedMessage},
            messenger::Messenger,
        },
    },
    geometry::Region,
    timing::LEASE,
    wire::{Flag, Route},
};

/// An unfit peer hands a role over once it has held it this long and, if it is saturated, has been so for this long.
const MIN_TENURE: Duration = Duration::from_secs(3);
/// A new root costs every peer of the world a packet or two, so a saturated root keeps its role up to this lag.
const MAX_ROOT_LAG_MS: f64 = 150.0;
/// A peer that fills in for a lost supernode waits this long before a hand-over, in case that supernode is still there.
const CLAIM_WAIT: Duration = Duration::from_millis(150);
/// How soon an appointee must claim its region.
const FIRST_LEASE: Duration = Duration::from_millis(2000);
const NEW_ROOT_LEASE: Duration = Duration::from_millis(800);

impl Tree {
    /// Hands over every role but this peer's highest, and that one too if the peer is unfit.
    pub(super) fn shed_roles(&mut self, cx: &mut Context, messenger: &mut Messenger) {
        let now = cx.now();
        let is_bearable = self.roles.contains_key(&Region::WORLD) && cx.saturation().lag_ms() < MAX_ROOT_LAG_MS;
        let has_lasted = |since| now > since + MIN_TENURE && !is_bearable && !is_overload_general(cx);
        let is_unfit = cx.own().card().is(Flag::Unfit) && cx.saturation().since().is_none_or(has_lasted);
        let is_surplus = |&(index, (_, role)): &(usize, (&Region, &Role))| {
            let (wait, is_spare) = if index == 0 { (MIN_TENURE, is_unfit) } else { (CLAIM_WAIT, true) };
            is_spare && now >= role.offer_at + wait
        };
        let surplus: Vec<_> =
            self.roles.iter().enumerate().filter(is_surplus).map(|(_, (&region, _))| region).collect();
        // From the leaves up, so that each appointment names its children's supernodes.
        for region in surplus.into_iter().rev() {
            if let Some(successor) = self.successor(cx, region) {
                self.appoint(cx, messenger, region, successor);
            }
        }
    }

    /// Hands every region over before leaving. Only linked peers are chosen, as routes through this peer are about to
    /// break.
    #[inline(never)]
    pub(crate) fn hand_over_all(&mut self, cx: &mut Context, messenger: &mut Messenger) {
        for region in self.roles.keys().copied().collect::<Vec<_>>() {
            if let Some(successor) = fit_link(cx) {
                self.appoint(cx, messenger, region, smallvec![successor]);
            }
        }
    }

    /// For a leaf, the fit avatar nearest its centre. A split region can be served from anywhere.
    fn successor(&self, cx: &mut Context, region: Region) -> Option<Route> {
        let RoleKind::Leaf(registrations) = &self.roles.get(&region)?.kind else {
            return Some(smallvec![fit_link(cx)?]);
        };
        let centre = region.centre(cx.size());
        let fit = registrations.iter().filter(|entry| !entry.route().is_empty() && !entry.card().is(Flag::Unfit));
        let distance = |entry: &&Registration| entry.location().ground().distance(centre);
        fit.min_by(|a, b| distance(a).total_cmp(&distance(b))).map(|entry| entry.route().clone())
    }

    fn appoint(&mut self, cx: &mut Context, messenger: &mut Messenger, region: Region, successor: Route) {
        let (now, has_parent_here) = (cx.now(), self.parent_role(region).is_some());
        let Some(role) = self.roles.get(&region) else { return };
        let epoch = role.epoch.saturating_add(1);
        let lease_of = |route, epoch, lease: Duration| ChildLease { route, epoch, lease_ms: lease.as_millis() as u16 };
        let children = match &role.kind {
            RoleKind::Leaf(_) => None,
            RoleKind::Split(children) => Some(region.children().map(|part| match &children[part.quadrant()] {
                Some(child) => Some(lease_of(child.route.clone(), child.epoch, child.until - now)),
                None => self.roles.get(&part).map(|role| lease_of(Route::new(), role.epoch, LEASE)),
            })),
        };
        let parent = if has_parent_here { Some(Route::new()) } else { role.parent.clone() };
        let is_sent = messenger.send(
            cx,
            successor.clone(),
            RoutedMessage::Appoint(Box::new(Appointment { region, epoch, parent, children })),
        );
        if let Some(role) = self.roles.get_mut(&region) {
            role.offer_at = now + MIN_TENURE;
        }
        // The root keeps its role until it hears of its successor's term.
        let Some(role) = (is_sent && region != Region::WORLD).then(|| self.roles.remove(&region)).flatten() else {
            return;
        };
        if let Some(place) = self.parent_role(region).and_then(|parent| parent.child(region)) {
            *place = Some(Child { route: successor.clone(), epoch, until: now + FIRST_LEASE, load: role.load() });
        }
        match role.kind {
            RoleKind::Leaf(registrations) => {
                self.pass_registrations(cx, messenger, region, &registrations, &successor);
                self.shortcuts.insert(now, region, successor);
            }
            RoleKind::Split(_) => {
                for part in region.children() {
                    if let Some(role) = self.roles.get_mut(&part) {
                        role.parent = Some(successor.clone());
                    }
                }
            }
        }
    }

    /// Accepts a region from the peer that `back` leads to.
    pub(crate) fn accept(&mut self, cx: &mut Context, back: &Route, appointment: Appointment) {
        let (now, Appointment { region, epoch, parent, children }) = (cx.now(), appointment);
        if self.roles.len() >= MAX_ROLES || self.roles.contains_key(&region) {
            return;
        }
        let way = |route: &Route| cx.routes().join(back, route).filter(|route| !route.is_empty());
        // The children of a new root renew at once, and those that do not may have left along with the old one.
        let longest = if region == Region::WORLD { NEW_ROOT_LEASE } else { LEASE };
        let child = |ChildLease { route, epoch, lease_ms }| {
            let until = now + longest.min(Duration::from_millis(lease_ms.into()));
            Some(Child { route: way(&route)?, epoch, until, load: None })
        };
        let kind = children.map_or(RoleKind::Leaf(Vec::new()), |children| {
            RoleKind::Split(Box::new(children.map(|appointed| appointed.and_then(child))))
        });
        let role = Role { parent: parent.as_ref().and_then(way), ..Role::new(now, epoch, kind) };
        self.shortcuts.forget(region);
        // Hold it for a while, so that it does not bounce between peers that have other roles.
        self.roles.insert(region, Role { offer_at: now + MIN_TENURE, ..role });
        if let Some(place) = self.parent_role(region).and_then(|parent| parent.child(region)) {
            *place = None;
        }
        cx.tick_within(Duration::ZERO);
    }
}

/// Whether most linked peers are saturated too. A successor would then do no better, and a hand-over only adds load.
fn is_overload_general(cx: &Context) -> bool {
    2 * cx.usable_links().filter(|link| link.is_busy()).count() > cx.usable_links().count()
}

/// A random linked peer that is not known to be unfit. One that has just spoken is preferred, and then no newcomer.
fn fit_link(cx: &mut Context) -> Option<PeerId> {
    let is_unfit = |peer| cx.contacts().find(peer).is_some_and(|contact| contact.card().is(Flag::Unfit));
    let fit = cx.usable_links().filter(|link| !link.is_busy() && !link.is_via_loader() && !is_unfit(link.peer()));
    let rank =
        |link: LinkView| (cx.now() < link.heard_at() + Duration::from_secs(1), cx.now() > link.began() + SETTLING_TIME);
    let fit: Vec<_> = fit.map(|link| (rank(link), link.peer())).collect();
    let best = fit.iter().map(|&(rank, _)| rank).max()?;
    fit.into_iter().filter(|&(rank, _)| rank == best).choose(cx.rng()).map(|(_, peer)| peer)
}
