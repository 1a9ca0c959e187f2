//! How updates reach those who want them, directly or through relays.
//!
//! A peer asks one link for each contact's updates, and passes them on to the links that ask it. The updates of each
//! avatar so flow down a tree of their own, and the way up that tree is a route to the avatar.

use std::time::Duration;

use rand::RngExt;

use super::Node;
use crate::{
    PeerId,
    card::Card,
    contacts::SlotSet,
    link::{ENTRY, Slot},
    pacing::{Load, Occasion},
    upload::Class,
    wire::{Age, Control, Entry, Lead, MAX_ROUTE, Need, Route, Want},
};

/// A contact is taken on and kept within this many times the pair's range.
pub(crate) const KEEP: f32 = 1.2;
/// A card this old should have been followed by a heartbeat.
const OVERDUE: Duration = Duration::from_millis(2900);
/// An avatar whose card is this old has crashed.
const EXPIRY: Duration = Duration::from_millis(4500);
/// A new contact is kept this long even if it seems out of range, as its card may be old.
const PROBATION: Duration = Duration::from_millis(1500);
const ANSWER_TIME: Duration = Duration::from_millis(450);
/// The most links that updates cross. Only a loop gets there.
pub(super) const MAX_HOPS: u8 = 40;
/// A feed that crosses more links looks for a shorter way, with this chance at each tick.
const LONG_FEED: u8 = 3;
const SHORTCUT_CHANCE: f64 = 0.25;
/// A card further ahead of the upstream's than this was made up by a relay.
const IMPLAUSIBLE_LEAD: u32 = 100;

impl Node {
    /// An update that this peer asked for.
    pub(super) fn take_update(&mut self, slot: Slot, entry: Entry) {
        let Some(index) = self.contacts.index_of(entry.card.id) else { return };
        let first_hand = self.links[slot].peer == entry.card.id;
        let (is_streaming, feed) = (self.contacts[index].is_streaming(), &mut self.contacts[index].feed);
        if feed.asked.take_if(|(asked, _)| *asked == slot).is_some()
            && let Some(old) = feed.upstream.replace(slot).filter(|&old| old != slot)
        {
            let queue = if is_streaming { Self::control_in_step } else { Self::control_lazily };
            queue(self, old, &Control::Drop(entry.card.id));
        }
        let contact = &mut self.contacts[index];
        if contact.feed.upstream != Some(slot) || entry.hops >= MAX_HOPS {
            return;
        }
        if first_hand && contact.feed.hops > 1 {
            // It is worth offering again, as a shorter way.
            contact.near_links = SlotSet::default();
        }
        contact.feed.proven = true;
        contact.feed.hops = if first_hand { 1 } else { entry.hops.max(1) + 1 };
        let (new, old) = (entry.card.version, contact.card.version);
        let overrules = if first_hand { !contact.first_hand } else { old.saturating_sub(new) > IMPLAUSIBLE_LEAD };
        if !first_hand && !self.settings.mechanisms.relays {
            contact.alive_at = self.now - entry.age.duration();
        } else if new > old || overrules {
            self.update_contact(index, entry.card, self.now - entry.age.duration());
            self.contacts[index].first_hand = first_hand;
            if !self.contacts[index].subscribers.is_empty() {
                self.pass_on(index, Occasion::New);
            }
            if self.contacts[index].feed.need == Need::Course {
                self.tell_need(index);
            }
        }
        let contact = &mut self.contacts[index];
        let overdue_at = contact.alive_at + OVERDUE;
        if self.now < overdue_at {
            (contact.feed.starved, contact.feed.tries, contact.feed.retry_at) = (false, 0, overdue_at);
        }
    }

    /// An update was shed unread, which still shows that its avatar lives. It may have told of another course.
    pub(crate) fn note_shed(&mut self, id: PeerId) {
        if let Some(contact) = self.contacts.find_mut(id) {
            (contact.alive_at, contact.course) = (self.now, contact.course.halted());
            contact.feed.retry_at = self.now + OVERDUE;
        }
    }

    /// Takes an introduction from a link. True if it made a new contact.
    pub(crate) fn take_offer(&mut self, slot: Slot, entry: Entry) -> bool {
        if self.links[slot].peer == entry.card.id {
            self.contacts.note_alive(entry.card.id);
        }
        let hops = entry.hops.saturating_add(1);
        self.is_of_interest(&entry.card, entry.age) && self.follow(entry.card, entry.age, slot, hops, Route::new())
    }

    /// Takes an introduction from afar, whose route starts at this peer. True if it made a new contact.
    pub(crate) fn take_lead(&mut self, lead: Lead) -> bool {
        lead.card.fits(&self.world) && self.is_of_interest(&lead.card, lead.age) && self.follow_lead(lead)
    }

    fn is_of_interest(&self, card: &Card, age: Age) -> bool {
        let spot = card.spot_after(&self.world, age.duration());
        self.spot.ground_distance(&spot) <= KEEP * self.spot.range(&spot)
    }

