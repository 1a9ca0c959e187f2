//! Roles are leases: a child claims its region from its parent again and again, and either replaces the other.

use std::time::Duration;

use super::{Child, Duty, Tree};
use crate::{
    PeerId,
    geometry::Region,
    methods::cover_plus::{
        linking::Linking,
        messages::{Claim, Errand, Leg, Letter},
        post::Post,
        reporting::ACK_TIMEOUT,
    },
    node::Node,
    wire::{Route, Trail},
};

const CLAIM_GAP: Duration = Duration::from_millis(2000);
const CLAIM_RETRY: Duration = Duration::from_millis(900);
/// How long a parent keeps a silent child, and how long a child serves with no word from any parent.
pub(super) const LEASE: Duration = Duration::from_millis(4200);
const ORPHAN_LIFE: Duration = Duration::from_secs(12);
/// How long a new leaf takes in orphans, and how long a new split is safe from merging.
const YOUTH: Duration = Duration::from_secs(5);
const LEAST_SPLIT_AGE: Duration = Duration::from_secs(10);
/// How long a known leaf is kept unconfirmed, and how many hops to one in use are tolerated.
const KNOWN_LIFE: Duration = Duration::from_secs(30);
const KNOWN_HOPS: usize = 3;

impl Tree {
    /// The root has changed, so the new one needs to hear from its children.
    #[inline(never)]
    pub(in super::super) fn follow_root(&mut self, node: &mut Node, post: &mut Post, is_root: bool) {
        if is_root {
            if !self.roles.contains_key(&Region::WORLD) {
                self.take_on(node.now, Region::WORLD);
            }
        } else if let Some(Duty::Leaf(marks)) = self.roles.remove(&Region::WORLD).map(|role| role.duty) {
            self.pass_marks(node, post, Region::WORLD, &marks, &Route::new());
        }
        for role in self.roles.range_mut(..).filter(|(region, _)| region.depth() == 1).map(|(_, role)| role) {
            (role.parent, role.claim_at) = (None, node.now);
        }
    }

    #[inline(never)]
    pub(in super::super) fn tick(&mut self, node: &mut Node, post: &mut Post, linking: &mut Linking) {
        let (now, allowance) = (node.now, node.saturation.allowance());
        self.known.retain(|leaf| {
            now < leaf.asked_at.map_or(leaf.confirmed_at + KNOWN_LIFE, |asked_at| asked_at + ACK_TIMEOUT + allowance)
        });
        for leaf in self.known.iter_mut().filter(|leaf| now < leaf.used_at + CLAIM_RETRY) {
            linking.serve_duty(node, &mut leaf.route, KNOWN_HOPS);
        }
        for region in self.roles.keys().copied().collect::<Vec<_>>() {
            let Some(role) = self.roles.get_mut(&region) else { continue };
            match &mut role.duty {
                Duty::Leaf(marks) => {
                    marks.retain(|mark| mark.is_current(now));
                    if marks.len() > node.world.mnua as usize {
                        self.split(node, region);
                    }
                }
                Duty::Split(children) => {
                    for child in children.iter_mut() {
                        child.take_if(|child| now > child.until + allowance);
                        child.iter_mut().for_each(|child| linking.serve_duty(node, &mut child.route, usize::MAX));
                    }
                    self.merge_if_sparse(node, post, region);
                }
            }
            self.renew(node, post, linking, region);
        }
        self.shed_roles(node, post);
    }

    fn renew(&mut self, node: &mut Node, post: &mut Post, linking: &mut Linking, region: Region) {
        let (now, has_parent_here) = (node.now, self.parent_role(region).is_some_and(|parent| parent.load().is_none()));
        let (Some(scope), Some(role)) = (region.parent(), self.roles.get_mut(&region)) else { return };
        if has_parent_here {
            (role.parent, role.confirmed_at) = (None, now);
            return;
        }
        if now > role.confirmed_at + ORPHAN_LIFE {
            return self.resign(node, post, region, &Route::new());
        }
        role.parent.iter_mut().for_each(|parent| linking.serve_duty(node, parent, 1));
        if now >= role.claim_at {
            role.parent.take_if(|_| role.unanswered);
            (role.claim_at, role.unanswered) = (now + CLAIM_RETRY + node.saturation.allowance(), true);
            let errand = Errand::Claim(Claim { region, epoch: role.epoch, load: role.load() });
            let leg = if role.parent.is_some() { Leg::Across } else { Leg::ToRoot };
            post.send(node, role.parent.clone().unwrap_or_default(), Letter::Errand { scope, leg, errand });
        }
    }

    pub(in super::super) fn confirm(&mut self, node: &mut Node, post: &mut Post, region: Region, parent: Route) {
        let Some(role) = self.roles.get_mut(&region) else {
            post.send(node, parent, Letter::Vacate(region));
            return;
        };
        (role.confirmed_at, role.claim_at, role.unanswered) = (node.now, node.now + CLAIM_GAP, false);
        role.parent = Some(parent).filter(|parent| !parent.is_empty());
    }

