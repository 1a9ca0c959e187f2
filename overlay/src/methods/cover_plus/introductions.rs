//! Tells neighbours of the avatars that come into their range.
//!
//! A pair is offered to each other once, when a common contact sees them come into range. Digests catch what that
//! misses: each peer now and then tells one neighbour whom it knows, and is offered the rest.

use std::time::Duration;

use glam::Vec2;
use rand::{RngExt, seq::IteratorRandom};
use smallvec::smallvec;

use super::{
    digest::Digest,
    messages::{Letter, Message},
    post::Post,
};
use crate::{
    PeerId, Time,
    card::Spot,
    contacts::SlotSet,
    link::Slot,
    node::{Node, RIDE},
    wire::{Age, EntryKind, Lead, Route},
};

/// A pair is out of range again at this many times its range, a little before either drops the other.
const PARTED: f32 = 1.12;
/// How many of a pair's common contacts offer it, if they have the avatar over a link and if through a relay.
const DIRECT_OFFERS: f32 = 32.0;
const RELAYED_OFFERS: f32 = 5.0;
/// With more contacts than this, word spreads among the neighbours faster than letters would carry it.
const CROWD: usize = 64;

/// The seconds that an introduced pair takes to get each other's updates, beside this many times a link's latency.
const MEETING_TIME: f32 = 0.5;
const MEETING_HOPS: f32 = 7.0;
/// An offer that can wait no longer than this is repeated if it is lost.
const PRESSING: Duration = Duration::from_millis(250);

const DIGEST_GAP: Duration = Duration::from_millis(2000);
const DIGEST_GAP_IN_CROWD: Duration = Duration::from_millis(600);
const DIGEST_BYTES: usize = 900;
const OFFERS_PER_DIGEST: usize = 200;
/// The most avatars that a newcomer is told of in one letter. They tell it of the rest.
const LEADS_PER_SEEK: usize = 10;
/// The time that looking at one pair of link and contact earns, so that a crowd is searched less often.
const SEARCH_GAP_PER_PAIR: Duration = Duration::from_micros(9);

#[derive(Default)]
pub(super) struct Introductions {
    search_at: Time,
    digest_at: Time,
    /// The links whose other ends were last seen in range of this peer.
    near_me: SlotSet,
}

/// The linked contacts by slot, as offsets from this peer. A slot with none is infinitely far away.
struct Linked {
    x: Vec<f32>,
    y: Vec<f32>,
    watch: Vec<f32>,
    count: usize,
}

impl Linked {
    fn of(node: &Node) -> Self {
        let span = usize::from(node.links.span());
        let mut linked = Self { x: vec![f32::INFINITY; span], y: vec![0.0; span], watch: vec![0.0; span], count: 0 };
        for (slot, link) in node.links.usable(node.now) {
            if let Some(spot) = link.spot {
                let (slot, offset) = (usize::from(slot), node.spot.offset(&spot));
                (linked.x[slot], linked.y[slot], linked.watch[slot]) = (offset.x, offset.y, spot.watch());
                linked.count += 1;
            }
        }
        linked
    }

    /// Brings `near` up to date for an avatar at `offset`, and calls `found` for each slot that has come into range.
    #[inline]
    fn search(&self, offset: Vec2, watch: f32, near: &mut SlotSet, mut found: impl FnMut(Slot)) {
        let chunks = self.x.chunks(64).zip(self.y.chunks(64)).zip(self.watch.chunks(64));
        for (index, ((xs, ys), watches)) in chunks.enumerate() {
            let (mut inside, mut kept) = (0u64, 0u64);
            for (bit, ((x, y), theirs)) in xs.iter().zip(ys).zip(watches).enumerate() {
                let (dx, dy, range) = (x - offset.x, y - offset.y, if *theirs > watch { *theirs } else { watch });
                let (distance, range) = (dx * dx + dy * dy, range * range);
                inside |= u64::from(distance <= range) << bit;
                kept |= u64::from(distance <= range * (PARTED * PARTED)) << bit;
            }
            let word = near.word(index);
            let mut new = inside & !*word;
            *word = (*word | inside) & kept;
            while new != 0 {
                found((index * 64) as Slot + new.trailing_zeros() as Slot);
                new &= new - 1;
            }
        }
    }

    /// Whether this peer is one of the two best placed to introduce the avatars at these offsets.
    fn is_best_placed(&self, first: Vec2, second: Vec2) -> bool {
        let middle = (first + second) / 2.0;
        let others =
            self.x.iter().zip(&self.y).map(|(&x, &y)| Vec2::new(x, y)).filter(|&at| at != first && at != second);
        others.filter(|at| at.distance_squared(middle) < middle.length_squared()).nth(1).is_none()
    }
}

impl Introductions {
    #[inline(never)]
    pub(super) fn tick(&mut self, node: &mut Node) {
        if node.now >= self.search_at {
            self.search(node);
        }
        if node.now >= self.digest_at {
            self.digest_at = node.now + if node.contacts.len() > CROWD { DIGEST_GAP_IN_CROWD } else { DIGEST_GAP };
            let neighbours = node.subscribers.iter().map(|subscriber| subscriber.slot);
            if let Some(slot) = neighbours.choose(&mut node.rng).filter(|&slot| node.links[slot].is_usable(node.now)) {
                let digest = Digest::of(node, DIGEST_BYTES);
                node.tell_lazily(slot, &Message::Digest(digest));
            }
        }
    }

