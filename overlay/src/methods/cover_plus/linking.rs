//! Decides which contacts and supernodes are worth a link.

use std::time::Duration;

use smallvec::smallvec;

use super::standing::relies_on_loader;
use crate::{
    LinkPurpose, PeerId, Time,
    card::{Flag, Spot},
    link::Path,
    node::Node,
    wire::{Lead, Route},
};

/// The higher id of a pair leaves the dial to the lower one for this long, so that both seldom offer at once.
const COURTESY: Duration = Duration::from_millis(1200);
/// How often a peer that the loader carries tries a connection of its own.
const RETRY_WITHOUT_PATH: Duration = Duration::from_secs(20);
/// How long a link stays a duty link after it was last needed as one.
const DUTY_TERM: Duration = Duration::from_secs(4);
const RETRY_DUTY: Duration = Duration::from_secs(5);
/// For this long after its welcome and its first supernode's answer, the loader signals a peer's links whose routes
/// are not short.
const JOINING: Duration = Duration::from_secs(10);
pub(super) const SHORT_ROUTE: usize = 3;
/// How many links to neighbours a peer insists on.
const ANCHORS: usize = 4;
/// The most dials in one tick, which spreads their cost where there is no budget.
const DIALS_PER_TICK: usize = 24;

#[derive(Default)]
pub(super) struct Linking {
    joining_until: Time,
    has_had_supernode: bool,
    retry_at: Time,
    /// The supernodes and far avatars that were tried lately, and when.
    tried: Vec<(PeerId, Time)>,
}

impl Linking {
    pub(super) fn note_welcome(&mut self, now: Time) {
        self.joining_until = self.joining_until.max(now + JOINING);
    }

    pub(super) fn note_supernode(&mut self, now: Time) {
        if !std::mem::replace(&mut self.has_had_supernode, true) {
            self.note_welcome(now);
        }
    }

    /// A newcomer's long routes all pass the root, where the signals of a rush of newcomers would not fit.
    fn path(&self, node: &Node, route: Route, hops: usize) -> Path {
        if self.is_joining(node) && hops > SHORT_ROUTE { Path::Loader } else { Path::Overlay(route) }
    }

    pub(super) fn is_joining(&self, node: &Node) -> bool {
        (node.now < self.joining_until || !self.has_had_supernode) && node.session.is_connected()
    }

    /// For the same reason, a newcomer first tries a link to an avatar at the end of a long route, and only then the
    /// route itself. True if it does so now.
    pub(super) fn links_first(&mut self, node: &mut Node, lead: &mut Lead) -> bool {
        let id = lead.card.id;
        let is_far = self.is_joining(node) && node.shorten_and_count(&mut lead.route) > SHORT_ROUTE + 1;
        if !is_far || relies_on_loader(node) || self.tried.iter().any(|&(peer, _)| peer == id) {
            return false;
        }
        if self.tried.len() < ANCHORS && lacking_anchors(node) > 0 {
            node.dial(id, LinkPurpose::Duty, Path::Loader);
        }
        self.tried.push((id, node.now));
        true
    }

    /// Dials the nearest contacts that the budgets allow.
    #[inline(never)]
    pub(super) fn tick(&mut self, node: &mut Node) {
        let (now, is_carried) = (node.now, relies_on_loader(node));
        self.tried.retain(|&(_, at)| now < at + RETRY_DUTY);
        let is_full = node.is_full();
        let is_strained = node.saturation.is_saturated() || node.settings.budgets.max_links < 8;
        node.card.set(Flag::Full, is_full || is_carried);
        node.card.set(Flag::Unfit, is_strained || is_carried);
        let lacking = lacking_anchors(node);
        let purpose = if lacking > 0 { LinkPurpose::Duty } else { LinkPurpose::Contact };
        if (is_full && lacking == 0) || !node.may_dial(purpose) || (is_carried && now < self.retry_at) {
            return;
        }
        // A handshake costs as much as dozens of relayed updates, so on a budget those who only pass by get no link.
        let is_thrifty = lacking == 0 && node.settings.budgets.max_opens.is_finite();
        // Nor does a saturated peer add one to its load, while it has a linked neighbour.
        if node.is_sparing_handshakes() && node.links.iter().any(|(_, link)| link.spot.is_some()) {
            return;
        }
        let reach = |spot: &Spot| {
            if is_thrifty { node.spot.aoi.max(spot.aoi) + spot.lead.min(node.spot.lead) } else { node.spot.range(spot) }
        };
        let unlinked = node.contacts.iter().filter(|contact| {
            let is_its_turn = node.id() < contact.id() || now > contact.learned_at + COURTESY;
            let is_willing =
                now >= contact.dial_after && (lacking > 0 || !contact.card.is(Flag::Full)) && !contact.feed.starved;
            contact.feed.hops > 1
                && is_willing
                && is_its_turn
                && node.spot.ground_distance(&contact.spot) <= reach(&contact.spot)
                && node.links.to(contact.id()).is_none()
        });
        let mut wanted: Vec<_> = unlinked.map(|contact| (node.spot.distance(&contact.spot), contact.id())).collect();
        wanted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let most = if is_carried {
            1
        } else if lacking > 0 {
            lacking
        } else {
            DIALS_PER_TICK
        };
        for (_, id) in wanted.into_iter().take(most) {
            self.retry_at = now + RETRY_WITHOUT_PATH;
            let path =
                self.path(node, smallvec![id], node.contacts.find(id).map_or(0, |contact| contact.feed.hops.into()));
            if node.dial(id, purpose, path).is_none() {
                break;
            }
        }
    }

    /// Keeps the link to the supernode at the end of `route`, or dials one if the route has more than `tolerated` hops.
    pub(super) fn serve_duty(&mut self, node: &mut Node, route: &mut Route, tolerated: usize) {
        let hops = node.shorten_and_count(route);
        let Some(&supernode) = route.last() else { return };
        if let Some(slot) = node.links.to(supernode) {
            node.links[slot].duty_until = node.now + DUTY_TERM;
        } else if hops > tolerated
            && self.tried.iter().all(|&(peer, _)| peer != supernode)
            && !relies_on_loader(node)
            && !node.is_sparing_handshakes()
            && node.dial(supernode, LinkPurpose::Duty, self.path(node, route.clone(), hops)).is_some()
        {
            self.tried.push((supernode, node.now));
        }
    }
}

/// Only linked neighbours introduce, so the first few links to them are as vital as a supernode's: others make room.
fn lacking_anchors(node: &Node) -> usize {
    let spots = node.links.iter().filter_map(|(_, link)| link.spot);
    let anchors = spots.filter(|spot| node.spot.ground_distance(spot) <= node.spot.watch()).count();
    ANCHORS.min(node.settings.budgets.max_links as usize / 4).saturating_sub(anchors)
}