    /// The peer that `back` leads to has given up a part of a region here.
    pub(in super::super) fn vacate(&mut self, region: Region, back: &Route) {
        if let Some(place) = self.parent_role(region).and_then(|parent| parent.child(region)) {
            place.take_if(|child| child.route.last() == back.last());
        }
    }

    /// Whether a claim may go on into `region`, which is split for it if it is a young leaf.
    pub(super) fn adopts(&mut self, node: &Node, region: Region) -> bool {
        match self.roles.get(&region) {
            Some(role) if role.load().is_some() => node.now < role.since + YOUTH && self.split(node, region),
            role => role.is_some(),
        }
    }

    /// A claim has reached the parent of its region.
    pub(super) fn judge(&mut self, node: &mut Node, post: &mut Post, trail: &Trail, claim: &Claim) {
        let (now, Claim { region, epoch, load }) = (node.now, *claim);
        let Some(&claimant) = trail.back.last() else { return };
        let own = self.roles.get(&region).map(|role| role.load().is_some() && now < role.since + YOUTH);
        let Some(place) = self.parent_role(region).and_then(|parent| parent.child(region)) else { return };
        let rival = place.as_ref().filter(|child| child.route.last() != Some(&claimant));
        // A leaf that was made here a moment ago only stood in for the claimant.
        if own == Some(false) || rival.is_some_and(|rival| rival.epoch >= epoch) {
            return self.refuse(node, post, trail, claim);
        }
        let rival = rival.map(|rival| rival.route.clone());
        *place = Some(Child { route: trail.back.clone(), epoch, until: now + LEASE, load });
        if let Some(rival) = rival {
            post.send(node, rival, Letter::Revoke(region));
        }
        post.send(node, trail.back.clone(), Letter::Confirm(region));
        self.resign(node, post, region, &trail.back);
    }

    pub(super) fn refuse(&mut self, node: &mut Node, post: &mut Post, trail: &Trail, claim: &Claim) {
        post.send(node, trail.back.clone(), Letter::Revoke(claim.region));
    }

    /// Gives up a region and all that hangs under it. Its avatars are registered with `heir`, or through the tree.
    pub(in super::super) fn resign(&mut self, node: &mut Node, post: &mut Post, region: Region, heir: &Route) {
        let Some(role) = self.roles.remove(&region) else { return };
        // A new parent may have taken it in while the old one was giving up.
        if let Some(parent) = role.parent.filter(|parent| parent.last() != heir.last()) {
            post.send(node, parent, Letter::Vacate(region));
        }
        match role.duty {
            Duty::Leaf(marks) => self.pass_marks(node, post, region, &marks, heir),
            Duty::Split(children) => self.dismiss(node, post, region, *children, heir),
        }
    }

    fn dismiss(
        &mut self,
        node: &mut Node,
        post: &mut Post,
        region: Region,
        children: [Option<Child>; 4],
        heir: &Route,
    ) {
        for (part, child) in region.children().into_iter().zip(children) {
            match child {
                Some(child) => drop(post.send(node, child.route, Letter::Revoke(part))),
                None => self.resign(node, post, part, heir),
            }
        }
    }

    fn merge_if_sparse(&mut self, node: &mut Node, post: &mut Post, region: Region) {
        let Some(role) = self.roles.get(&region).filter(|role| node.now > role.since + LEAST_SPLIT_AGE) else { return };
        let Duty::Split(children) = &role.duty else { return };
        let is_sparse = |(part, child): (Region, &Option<Child>)| {
            let own = || self.roles.get(&part).map_or(Some(0), |role| role.load());
            let load = child.as_ref().map_or_else(own, |child| child.load);
            load.is_some_and(|load| u32::from(load) * 4 < node.world.mnua)
        };
        if region.children().into_iter().zip(children.iter()).all(is_sparse)
            && let Some(role) = self.roles.get_mut(&region)
            && let Duty::Split(children) = std::mem::replace(&mut role.duty, Duty::Leaf(Vec::new()))
        {
            self.known.retain(|leaf| !leaf.region.overlaps(region));
            self.dismiss(node, post, region, *children, &Route::new());
        }
    }

    /// A link is gone. Supernodes that were behind it are looked for at once, and a child that `left` is replaced.
    #[inline(never)]
    pub(in super::super) fn note_link_lost(&mut self, node: &Node, peer: PeerId, left: bool) {
        self.known.retain(|leaf| leaf.route.first() != Some(&peer));
        for role in self.roles.values_mut() {
            if role.parent.take_if(|parent| parent.first() == Some(&peer)).is_some() {
                role.claim_at = node.now;
            }
            match &mut role.duty {
                Duty::Split(children) if left => {
                    children
                        .iter_mut()
                        .for_each(|child| drop(child.take_if(|child| child.route.last() == Some(&peer))));
                }
                Duty::Leaf(marks) if left => marks.retain(|mark| mark.card.id != peer),
                _ => {}
            }
        }
    }
}
