//! Tells neighbours of the avatars that come into their range.
//!
//! A pair is introduced once, when a common contact sees them come into range. Digests catch what that misses: each peer
//! now and then tells one neighbour whom it knows, and is introduced to the rest.

use std::time::Duration;

use glam::Vec2;
use rand::{RngExt, seq::IteratorRandom};
use smallvec::smallvec;

use super::{
    digest::Digest,
    messages::{LinkMessage, RoutedMessage},
    messenger::Messenger,
    standing::relies_on_loader,
};
use crate::{
    PeerId, Time,
    discovery::context::Context,
    geometry::Location,
    presence::{LinkedPositions, SlotSet},
    transport::{Slot, Urgency},
    util::{bounded, nearest_first},
    wire::Referral,
};

/// About how many of a pair's common contacts introduce it, of those that have the avatar directly and through a relay.
const DIRECT_INTRODUCERS: f32 = 32.0;
const RELAYED_INTRODUCERS: f32 = 10.0;
/// With more contacts than this, the neighbours spread the word faster than routed messages would.
const CROWD: usize = 64;

/// The seconds that an introduced pair takes to get each other's updates, beside this many times a link's latency.
const MEETING_TIME: f32 = 0.5;
const MEETING_HOPS: f32 = 7.0;
/// An introduction that can wait no longer than this is retransmitted if it is lost.
const URGENT: Duration = Duration::from_millis(250);
/// How soon a new contact is considered for a link and for introductions.
const FOLLOW_UP: Duration = Duration::from_millis(20);

const GREETING_INTERVAL: Duration = Duration::from_millis(1000);
const DIGEST_INTERVAL: Duration = Duration::from_millis(2000);
const DIGEST_INTERVAL_IN_CROWD: Duration = Duration::from_millis(600);
const DIGEST_BYTES: usize = 900;
const MAX_ANSWERS_TO_DIGEST: usize = 200;
/// The most avatars that a newcomer is told of in one message. They tell it of the rest.
const MAX_FOR_NEWCOMER: usize = 10;
/// The wait before the next search grows by this for each pair of link and contact, which bounds its cost in a crowd.
const SEARCH_INTERVAL_PER_PAIR: Duration = Duration::from_micros(9);

#[derive(Default)]
pub(super) struct Introductions {
    search_at: Time,
    digest_at: Time,
    greet_at: Time,
    /// The links whose other ends were last seen in range of this peer.
    links_in_range: SlotSet,
    /// The contacts within a step of sight, while this avatar is slow.
    passers_by: Vec<PeerId>,
}

impl Introductions {
    #[inline(never)]
    pub(super) fn tick(&mut self, cx: &mut Context) {
        let now = cx.now();
        if now >= self.search_at {
            self.search(cx);
        }
        if now >= self.digest_at {
            self.digest_at = now + if cx.contacts().len() > CROWD { DIGEST_INTERVAL_IN_CROWD } else { DIGEST_INTERVAL };
            send_digests(cx);
        }
    }

    /// An introduction may have reached only one of a pair. A link would mend that, but a slow pair opens none.
    pub(super) fn greet_passers_by(&mut self, cx: &mut Context, messenger: &mut Messenger) {
        let (own, is_slow) = (*cx.location(), cx.is_slow() && cx.contacts().len() <= CROWD);
        let is_near = |it: &Location| own.ground_distance(it) <= own.aoi().max(it.aoi()) + own.speed() + it.speed();
        let near = cx.contacts().iter().filter(|contact| is_slow && is_near(contact.location()));
        let near = near.map(|contact| contact.id()).collect();
        let earlier = std::mem::replace(&mut self.passers_by, near);
        for &id in self.passers_by.iter().filter(|id| !earlier.contains(id)) {
            if cx.link_to(id).is_none() {
                greet(cx, messenger, id, false);
            }
        }
    }

    /// For while no supernode does it: a peer that was out of range when its link opened may have come near since.
    pub(super) fn greet_strangers(&mut self, cx: &mut Context) {
        let now = cx.now();
        if now < self.greet_at {
            return;
        }
        self.greet_at = now + GREETING_INTERVAL;
        let strangers =
            cx.usable_links().filter(|link| link.location().is_none() && now > link.began() + GREETING_INTERVAL);
        for slot in strangers.map(|link| link.slot()).collect::<Vec<_>>() {
            introduce_self(cx, slot);
        }
    }

    fn search(&mut self, cx: &mut Context) {
        let linked = cx.linked_positions();
        self.search_at =
            cx.now() + SEARCH_INTERVAL_PER_PAIR * (linked.count() * cx.contacts().len()).min(50_000) as u32;
        let mut near = Vec::new();
        linked.search(Vec2::ZERO, cx.location().watch(), &mut self.links_in_range, |slot| near.push(slot));
        for slot in near {
            if cx.subscribers().all(|subscriber| subscriber != slot) {
                introduce_self(cx, slot);
            }
        }
        for (index, slot) in cx.find_new_pairs(&linked) {
            introduce_pair(cx, &linked, index, slot);
        }
    }
}