    pub(super) fn follow_lead(&mut self, Lead { card, age, mut route }: Lead) -> bool {
        if route.last() != Some(&card.id) || route.len() > MAX_ROUTE {
            return false;
        }
        let Some((slot, hops)) = self.shorten(&mut route) else { return false };
        let hops = hops.min(MAX_HOPS.into()) as u8;
        route.retain(|&mut peer| peer != self.links[slot].peer);
        self.follow(card, age, slot, hops, route)
    }

    /// Asks `slot` for the avatar's updates, unless there is a better source. `beyond` leads on from there.
    fn follow(&mut self, card: Card, age: Age, slot: Slot, hops: u8, beyond: Route) -> bool {
        let (id, made_at) = (card.id, self.now - age.duration());
        if age.duration() > OVERDUE {
            return false;
        }
        let known = self.contacts.index_of(id);
        let Some(index) = known.or_else(|| self.add_contact(card.clone(), made_at)) else { return false };
        let contact = &self.contacts[index];
        // A route may have broken by the time that it is tried, and then a newer one is the better bet.
        let is_superseded = !contact.feed.proven && !beyond.is_empty() && card.version > contact.card.version;
        let is_lost = contact.feed.starved || contact.feed.upstream.is_none() || is_superseded;
        let is_shorter = hops < contact.feed.asked.map_or(contact.feed.hops, |(_, hops)| hops);
        if !is_lost && (!is_shorter || contact.feed.upstream == Some(slot)) {
            return false;
        }
        if is_lost && card.version > contact.card.version {
            self.update_contact(index, card, made_at);
        }
        match self.links.usable_to(self.now, id) {
            Some(direct) => self.ask(index, direct, 0, Route::new()),
            None => self.ask(index, slot, if is_lost { MAX_HOPS } else { hops - 1 }, beyond),
        }
        let feed = &mut self.contacts[index].feed;
        if feed.upstream.is_none() {
            let (slot, _) = feed.asked.take().unwrap_or((slot, hops));
            (feed.upstream, feed.hops, feed.starved) = (Some(slot), hops, false);
        }
        known.is_none()
    }

    /// Asks the other end of a link that has just opened for its own updates.
    pub(super) fn follow_directly(&mut self, slot: Slot) {
        if let Some(index) = self.contacts.index_of(self.links[slot].peer) {
            self.ask(index, slot, 0, Route::new());
        }
    }

    fn ask(&mut self, index: usize, slot: Slot, max_hops: u8, beyond: Route) {
        let need = self.need_of(index);
        let contact = &mut self.contacts[index];
        let (id, feed) = (contact.card.id, &mut contact.feed);
        let earlier = feed.asked.replace((slot, max_hops.saturating_add(1))).map(|(earlier, _)| earlier);
        let superseded = earlier.filter(|&earlier| earlier != slot && Some(earlier) != feed.upstream);
        let answer_by = self.now + ANSWER_TIME + Duration::from_millis(120) * beyond.len() as u32;
        (feed.need, feed.retry_at) = (need, feed.retry_at.max(answer_by + self.pacing.ack_delay() * 2));
        let age = Age::new(self.now - contact.made_at());
        let lead = (!beyond.is_empty()).then(|| Box::new(Lead { card: contact.card.clone(), age, route: beyond }));
        if let Some(earlier) = superseded {
            self.control_lazily(earlier, &Control::Drop(id));
        }
        let queue =
            if need == Need::Course && self.links[slot].peer == id { Self::control_in_step } else { Self::control };
        queue(self, slot, &Control::Want(Want { id, max_hops, need, lead }));
    }

    pub(super) fn handle_refusal(&mut self, slot: Slot, id: PeerId) {
        if let Some(index) = self.contacts.index_of(id) {
            self.lose_source(index, slot);
        }
    }

    /// Only the way that an avatar's updates come may say that it has left.
    pub(super) fn handle_gone(&mut self, slot: Slot, id: PeerId, version: u32) {
        let is_believed = |&index: &usize| {
            let contact = &self.contacts[index];
            let is_source = [contact.feed.upstream, contact.feed.way()].contains(&Some(slot));
            is_source && contact.card.version <= version
        };
        if let Some(index) = self.contacts.index_of(id).filter(is_believed) {
            self.bury(index, version);
        } else {
            self.handle_refusal(slot, id);
        }
    }

    pub(super) fn bury(&mut self, index: usize, version: u32) {
        let id = self.contacts[index].id();
        self.contacts.note_departure(self.now, id, version);
        self.drop_contact(index, &Control::Gone { id, version });
    }

    fn drop_contact(&mut self, index: usize, word_to_subscribers: &Control) {
        let contact = self.remove_contact(index);
        for slot in contact.feed.upstream.into_iter().chain(contact.feed.asked.map(|(slot, _)| slot)) {
            self.control_lazily(slot, &Control::Drop(contact.id()));
        }
        for subscriber in &contact.subscribers {
            self.control(subscriber.slot, word_to_subscribers);
        }
    }

