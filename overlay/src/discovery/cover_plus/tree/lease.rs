//! Roles are leases: a child keeps renewing its region with its parent, and either is replaced when it falls silent.

use std::time::Duration;

use super::{Child, RoleKind, Tree};
use crate::{
    PeerId, Time,
    discovery::{
        context::Context,
        cover_plus::{
            linking::Linking,
            messages::{Direction, LeaseClaim, RoutedMessage, TreeRequest},
            messenger::Messenger,
        },
    },
    geometry::Region,
    timing::{LEASE, LEASE_RENEWAL},
    wire::{ReturnPath, Route},
};

/// How soon a claim with no answer is repeated.
const CLAIM_RETRY: Duration = Duration::from_millis(900);
/// How long a child keeps its region without a confirmation from any parent.
const ORPHAN_LIFETIME: Duration = Duration::from_secs(12);
/// How long a new leaf accepts claims from children that lost their parent, and how long a new split is safe from
/// merging.
const ADOPTION_WINDOW: Duration = Duration::from_secs(5);
const MIN_SPLIT_AGE: Duration = Duration::from_secs(10);

impl Tree {
    /// Call when the root changes. Takes or drops the root's role, and makes the root's children claim again at once.
    #[inline(never)]
    pub(crate) fn follow_root(&mut self, cx: &mut Context, messenger: &mut Messenger, is_root: bool) {
        if is_root {
            if !self.roles.contains_key(&Region::WORLD) {
                self.take_on(cx.now(), Region::WORLD);
            }
        } else if let Some(RoleKind::Leaf(registrations)) = self.roles.remove(&Region::WORLD).map(|role| role.kind) {
            self.pass_registrations(cx, messenger, Region::WORLD, &registrations, &Route::new());
        }
        for role in self.roles.iter_mut().filter(|(region, _)| region.depth() == 1).map(|(_, role)| role) {
            (role.parent, role.claim_at) = (None, cx.now());
        }
    }

    #[inline(never)]
    pub(crate) fn tick(&mut self, cx: &mut Context, messenger: &mut Messenger, linking: &mut Linking) {
        let now = cx.now();
        // Those who report here would otherwise use up the opens that the links between supernodes need.
        cx.favour(self.fellows());
        self.shortcuts.tick(cx, linking, self.roles.iter().next().map(|(_, highest)| highest));
        for region in self.roles.keys().copied().collect::<Vec<_>>() {
            let Some(role) = self.roles.get_mut(&region) else { continue };
            match &mut role.kind {
                RoleKind::Leaf(registrations) => {
                    registrations.retain(|entry| entry.is_current(now));
                    if registrations.len() > cx.world().mnua as usize {
                        self.split(cx, region);
                    }
                }
                RoleKind::Split(children) => {
                    for child in children.iter_mut() {
                        child.take_if(|child| cx.is_overdue(child.until));
                        child.iter_mut().for_each(|child| linking.keep_duty_link(cx, &mut child.route, usize::MAX));
                    }
                    self.merge_if_sparse(cx, messenger, region);
                }
            }
            self.renew(cx, messenger, linking, region);
        }
        self.shed_roles(cx, messenger);
    }

    fn renew(&mut self, cx: &mut Context, messenger: &mut Messenger, linking: &mut Linking, region: Region) {
        let (now, has_parent_here) = (cx.now(), self.parent_role(region).is_some_and(|parent| parent.load().is_none()));
        let (Some(scope), Some(role)) = (region.parent(), self.roles.get_mut(&region)) else { return };
        if has_parent_here {
            (role.parent, role.confirmed_at) = (None, now);
            return;
        }
        if now > role.confirmed_at + ORPHAN_LIFETIME {
            return self.resign(cx, messenger, region, &Route::new());
        }
        role.parent.iter_mut().for_each(|parent| linking.keep_duty_link(cx, parent, 1));
        if now >= role.claim_at {
            role.parent.take_if(|_| role.unanswered);
            (role.claim_at, role.unanswered) = (now + CLAIM_RETRY + cx.lag_allowance(), true);
            let request = TreeRequest::Claim(LeaseClaim { region, epoch: role.epoch, load: role.load() });
            let direction = if role.parent.is_some() { Direction::Across } else { Direction::ToRoot };
            messenger.send(
                cx,
                role.parent.clone().unwrap_or_default(),
                RoutedMessage::Tree { scope, direction, request },
            );
        }
    }

    pub(crate) fn confirm(&mut self, cx: &mut Context, messenger: &mut Messenger, region: Region, parent: Route) {
        let Some(role) = self.roles.get_mut(&region) else {
            messenger.send(cx, parent, RoutedMessage::Vacate(region));
            return;
        };
        (role.confirmed_at, role.claim_at, role.unanswered) = (cx.now(), cx.now() + LEASE_RENEWAL, false);
        // Seniority lets it win its region back from a stand-in, so that one lapse does not cost a whole subtree.
        role.epoch = role.epoch.saturating_add(1);
        role.parent = Some(parent).filter(|parent| !parent.is_empty());
    }

    /// The peer that `back` leads to has given up `region`, whose parent this peer serves.
    pub(crate) fn vacate(&mut self, region: Region, back: &Route) {
        if let Some(place) = self.parent_role(region).and_then(|parent| parent.child(region)) {
            place.take_if(|child| child.route.last() == back.last());
        }
    }