/// A link through the loader gets a digest too. It may be the only one to another site, whose avatars no other neighbour has.
fn send_digests(cx: &mut Context) {
    let neighbours: Vec<_> = cx.subscribers().collect();
    let is_bridge = |slot: &Slot| cx.link(*slot).has_no_path() && !relies_on_loader(cx);
    let bridges: Vec<_> = neighbours.iter().copied().filter(is_bridge).collect();
    for choices in [neighbours, bridges] {
        if let Some(slot) = choices.into_iter().choose(cx.rng()).filter(|&slot| cx.link(slot).is_usable()) {
            let digest = Digest::of(cx, DIGEST_BYTES);
            cx.send(slot, &LinkMessage::Digest(digest), Urgency::Piggyback);
        }
    }
}

pub(super) fn introduce_self(cx: &mut Context, slot: Slot) {
    cx.introduce(slot, None, true, cx.now(), true);
}

/// Introduces a contact to the other end of a link, which has just come into its range, if this peer is one to do so.
fn introduce_pair(cx: &mut Context, linked: &LinkedPositions, index: usize, slot: Slot) {
    let (contact, link) = (&cx.contacts()[index], cx.link(slot));
    let Some(viewer) = link.location().filter(|_| link.peer() != contact.id() && !contact.comes_over(slot)) else {
        return;
    };
    let (subject, is_direct, is_known) = (*contact.location(), contact.hops() == 1, contact.has_subscriber(slot));
    let introducers = if is_direct { DIRECT_INTRODUCERS } else { RELAYED_INTRODUCERS };
    let is_drawn = cx.rng().random::<f32>() * (linked.count() as f32) < introducers;
    if is_known || (!is_direct && (!is_drawn || cx.is_overloaded())) {
        return;
    }
    let (to_viewer, to_subject) = (cx.location().offset(&viewer), cx.location().offset(&subject));
    let (apart, further) = (to_viewer.distance(to_subject), to_viewer.length().max(to_subject.length()));
    // One of them has only now come into this peer's range, and has been in the other's for longer.
    let have_probably_met = apart < further && further > 0.8 * viewer.range(&subject);
    if !have_probably_met && is_best_placed(linked, to_viewer, to_subject) {
        let by = cx.send_time(slot, Urgency::Soon) + slack(cx, &viewer, &subject, apart);
        cx.introduce(slot, Some(index), is_direct, by, by <= cx.now() + URGENT && cx.mechanisms().repeats);
    } else if is_drawn {
        cx.introduce(slot, Some(index), is_direct, cx.send_time(slot, Urgency::Piggyback), false);
    }
}

/// Whether this peer is one of the two nearest the midpoint of the avatars at these offsets.
fn is_best_placed(linked: &LinkedPositions, first: Vec2, second: Vec2) -> bool {
    let middle = (first + second) / 2.0;
    let others = linked.offsets().filter(|&at| at != first && at != second);
    others.filter(|at| at.distance_squared(middle) < middle.length_squared()).nth(1).is_none()
}

/// How long the introduction of a pair can wait.
fn slack(cx: &Context, first: &Location, second: &Location, apart: f32) -> Duration {
    let meeting = MEETING_TIME + MEETING_HOPS * cx.latency();
    let closing = (first.speed() + second.speed()).max(0.01);
    Duration::from_secs_f32(bounded((apart - first.aoi().max(second.aoi())) / closing - meeting, 0.0, 2.0))
}

/// Introduces the other end of a link to whatever is in its range and not in its digest.
pub(super) fn answer_digest(cx: &mut Context, slot: Slot, known: &Digest) {
    let (Some(viewer), peer) = (cx.link(slot).location(), cx.link(slot).peer()) else { return };
    let lacking = cx.contacts().iter().enumerate().filter_map(|(index, contact)| {
        let apart = viewer.ground_distance(contact.location());
        let is_due = apart <= viewer.range(contact.location()) && !contact.is_stalled() && contact.id() != peer;
        (is_due && !known.has(contact.id())).then(|| (index, slack(cx, &viewer, contact.location(), apart)))
    });
    for (index, slack) in lacking.take(MAX_ANSWERS_TO_DIGEST).collect::<Vec<_>>() {
        cx.introduce(slot, Some(index), false, cx.send_time(slot, Urgency::Soon) + slack, false);
    }
}

/// Follows up a new contact, which knows of this peer already if the introduction was `mutual`.
pub(super) fn greet(cx: &mut Context, messenger: &mut Messenger, id: PeerId, mutual: bool) {
    if cx.contacts().len() > CROWD {
        return;
    }
    cx.tick_within(FOLLOW_UP);
    if !mutual {
        let referrals = vec![cx.own().referral(cx.now())];
        messenger.send(cx, smallvec![id], RoutedMessage::Introduce { referrals, mutual: true });
    }
}

/// Tells a newcomer, whose route starts here, of the nearest contacts in its range.
pub(super) fn answer_newcomer(cx: &mut Context, messenger: &mut Messenger, newcomer: Referral) {
    let location = newcomer.card.location_after(cx.world(), newcomer.age.duration());
    let known = cx.contacts().iter().filter(|contact| !contact.is_stalled() && contact.id() != newcomer.card.id());
    let mut near: Vec<_> = known.map(|contact| (location.ground_distance(contact.location()), contact)).collect();
    near.retain(|(distance, contact)| *distance <= location.range(contact.location()));
    let near = nearest_first(near);
    let nearest = near.iter().take(MAX_FOR_NEWCOMER);
    let referrals: Vec<_> = nearest.map(|(_, contact)| contact.referral(cx.now(), smallvec![contact.id()])).collect();
    if !referrals.is_empty() {
        messenger.send(cx, newcomer.route, RoutedMessage::Introduce { referrals, mutual: false });
    }
}