    /// Takes a link that has just been removed out of every feed.
    pub(super) fn unplug(&mut self, slot: Slot) {
        self.subscribers.retain(|each| each.slot != slot);
        for index in 0..self.contacts.len() {
            let contact = &mut self.contacts[index];
            contact.near_links.remove(slot);
            contact.subscribers.retain(|each| each.slot != slot);
            self.lose_source(index, slot);
        }
    }

    fn lose_source(&mut self, index: usize, slot: Slot) {
        let feed = &mut self.contacts[index].feed;
        let was_asked = feed.asked.take_if(|(asked, _)| *asked == slot).is_some();
        let was_upstream = feed.upstream.take_if(|upstream| *upstream == slot).is_some();
        feed.starved |= was_upstream;
        if !feed.starved || feed.asked.is_some() || !(was_asked || was_upstream) {
            return;
        }
        if feed.tries < 4 {
            self.find_source(index);
        }
        if self.contacts[index].feed.asked.is_none() {
            // With nobody left to ask here, those downstream had better look elsewhere at once.
            let id = self.contacts[index].id();
            for subscriber in std::mem::take(&mut self.contacts[index].subscribers) {
                self.control(subscriber.slot, &Control::Refuse(id));
            }
        }
    }

    fn find_source(&mut self, index: usize) {
        let (now, contact) = (self.now, &mut self.contacts[index]);
        let tries = contact.feed.tries;
        (contact.feed.starved, contact.feed.tries, contact.feed.retry_at) = (true, tries.saturating_add(1), now);
        // Those downstream are further from the avatar, so a limit near this peer's own hops rules out a loop.
        let max_hops = contact.feed.hops.max(2).saturating_add(tries / 2);
        match self.links.usable_to(now, contact.card.id).filter(|_| tries.is_multiple_of(4)) {
            Some(direct) => self.ask(index, direct, 0, Route::new()),
            None => self.ask_around(index, max_hops),
        }
    }

    /// Asks the link that is likeliest to have the contact's updates, with some chance so that tries differ.
    fn ask_around(&mut self, index: usize, max_hops: u8) {
        let contact = &self.contacts[index];
        let is_other =
            |slot| contact.subscribers.iter().all(|each| each.slot != slot) && contact.feed.upstream != Some(slot);
        let candidates = self.links.usable(self.now).filter_map(|(slot, link)| {
            let spot = link.spot.filter(|_| is_other(slot))?;
            let (distance, range) = (spot.ground_distance(&contact.spot), spot.range(&contact.spot));
            (distance <= KEEP * range).then(|| (slot, distance + range * self.rng.random::<f32>()))
        });
        if let Some((slot, _)) = candidates.min_by(|a, b| a.1.total_cmp(&b.1)) {
            self.ask(index, slot, max_hops, Route::new());
        }
    }

    /// Drops the contacts that are out of range or silent, mends feeds, and sends what was held back.
    pub(super) fn tend_feeds(&mut self, elapsed: Duration) {
        let (now, allowance) = (self.now, self.saturation.allowance());
        let (mut subscriptions, mut fetched) = (0, 0);
        for index in (0..self.contacts.len()).rev() {
            if self.contacts[index].course.is_moving() {
                self.locate(index);
            }
            let contact = &self.contacts[index];
            let is_silent = now > contact.alive_at + EXPIRY + allowance && now >= self.patient_until;
            let is_needed = !contact.subscribers.is_empty()
                || self.spot.ground_distance(&contact.spot) <= KEEP * self.spot.range(&contact.spot);
            if is_silent || (!is_needed && now > contact.learned_at + PROBATION) {
                self.drop_contact(index, &Control::Refuse(contact.id()));
                continue;
            }
            subscriptions += contact.subscribers.len();
            fetched += usize::from(contact.feed.hops > 1);
            let is_cut =
                || !contact.feed.starved && contact.feed.upstream.is_some_and(|slot| !self.links[slot].is_usable(now));
            if (now >= contact.feed.retry_at + allowance && now >= self.patient_until) || is_cut() {
                self.find_source(index);
            } else if contact.feed.hops > LONG_FEED
                && contact.feed.asked.is_none()
                && self.rng.random_bool(SHORTCUT_CHANCE)
            {
                self.ask_around(index, contact.feed.hops - 2);
            }
            self.tell_need(index);
            if self.contacts[index].drift.is_moving() || self.contacts[index].course.is_moving() {
                self.check_edge(index, now + super::view::MOVE_IN_FLIGHT);
            }
            if self.contacts[index].held {
                self.pass_on(index, Occasion::Leftover);
            }
        }
        self.publish(Occasion::Leftover);
        let load = Load {
            limit: self.upload.limit(),
            is_short: !self.upload.allows(now, Class::Bulk, 0),
            own: self.subscribers.len(),
            own_size: 2 * ENTRY + self.card.pose().len(),
            relayed: subscriptions,
            fetched,
        };
        self.pacing.adapt(elapsed, load);
    }
}
