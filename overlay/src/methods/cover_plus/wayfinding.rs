//! Gets a newcomer's first report to its region without passing the root, whose upload would limit how fast a large
//! world can fill.
//!
//! Peers tell their standing links which district they report in. The report walks those links to a peer in its own
//! district, or failing that in a larger square around it, and climbs the tree from there.

use rand::RngExt;
use smallvec::smallvec;

use super::{
    messages::{Errand, Leg, Letter, Message, Report},
    post::Post,
    reporting::Reporting,
};
use crate::{PeerId, geometry::Region, node::Node, small_map::SmallMap, wire::Trail};

/// Districts are the regions at this depth, or the leaves above it.
const DISTRICT_DEPTH: u8 = 3;
/// After each so many hops, a square of twice the side will do.
const PATIENCE: u8 = 4;

#[derive(Default)]
pub(super) struct Wayfinding {
    own: Option<Region>,
    /// The standing links that know it.
    told: Vec<PeerId>,
    heard: SmallMap<PeerId, Region>,
}

impl Wayfinding {
    pub(super) fn tick(&mut self, node: &mut Node, reporting: &Reporting) {
        let own = reporting.current().map(|primary| primary.region.ancestor(DISTRICT_DEPTH));
        // The root of so shallow a tree needs no sparing.
        let own = own.filter(|district| district.depth() > 1);
        let earlier = std::mem::replace(&mut self.own, own);
        if earlier != own {
            self.told.clear();
        }
        for slot in 0..node.links.span() {
            let Some(link) = node.links.get(slot).filter(|link| link.standing && link.is_open()) else { continue };
            if !self.told.contains(&link.peer) {
                self.told.push(link.peer);
                if own.or(earlier).is_some() {
                    node.tell_lazily(slot, &Message::District(own));
                }
            }
        }
    }

    pub(super) fn hear(&mut self, from: PeerId, district: Option<Region>) {
        match district.filter(|district| district.exists()) {
            Some(district) => self.heard.insert(from, district),
            None => drop(self.heard.remove(&from)),
        }
    }

    pub(super) fn forget(&mut self, peer: PeerId) {
        self.heard.remove(&peer);
        self.told.retain(|&told| told != peer);
    }

    /// Hands a report to this peer's supernode if that is near enough to where it belongs, or else passes it on.
    pub(super) fn guide(&self, node: &mut Node, post: &mut Post, reporting: &Reporting, trail: Trail, report: Report) {
        let scope = Region::at(node.size(), report.avatar.card.spot(&node.world).ground(), Region::MAX_DEPTH);
        let nearness = |district: Region| {
            let depths = (1..=DISTRICT_DEPTH).take_while(|&depth| district.ancestor(depth).encloses(scope));
            depths.count() as u8
        };
        let enough = DISTRICT_DEPTH.saturating_sub(trail.hops / PATIENCE);
        let primary = reporting.current().filter(|primary| nearness(primary.region) >= enough);
        let onward = node.links.usable(node.now).filter(|(_, link)| link.standing && !trail.back.contains(&link.peer));
        let ranked = onward.map(|(_, link)| {
            (self.heard.get(&link.peer).map(|&district| nearness(district)), node.rng.random::<u16>(), link.peer)
        });
        let next = ranked.max().filter(|_| enough > 0);
        let (route, leg) = match (primary, next) {
            (Some(primary), _) => (primary.route.clone(), Leg::Across),
            (None, Some((.., next))) => {
                post.pass_on(node, smallvec![next], trail, Letter::Astray(report));
                return;
            }
            (None, None) => (smallvec![], Leg::ToRoot),
        };
        post.pass_on(node, route, trail, Letter::Errand { scope, leg, errand: Errand::Report(report) });
    }
}
