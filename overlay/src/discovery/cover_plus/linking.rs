//! Decides which contacts and supernodes are worth a link.

use std::time::Duration;

use smallvec::smallvec;

use super::standing::relies_on_loader;
use crate::{
    LinkPurpose, PeerId, Time,
    discovery::context::Context,
    geometry::Location,
    presence::Contact,
    transport::SignalPath,
    util::nearest_first,
    wire::{Flag, Referral, Route},
};

/// The higher id of a pair leaves the dial to the lower one for this long, so that both seldom offer at once.
const HIGHER_ID_DELAY: Duration = Duration::from_millis(1200);
/// How often a peer whose links all go through the loader tries a connection of its own.
const RETRY_WITHOUT_PATH: Duration = Duration::from_secs(20);
/// How long a link stays a duty link after it was last needed as one, and how soon a failed dial for one is repeated.
const DUTY_TIME: Duration = Duration::from_secs(4);
const RETRY_DUTY: Duration = Duration::from_secs(5);
/// A peer counts as joining for this long after its welcome, and after its first supernode's answer.
const JOINING_TIME: Duration = Duration::from_secs(10);
/// The most links that a short route crosses.
pub(super) const SHORT_ROUTE: usize = 3;
/// How many links to neighbours a peer insists on. Only linked neighbours introduce.
const MIN_NEIGHBOUR_LINKS: usize = 4;
const MIN_NEIGHBOUR_LINKS_IF_SLOW: usize = 2;
/// The most dials in one tick, which spreads their cost where there is no budget.
const DIALS_PER_TICK: usize = 24;
/// A peer with fewer links than this in its budget is unfit to be a supernode.
const MIN_SUPERNODE_LINKS: usize = 8;

#[derive(Default)]
pub(super) struct Linking {
    joining_until: Time,
    has_had_supernode: bool,
    retry_at: Time,
    /// The supernodes and far avatars that were dialled lately, and when.
    tried: Vec<(PeerId, Time)>,
}

impl Linking {
    pub(super) fn note_welcome(&mut self, now: Time) {
        self.joining_until = self.joining_until.max(now + JOINING_TIME);
    }

    pub(super) fn note_supernode(&mut self, now: Time) {
        if !std::mem::replace(&mut self.has_had_supernode, true) {
            self.note_welcome(now);
        }
    }

    pub(super) fn is_joining(&self, cx: &Context) -> bool {
        (cx.now() < self.joining_until || !self.has_had_supernode) && cx.is_loader_connected()
    }

    /// A newcomer first tries a link to an avatar at the end of a long route, and only then the route itself, which
    /// passes the root. True if it does so now.
    pub(super) fn links_first(&mut self, cx: &mut Context, referral: &mut Referral) -> bool {
        let id = referral.card.id();
        let is_far = self.is_joining(cx) && cx.routes().shorten_and_count(&mut referral.route) > SHORT_ROUTE + 1;
        if !is_far || relies_on_loader(cx) || self.has_tried(id) {
            return false;
        }
        if self.tried.len() < MIN_NEIGHBOUR_LINKS && lacking_neighbour_links(cx) > 0 {
            cx.dial(id, LinkPurpose::Duty, SignalPath::Loader);
        }
        self.tried.push((id, cx.now()));
        true
    }

    /// Dials the nearest contacts that the budgets allow.
    #[inline(never)]
    pub(super) fn tick(&mut self, cx: &mut Context) {
        let (now, has_no_path, is_full) = (cx.now(), relies_on_loader(cx), cx.is_full());
        self.tried.retain(|&(_, at)| now < at + RETRY_DUTY);
        let is_weak = cx.saturation().is_saturated() || cx.leans_on_others() || cx.link_budget() < MIN_SUPERNODE_LINKS;
        cx.advertise(Flag::Full, is_full || has_no_path);
        cx.advertise(Flag::Unfit, is_weak || has_no_path);
        let lacking = lacking_neighbour_links(cx);
        let purpose = if lacking > 0 { LinkPurpose::Duty } else { LinkPurpose::Contact };
        if (is_full && lacking == 0) || !cx.may_dial(purpose) || (has_no_path && now < self.retry_at) {
            return;
        }
        if avoids_handshakes(cx) && cx.links().any(|link| link.location().is_some()) {
            return;
        }
        let most = match lacking {
            _ if has_no_path => 1,
            0 => DIALS_PER_TICK,
            _ => lacking,
        };
        for (id, hops) in worth_a_link(cx, lacking > 0).take(most) {
            self.retry_at = now + RETRY_WITHOUT_PATH;
            if cx.dial(id, purpose, self.path(cx, smallvec![id], hops.into())).is_none() {
                break;
            }
        }
    }