    /// Whether a claim may descend into `region`. A leaf is split to make room for it, but only within
    /// `ADOPTION_WINDOW`.
    pub(super) fn adopts(&mut self, cx: &Context, region: Region) -> bool {
        match self.roles.get(&region) {
            Some(role) if role.load().is_some() => cx.now() < role.since + ADOPTION_WINDOW && self.split(cx, region),
            role => role.is_some(),
        }
    }

    /// A claim has reached the parent of its region.
    pub(super) fn handle_claim(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        back: &ReturnPath,
        claim: &LeaseClaim,
    ) {
        let (now, LeaseClaim { region, epoch, load }) = (cx.now(), *claim);
        let Some(&claimant) = back.route.last() else { return };
        let own = self.roles.get(&region).map(|role| role.load().is_some() && now < role.since + ADOPTION_WINDOW);
        let Some(place) = self.parent_role(region).and_then(|parent| parent.child(region)) else { return };
        let rival = place.as_ref().filter(|child| child.route.last() != Some(&claimant));
        // If this peer serves the region itself, it yields only a new leaf, which was a placeholder for the claimant.
        if own == Some(false) || rival.is_some_and(|rival| rival.epoch >= epoch) {
            return self.refuse(cx, messenger, back, claim);
        }
        let rival = rival.map(|rival| rival.route.clone());
        *place = Some(Child { route: back.route.clone(), epoch, until: now + LEASE, load });
        if let Some(rival) = rival {
            messenger.send(cx, rival, RoutedMessage::Revoke(region));
        }
        messenger.send(cx, back.route.clone(), RoutedMessage::Confirm(region));
        self.resign(cx, messenger, region, &back.route);
    }

    pub(super) fn refuse(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        back: &ReturnPath,
        claim: &LeaseClaim,
    ) {
        messenger.send(cx, back.route.clone(), RoutedMessage::Revoke(claim.region));
    }

    /// Gives up a region and its subtree. Its avatars are registered with `successor`, or through the tree.
    pub(crate) fn resign(&mut self, cx: &mut Context, messenger: &mut Messenger, region: Region, successor: &Route) {
        let Some(role) = self.roles.remove(&region) else { return };
        // Tell the parent, as a new one may have adopted this region while the old one was revoking it.
        if let Some(parent) = role.parent.filter(|parent| parent.last() != successor.last()) {
            messenger.send(cx, parent, RoutedMessage::Vacate(region));
        }
        match role.kind {
            RoleKind::Leaf(registrations) => self.pass_registrations(cx, messenger, region, &registrations, successor),
            RoleKind::Split(mut children) => {
                // Its rival will adopt or refuse those that are split when they next claim. Building them again is dear.
                children.iter_mut().for_each(|child| drop(child.take_if(|child| child.load.is_none())));
                self.dismiss(cx, messenger, region, *children, successor);
            }
        }
    }

    fn dismiss(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        region: Region,
        children: [Option<Child>; 4],
        successor: &Route,
    ) {
        for (part, child) in region.children().into_iter().zip(children) {
            match child {
                Some(child) => drop(messenger.send(cx, child.route, RoutedMessage::Revoke(part))),
                None => self.resign(cx, messenger, part, successor),
            }
        }
    }

    fn merge_if_sparse(&mut self, cx: &mut Context, messenger: &mut Messenger, region: Region) {
        let Some(role) = self.roles.get(&region).filter(|role| cx.now() > role.since + MIN_SPLIT_AGE) else { return };
        let RoleKind::Split(children) = &role.kind else { return };
        let is_sparse = |(part, child): (Region, &Option<Child>)| {
            let own = || self.roles.get(&part).map_or(Some(0), |role| role.load());
            let load = child.as_ref().map_or_else(own, |child| child.load);
            load.is_some_and(|load| u32::from(load) * 4 < cx.world().mnua)
        };
        if region.children().into_iter().zip(children.iter()).all(is_sparse)
            && let Some(role) = self.roles.get_mut(&region)
            && let RoleKind::Split(children) = std::mem::replace(&mut role.kind, RoleKind::Leaf(Vec::new()))
        {
            self.shortcuts.forget(region);
            self.dismiss(cx, messenger, region, *children, &Route::new());
        }
    }

    /// Many routes have probably broken. Every lease is renewed at once, and no child gets a second try.
    pub(crate) fn note_doubt(&mut self, now: Time) {
        self.shortcuts.forget(Region::WORLD);
        for (_, role) in self.roles.iter_mut() {
            role.claim_at = now;
            if let RoleKind::Split(children) = &mut role.kind {
                children.iter_mut().flatten().for_each(|child| child.until = child.until.min(now + LEASE / 2));
            }
        }
    }

    /// Drops the routes that began with this link, and claims again at once if one led to a parent. If the peer `left`
    /// the world, its leases and registrations end too.
    #[inline(never)]
    pub(crate) fn note_link_closed(&mut self, now: Time, peer: PeerId, left: bool) {
        self.shortcuts.forget_link(peer);
        for (_, role) in self.roles.iter_mut() {
            if role.parent.take_if(|parent| parent.first() == Some(&peer)).is_some() {
                role.claim_at = now;
            }
            match &mut role.kind {
                RoleKind::Split(children) if left => {
                    children
                        .iter_mut()
                        .for_each(|child| drop(child.take_if(|child| child.route.last() == Some(&peer))));
                }
                RoleKind::Leaf(registrations) if left => registrations.retain(|entry| entry.card().id() != peer),
                _ => {}
            }
        }
    }
}
