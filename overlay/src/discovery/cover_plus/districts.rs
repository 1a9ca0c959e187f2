//! Gets an avatar's first report to its region without passing the root, whose upload would limit how fast a large
//! world can fill.
//!
//! Peers tell their standing links which district they report in. The report goes to a neighbour, or else walks those
//! links until it comes to a peer near its own place. From that peer's supernode it goes through the tree.

use rand::RngExt;
use smallvec::smallvec;

use super::{
    messages::{Direction, LinkMessage, PositionReport, RoutedMessage, TreeRequest},
    messenger::Messenger,
    reporting::Reporting,
};
use crate::{
    PeerId,
    discovery::context::Context,
    geometry::Region,
    transport::Urgency,
    util::SmallMap,
    wire::{ReturnPath, loader::Nearby},
};

/// Districts are the regions at this depth, or the leaves above it.
const DISTRICT_DEPTH: u8 = 4;
/// With each hop, a supernode will do that is further away by this part of the world's side.
const REACH_PER_HOP: f32 = 1.0 / 64.0;
/// After this many, the report goes to the root.
const MAX_HOPS: u8 = 12;

#[derive(Default)]
pub(super) struct Districts {
    own: Option<Region>,
    /// The standing links that know it.
    told: Vec<PeerId>,
    heard: SmallMap<PeerId, Region>,
}

impl Districts {
    pub(super) fn tick(&mut self, cx: &mut Context, reporting: &Reporting) {
        // In a shallower tree the root has little to do anyway.
        let own = reporting.supernode().map(|(region, _)| region.ancestor(DISTRICT_DEPTH)).filter(|it| it.depth() > 1);
        // An avatar that is covered now and then would otherwise keep its links busy with the news.
        let Some(own) = own else { return };
        if self.own.replace(own) != Some(own) {
            self.told.clear();
        }
        let untold =
            cx.links().filter(|link| link.is_standing() && link.is_open() && !self.told.contains(&link.peer()));
        for (slot, peer) in untold.map(|link| (link.slot(), link.peer())).collect::<Vec<_>>() {
            self.told.push(peer);
            cx.send(slot, &LinkMessage::District(Some(own)), Urgency::Piggyback);
        }
    }

    /// Whether the tree is so deep that the world must be large. A newcomer goes by its links.
    pub(super) fn is_deep(&self) -> bool {
        let is_deep = |district: &Region| district.depth() == DISTRICT_DEPTH;
        self.own.as_ref().map_or_else(|| self.heard.iter().any(|(_, district)| is_deep(district)), is_deep)
    }

    pub(super) fn handle_district(&mut self, from: PeerId, district: Option<Region>) {
        match district.filter(|district| district.exists()) {
            Some(district) => self.heard.insert(from, district),
            None => drop(self.heard.remove(&from)),
        }
    }

    /// A peer that the loader has chosen for this one is nearby.
    pub(super) fn handle_hint(&mut self, cx: &Context, hint: &Nearby) {
        if hint.newcomer.is_none() && cx.link_to(hint.peer).is_some() {
            self.heard.insert(hint.peer, Region::at(cx.size(), cx.location().ground(), Region::MAX_DEPTH));
        }
    }

    pub(super) fn forget(&mut self, peer: PeerId) {
        self.heard.remove(&peer);
        self.told.retain(|&told| told != peer);
    }

    /// Hands a report to this peer's supernode if that is near enough to where it belongs, or else passes it on.
    pub(super) fn guide(
        &self,
        cx: &mut Context,
        messenger: &mut Messenger,
        reporting: &Reporting,
        back: ReturnPath,
        report: PositionReport,
    ) {
        let (size, place) = (cx.size(), report.avatar.card.location(cx.world()).ground());
        let (scope, reach) =
            (Region::at(size, place, Region::MAX_DEPTH), size * REACH_PER_HOP * f32::from(back.hops.saturating_add(2)));
        let is_last = back.hops >= MAX_HOPS;
        let supernode = reporting.supernode().filter(|&(region, _)| region.touches(size, place, reach));
        let noise: u8 = cx.rng().random();
        let onward =
            cx.usable_links().filter(|link| !is_last && !back.route.contains(&link.peer())).filter_map(|link| {
                let neighbour = link.location().filter(|_| back.hops == 0).map(|it| it.ground());
                let at = self.heard.get(&link.peer()).map(|district| district.centre(size)).or(neighbour);
                let distance = at.map_or(u32::MAX, |at| at.distance(place) as u32);
                (link.is_standing() || at.is_some()).then(|| (distance, link.peer().to_bytes()[0] ^ noise, link.peer()))
            });
        let (route, direction) = match (supernode, onward.min()) {
            (Some((_, route)), _) => (route.clone(), Direction::Across),
            (None, Some((.., next))) => {
                messenger.forward(cx, smallvec![next], back, RoutedMessage::FindSupernode(report));
                return;
            }
            (None, None) => (smallvec![], Direction::ToRoot),
        };
        messenger.forward(
            cx,
            route,
            back,
            RoutedMessage::Tree { scope, direction, request: TreeRequest::Report(report) },
        );
    }
}