    /// Keeps the link to the supernode at the end of `route`, or dials one if the route has more than `max_hops`.
    pub(super) fn keep_duty_link(&mut self, cx: &mut Context, route: &mut Route, max_hops: usize) {
        let hops = cx.routes().shorten_and_count(route);
        let Some(&supernode) = route.last() else { return };
        if let Some(link) = cx.link_to(supernode) {
            cx.keep_for_duty(link.slot(), DUTY_TIME);
        } else if hops > max_hops
            && !self.has_tried(supernode)
            && !relies_on_loader(cx)
            && !avoids_handshakes(cx)
            && cx.dial(supernode, LinkPurpose::Duty, self.duty_path(cx, route, hops, max_hops)).is_some()
        {
            self.tried.push((supernode, cx.now()));
        }
    }

    fn has_tried(&self, id: PeerId) -> bool {
        self.tried.iter().any(|&(peer, _)| peer == id)
    }

    /// A link that must be direct is one between supernodes, whose relays may be too busy for its signals until it opens.
    fn duty_path(&self, cx: &Context, route: &Route, hops: usize, max_hops: usize) -> SignalPath {
        let is_direct = max_hops == 1 && cx.is_loader_connected();
        if is_direct { SignalPath::Loader } else { self.path(cx, route.clone(), hops) }
    }

    /// A newcomer's long routes pass supernodes, whose upload could not carry the signals of a rush of newcomers.
    fn path(&self, cx: &Context, route: Route, hops: usize) -> SignalPath {
        if self.is_joining(cx) && hops > SHORT_ROUTE { SignalPath::Loader } else { SignalPath::Overlay(route) }
    }
}

/// The relayed contacts to dial, nearest first, each with its hops.
fn worth_a_link(cx: &Context, lacks_neighbours: bool) -> impl Iterator<Item = (PeerId, u8)> + use<> {
    let (now, own) = (cx.now(), cx.location());
    // A handshake costs as much as dozens of relayed updates, so on a budget those who only pass by get no link.
    let only_in_sight = !lacks_neighbours && cx.limits_opens();
    let reach = |other: &Location| {
        if only_in_sight { own.aoi().max(other.aoi()) + other.speed().min(own.speed()) } else { own.range(other) }
    };
    // One relay delays a move by a trip, which is little beside the time to a slow pair's next.
    let is_slow = only_in_sight && cx.is_slow();
    let most_hops = |contact: &Contact| if is_slow && !contact.is_walking() { 2 } else { 1 };
    let unlinked = cx.contacts().iter().filter(|contact| {
        let is_its_turn = cx.id() < contact.id() || now > contact.learned_at() + HIGHER_ID_DELAY;
        let is_willing = contact.may_be_dialled(now) && (lacks_neighbours || !contact.card().is(Flag::Full));
        contact.hops() > most_hops(contact)
            && !contact.is_stalled()
            && is_willing
            && is_its_turn
            && own.ground_distance(contact.location()) <= reach(contact.location())
            && cx.link_to(contact.id()).is_none()
    });
    let wanted = nearest_first(unlinked.map(|contact| (own.distance(contact.location()), contact)).collect());
    wanted.into_iter().map(|(_, contact)| (contact.id(), contact.hops())).collect::<Vec<_>>().into_iter()
}

/// A saturated peer on a budget makes do with routes where it can.
fn avoids_handshakes(cx: &Context) -> bool {
    cx.saturation().is_saturated() && cx.limits_opens()
}

fn lacking_neighbour_links(cx: &Context) -> usize {
    let linked = cx.links().filter_map(|link| link.location());
    let neighbours = linked.filter(|other| cx.location().ground_distance(other) <= cx.location().watch()).count();
    let least = if cx.is_slow() { MIN_NEIGHBOUR_LINKS_IF_SLOW } else { MIN_NEIGHBOUR_LINKS };
    least.min(cx.max_links() / 4).saturating_sub(neighbours)
}