    fn search(&mut self, node: &mut Node) {
        let linked = Linked::of(node);
        self.search_at = node.now + SEARCH_GAP_PER_PAIR * (linked.count * node.contacts.len()).min(50_000) as u32;
        let mut found = Vec::new();
        linked.search(Vec2::ZERO, node.spot.watch(), &mut self.near_me, |slot| found.push(slot));
        for slot in std::mem::take(&mut found) {
            if node.subscribers.iter().all(|subscriber| subscriber.slot != slot) {
                offer_self(node, slot);
            }
        }
        for index in 0..node.contacts.len() {
            let contact = &mut node.contacts[index];
            if contact.feed.starved {
                continue;
            }
            let offset = node.spot.offset(&contact.spot);
            linked.search(offset, contact.spot.watch(), &mut contact.near_links, |slot| found.push(slot));
            for slot in found.drain(..) {
                offer(node, &linked, index, slot);
            }
        }
    }
}

pub(super) fn offer_self(node: &mut Node, slot: Slot) {
    node.queue_card(slot, None, EntryKind::Offer { mutual: true }, node.now, true);
}

/// Offers a contact to the other end of a link, which has just been seen to come into its range.
fn offer(node: &mut Node, linked: &Linked, index: usize, slot: Slot) {
    let (contact, link) = (&node.contacts[index], &node.links[slot]);
    let Some(viewer) = link.spot.filter(|_| link.peer != contact.id() && contact.feed.upstream != Some(slot)) else {
        return;
    };
    let is_direct = contact.feed.hops == 1;
    let is_drawn =
        node.rng.random::<f32>() * (linked.count as f32) < if is_direct { DIRECT_OFFERS } else { RELAYED_OFFERS };
    if (!is_direct && (!is_drawn || node.pacing.is_overloaded()))
        || contact.subscribers.iter().any(|each| each.slot == slot)
    {
        return;
    }
    let (to_viewer, to_subject) = (node.spot.offset(&viewer), node.spot.offset(&contact.spot));
    let (apart, further) = (to_viewer.distance(to_subject), to_viewer.length().max(to_subject.length()));
    // One of them has only now come into this peer's range, and has been in the other's for longer.
    let is_old_news = apart < further && further > 0.8 * viewer.range(&contact.spot);
    let is_urgent = !is_old_news && linked.is_best_placed(to_viewer, to_subject);
    if is_urgent || is_drawn {
        let by = if is_urgent {
            node.pacing.soon(node.now, link) + leeway(node, &viewer, &contact.spot, apart)
        } else {
            node.now + RIDE
        };
        let repeat = is_urgent && by <= node.now + PRESSING && node.settings.mechanisms.repeats;
        node.queue_card(slot, Some(index), EntryKind::Offer { mutual: is_direct }, by, repeat);
    }
}

/// How long the introduction of a pair can wait.
fn leeway(node: &Node, first: &Spot, second: &Spot, apart: f32) -> Duration {
    let meeting = MEETING_TIME + MEETING_HOPS * node.pacing.latency;
    let leads = (first.lead + second.lead).max(0.01);
    Duration::from_secs_f32(((apart - first.aoi.max(second.aoi)) / leads - meeting).clamp(0.0, 2.0))
}

/// Offers the other end of a link whatever is in its range and not in its digest.
pub(super) fn answer_digest(node: &mut Node, slot: Slot, known: &Digest) {
    let (link, mut offers) = (&node.links[slot], 0);
    let (Some(viewer), peer) = (link.spot, link.peer) else { return };
    for index in 0..node.contacts.len() {
        let contact = &node.contacts[index];
        let apart = viewer.ground_distance(&contact.spot);
        if apart > viewer.range(&contact.spot)
            || contact.feed.starved
            || contact.id() == peer
            || known.has(contact.id())
        {
            continue;
        }
        let by = node.pacing.soon(node.now, &node.links[slot]) + leeway(node, &viewer, &contact.spot, apart);
        node.queue_card(slot, Some(index), EntryKind::Offer { mutual: false }, by, false);
        offers += 1;
        if offers == OFFERS_PER_DIGEST {
            return;
        }
    }
}

pub(super) fn own_lead(node: &Node) -> Lead {
    Lead { card: node.card.clone(), age: Age::new(node.now - node.course.since), route: Route::new() }
}

/// Follows up a new contact, which knows of this peer already if the introduction was `mutual`.
pub(super) fn greet(node: &mut Node, post: &mut Post, id: PeerId, mutual: bool) {
    if node.contacts.len() > CROWD {
        return;
    }
    node.tick_within(Duration::from_millis(20));
    if !mutual {
        post.send(node, smallvec![id], Letter::Meet { leads: vec![own_lead(node)], mutual: true });
    }
}

/// Tells a newcomer, whose route starts here, of the nearest contacts in its range.
pub(super) fn answer_seek(node: &mut Node, post: &mut Post, newcomer: Lead) {
    let spot = newcomer.card.spot_after(&node.world, newcomer.age.duration());
    let known = node.contacts.iter().filter(|contact| !contact.feed.starved && contact.id() != newcomer.card.id);
    let mut near: Vec<_> = known.map(|contact| (spot.ground_distance(&contact.spot), contact)).collect();
    near.retain(|(distance, contact)| *distance <= spot.range(&contact.spot));
    near.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let lead = |&(_, contact): &(f32, &crate::contacts::Contact)| Lead {
        card: contact.card.clone(),
        age: Age::new(node.now - contact.made_at()),
        route: smallvec![contact.id()],
    };
    let leads: Vec<_> = near.iter().take(LEADS_PER_SEEK).map(lead).collect();
    if !leads.is_empty() {
        post.send(node, newcomer.route, Letter::Meet { leads, mutual: false });
    }
}
