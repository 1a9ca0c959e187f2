//! The receiving end of feeds: subscribes to each contact's updates, and mends feeds that break.

use std::time::Duration;

use rand::RngExt;

use super::{
    Presence,
    dead_reckoning::DeadReckoning,
    feed::HOP_LIMIT,
    link_access::LinkAccess,
    pacing::{Demand, Trigger},
    proximity::SlotSet,
    tree::OlderPeers,
};
use crate::{
    PeerId,
    geometry::KEEP,
    routing::KnownRoutes,
    timing::FEED_TIMEOUT,
    transport::{Slot, Urgency},
    wire::{Age, Card, Control, ENTRY_SIZE, Entry, EntryKind, Interest, MAX_ROUTE, Referral, Route, Subscription},
};

/// A new contact is kept this long even if it seems out of range, as its card may be old.
const NEW_CONTACT_GRACE: Duration = Duration::from_millis(1500);
/// How long the first update may take after subscribing, and how much longer for each further relay.
const ANSWER_TIME: Duration = Duration::from_millis(450);
const ANSWER_TIME_PER_HOP: Duration = Duration::from_millis(120);
/// A feed that crosses more links looks for a shorter way, with this chance at each tick.
const LONG_FEED: u8 = 3;
const SHORTCUT_CHANCE: f64 = 0.25;
/// As a source, a thin peer counts as further from the avatar by this part of their range.
const THIN_HANDICAP: f32 = 0.7;
/// A card that is more versions ahead of the upstream's than this was made up by a relay.
const MAX_VERSION_GAP: u32 = 100;
/// How many sources in a row are tried without waiting for a timeout.
const QUICK_RETRIES: u8 = 4;

impl Presence {
    /// An update that this peer subscribed to.
    pub(crate) fn handle_update(&mut self, net: &mut LinkAccess, slot: Slot, entry: Entry) {
        let id = entry.card.id();
        let Some(index) = self.contacts.index_of(id) else { return };
        let (contact, first_hand) = (&mut self.contacts[index], net.links()[slot].peer() == id);
        if let Some(old) = contact.feed.switch_to(slot) {
            let urgency = if contact.is_streaming() { Urgency::WithNextMove } else { Urgency::Piggyback };
            net.send(old, &Control::Unsubscribe(id), urgency);
        }
        if !contact.comes_over(slot) || entry.hops >= HOP_LIMIT {
            return;
        }
        if first_hand && contact.hops() > 1 {
            // This peer is now a shorter way to it, which is worth a new round of introductions.
            contact.links_in_range = SlotSet::default();
        }
        contact.feed.note_update(if first_hand { 1 } else { entry.hops.max(1) + 1 });
        let (new, old, made_at) = (entry.card.version(), contact.card.version(), net.now - entry.age.duration());
        let overrules = if first_hand { !contact.first_hand } else { old.saturating_sub(new) > MAX_VERSION_GAP };
        if !first_hand && !self.mechanisms.relays {
            contact.alive_at = made_at;
        } else if new > old || overrules {
            if let EntryKind::TimedFeed(moved_at) = entry.kind {
                contact.move_time = Some((new, moved_at));
            }
            self.update_contact(net, index, entry.card, made_at);
            self.contacts[index].first_hand = first_hand;
            if !self.contacts[index].subscribers.is_empty() {
                self.relay_card(net, index, Trigger::NewCard);
            }
            if self.contacts[index].feed.interest() == Interest::Course {
                self.update_interest(net, index);
            }
        }
        // The feed of a hidden contact stays overdue, so that it is soon asked for a fresh card.
        if self.reveal(net, index) {
            let contact = &mut self.contacts[index];
            contact.feed.note_alive(net.now, contact.alive_at);
        }
    }

    /// An update was shed unread. It shows that its avatar lives, but may have told of a change of course.
    pub(crate) fn handle_shed_update(&mut self, net: &LinkAccess, id: PeerId) {
        if let Some(contact) = self.contacts.find_mut(id) {
            (contact.alive_at, contact.course) = (net.now, contact.course.halted());
            contact.feed.note_shed(net.now);
        }
    }

    /// An introduction from the other end of a link. True if it made a new contact.
    pub(crate) fn handle_introduction(&mut self, net: &mut LinkAccess, slot: Slot, entry: Entry) -> bool {
        let Entry { card, hops, age, .. } = entry;
        if net.links()[slot].peer() == card.id() {
            self.contacts.remove_tombstone(card.id());
        } else if net.links().to(card.id()).is_some_and(|slot| net.links()[slot].is_about_to_speak(net.now)) {
            // Its own card is on the way, with its state.
            return false;
        }
        self.is_in_range(&card, age)
            && self.follow(net, slot, hops.saturating_add(1), Referral { card, age, route: Route::new() })
    }

    /// An introduction from afar, whose route starts at this peer. True if it made a new contact.
    pub(crate) fn handle_referral(&mut self, net: &mut LinkAccess, referral: Referral) -> bool {
        referral.card.fits(&self.world)
            && self.is_in_range(&referral.card, referral.age)
            && self.follow_referral(net, referral)
    }

    pub(crate) fn handle_unavailable(&mut self, net: &mut LinkAccess, slot: Slot, id: PeerId) {
        if let Some(index) = self.contacts.index_of(id) {
            self.lose_source(net, index, slot);
        }
    }

    /// A relay says that an avatar has left. Only the source of its updates is believed.
    pub(crate) fn handle_left(&mut self, net: &mut LinkAccess, slot: Slot, id: PeerId, version: u32) {
        let is_believed = self.contacts.find(id).is_some_and(|contact| {
            (contact.comes_over(slot) || contact.feed.next_hop() == Some(slot)) && contact.card.version() <= version
        });
        if is_believed { self.handle_goodbye(net, id, version) } else { self.handle_unavailable(net, slot, id) }
    }

    /// An avatar has left the world, and `version` is that of its last card.
    pub(crate) fn handle_goodbye(&mut self, net: &mut LinkAccess, id: PeerId, version: u32) {
        self.contacts.add_tombstone(net.now, id, version);
        if let Some(index) = self.contacts.index_of(id) {
            tracing::debug!(%id, "contact left the world");
            self.drop_contact(net, index, &Control::Left { id, version });
        }
    }

    /// Drops an avatar as one that has left, and keeps it from becoming a contact until [`Self::unbar`].
    pub(crate) fn bar(&mut self, net: &mut LinkAccess, id: PeerId) {
        self.contacts.set_barred(id, true);
        if self.contacts.find(id).is_some() {
            self.handle_goodbye(net, id, u32::MAX);
        }
    }

    pub(crate) fn unbar(&mut self, id: PeerId) {
        self.contacts.set_barred(id, false);
    }

    /// Drops the contacts that are out of range or silent, mends feeds, and sends what was held back.
    pub(crate) fn tick(&mut self, net: &mut LinkAccess, elapsed: Duration) {
        if self.policy.has_feeds {
            let own_size = 2 * ENTRY_SIZE + self.own.card().pose().len();
            let mut demand = Demand { own: self.subscribers.len(), own_size, relayed: 0, indirect: 0 };
            for index in (0..self.contacts.len()).rev() {
                self.check_contact(net, index, &mut demand);
            }
            self.send_own_card(net, Trigger::HeldCard);
            self.pacing.adapt(net, elapsed, demand);
        }
        self.contacts.expire_tombstones(net.now);
    }

    pub(super) fn follow_referral(&mut self, net: &mut LinkAccess, mut referral: Referral) -> bool {
        if referral.route.last() != Some(&referral.card.id()) || referral.route.len() > MAX_ROUTE {
            return false;
        }
        let routes = KnownRoutes::new(net.now, net.transport, &self.contacts);
        let Some((slot, hops)) = routes.shorten(&mut referral.route) else { return false };
        referral.route.retain(|&mut peer| peer != net.links()[slot].peer());
        self.follow(net, slot, hops.min(HOP_LIMIT.into()) as u8, referral)
    }

    /// Subscribes to the other end of a link that has just opened, if that is a contact.
    pub(super) fn subscribe_directly(&mut self, net: &mut LinkAccess, slot: Slot, peer: PeerId) {
        if let Some(index) = self.contacts.index_of(peer) {
            self.subscribe(net, index, slot, 0, Route::new());
        }
    }

    /// Takes a link that has closed out of every feed.
    pub(super) fn remove_from_feeds(&mut self, net: &mut LinkAccess, slot: Slot) {
        self.subscribers.retain(|each| each.slot() != slot);
        for index in 0..self.contacts.len() {
            let contact = &mut self.contacts[index];
            contact.links_in_range.remove(slot);
            contact.subscribers.retain(|each| each.slot() != slot);
            self.lose_source(net, index, slot);
        }
    }

    /// Tells the upstream if this peer needs more or fewer of a contact's updates than it last said.
    pub(super) fn update_interest(&mut self, net: &mut LinkAccess, index: usize) {
        self.report_older_peers(net.links(), index);
        let interest = self.interest_in(net, index);
        let contact = &mut self.contacts[index];
        let (is_streaming, before) = (contact.is_streaming(), contact.feed.set_interest(interest));
        if before != interest
            && let Some(slot) = contact.feed.pending().or(contact.feed.upstream())
        {
            // The avatar itself sees a viewer approach as early as the viewer does, so telling it can wait.
            let is_news = [interest, before].contains(&Interest::Relay) || net.links()[slot].peer() != contact.id();
            let urgency = match (is_news, interest > before) {
                (true, true) => Urgency::Soon,
                (true, false) if is_streaming => Urgency::WithNextMove,
                _ => Urgency::Piggyback,
            };
            net.send(slot, &Control::SetInterest(contact.id(), interest), urgency);
        }
    }

    /// How many of a contact's updates this peer needs, for itself and its subscribers.
    fn interest_in(&self, net: &LinkAccess, index: usize) -> Interest {
        let contact = &self.contacts[index];
        if contact.subscribers.iter().any(|each| each.interest() != Interest::Course) {
            return Interest::Relay;
        }
        let (hops, has_asked) = (contact.hops().max(2), contact.feed.interest() != Interest::Course);
        let reckoning = DeadReckoning::new(net.now, net.transport.latency().one_way());
        let is_near = || reckoning.may_soon_see(self.own.track(), &contact.track(), hops, has_asked);
        if contact.nearby || !self.mechanisms.pacing || is_near() { Interest::Viewer } else { Interest::Course }
    }

    fn is_in_range(&self, card: &Card, age: Age) -> bool {
        self.own.location().keeps(&card.location_after(&self.world, age.duration()))
    }

    /// Subscribes on `slot`, unless there is a better source. The referral's route leads on from there.
    fn follow(&mut self, net: &mut LinkAccess, slot: Slot, hops: u8, referral: Referral) -> bool {
        let Referral { card, age, route } = referral;
        let (id, made_at) = (card.id(), net.now - age.duration());
        if age.duration() > FEED_TIMEOUT {
            return false;
        }
        let known = self.contacts.index_of(id);
        let Some(index) = known.or_else(|| self.add_contact(net, card.clone(), made_at)) else { return false };
        let (contact, feed) = (&self.contacts[index], &self.contacts[index].feed);
        let is_newer = card.version() > contact.card.version();
        // A route that has not delivered yet may have broken, so prefer a newer one.
        let is_superseded = !feed.has_delivered() && !route.is_empty() && is_newer;
        let needs_source = feed.is_stalled() || feed.upstream().is_none() || is_superseded;
        if !needs_source && (hops >= feed.expected_hops() || contact.comes_over(slot)) {
            return false;
        }
        if needs_source && is_newer {
            self.update_contact(net, index, card, made_at);
        }
        match net.links().usable_to(net.now, id) {
            Some(direct) => self.subscribe(net, index, direct, 0, Route::new()),
            None => self.subscribe(net, index, slot, if needs_source { HOP_LIMIT } else { hops - 1 }, route),
        }
        self.contacts[index].feed.start_with_pending(hops);
        known.is_none()
    }

    /// `onward` is the route from the other end of the link to the avatar, if that end may not know one.
    fn subscribe(&mut self, net: &mut LinkAccess, index: usize, slot: Slot, max_hops: u8, onward: Route) {
        let interest = self.interest_in(net, index);
        let contact = &mut self.contacts[index];
        let id = contact.id();
        let wait = ANSWER_TIME + ANSWER_TIME_PER_HOP * onward.len() as u32 + net.transport.batching().ack_delay() * 2;
        contact.feed.set_interest(interest);
        if let Some(earlier) = contact.feed.note_request(slot, max_hops.saturating_add(1), net.now + wait) {
            net.send(earlier, &Control::Unsubscribe(id), Urgency::Piggyback);
        }
        let referral = (!onward.is_empty()).then(|| Box::new(contact.referral(net.now, onward)));
        let can_wait = interest == Interest::Course && net.links()[slot].peer() == id;
        let urgency = if can_wait { Urgency::WithNextMove } else { Urgency::Soon };
        net.send(slot, &Control::Subscribe(Subscription { id, max_hops, interest, referral }), urgency);
        // A new subscription starts with no word of older peers.
        contact.feed.set_older_peers(OlderPeers::None);
        self.report_older_peers(net.links(), index);
    }

    fn drop_contact(&mut self, net: &mut LinkAccess, index: usize, notice: &Control) {
        let contact = self.remove_contact(net, index);
        for slot in contact.feed.upstream().into_iter().chain(contact.feed.pending()) {
            net.send(slot, &Control::Unsubscribe(contact.id()), Urgency::Piggyback);
        }
        for subscriber in &contact.subscribers {
            net.send(subscriber.slot(), notice, Urgency::Soon);
        }
    }

    fn lose_source(&mut self, net: &mut LinkAccess, index: usize, slot: Slot) {
        if !self.contacts[index].feed.lose(slot) {
            return;
        }
        if self.contacts[index].feed.retries() < QUICK_RETRIES {
            self.find_source(net, index);
        }
        let contact = &mut self.contacts[index];
        if contact.feed.pending().is_none() {
            // Nobody is left to ask here, so those downstream had better look elsewhere at once.
            for subscriber in std::mem::take(&mut contact.subscribers) {
                net.send(subscriber.slot(), &Control::Unavailable(contact.id()), Urgency::Soon);
            }
        }
    }

    fn find_source(&mut self, net: &mut LinkAccess, index: usize) {
        let contact = &mut self.contacts[index];
        let retries = contact.feed.retry(net.now);
        tracing::trace!(id = %contact.id(), retries, "feed stalled");
        // Those downstream are further from the avatar, so a hop limit near this peer's own hops rules out a loop.
        let max_hops = contact.hops().max(2).saturating_add(retries / 2);
        match net.links().usable_to(net.now, contact.id()).filter(|_| retries.is_multiple_of(4)) {
            Some(direct) => self.subscribe(net, index, direct, 0, Route::new()),
            None => self.subscribe_nearby(net, index, max_hops),
        }
    }

    /// Subscribes with the link that is likeliest to have the contact's updates, with some noise so that retries differ.
    pub(super) fn subscribe_nearby(&mut self, net: &mut LinkAccess, index: usize, max_hops: u8) {
        let contact = &self.contacts[index];
        let candidates = net.transport.links().usable(net.now).filter_map(|(slot, link)| {
            let other = self.link_location(slot).filter(|_| !contact.flows_through(slot))?;
            let (distance, range) = (other.ground_distance(&contact.location), other.range(&contact.location));
            let handicap = if link.is_thin() { THIN_HANDICAP } else { 0.0 };
            (distance <= KEEP * range).then(|| (slot, distance + range * (handicap + net.rng.random::<f32>())))
        });
        if let Some((slot, _)) = candidates.min_by(|a, b| a.1.total_cmp(&b.1)) {
            self.subscribe(net, index, slot, max_hops, Route::new());
        }
    }

    fn check_contact(&mut self, net: &mut LinkAccess, index: usize, demand: &mut Demand) {
        if self.contacts[index].course.is_moving() {
            self.relocate(net, index);
        }
        let (now, contact) = (net.now, &self.contacts[index]);
        let is_silent = net.transport.is_overdue(now, net.transport.contact_deadline(contact.alive_at));
        let is_needed = !contact.subscribers.is_empty() || self.own.location().keeps(&contact.location);
        if is_silent || (!is_needed && now > contact.learned_at() + NEW_CONTACT_GRACE) {
            tracing::debug!(id = %contact.id(), is_silent, was_nearby = contact.nearby, "contact dropped");
            return self.drop_contact(net, index, &Control::Unavailable(contact.id()));
        }
        demand.relayed += contact.subscribers.len();
        demand.indirect += usize::from(contact.hops() > 1);
        let feed = &contact.feed;
        let is_cut = || !feed.is_stalled() && feed.upstream().is_some_and(|slot| !net.links()[slot].is_usable(now));
        // Where each hop waits for a batch, an avatar in sight is worth a shorter way sooner.
        let has_gap = !net.transport.batching().least_gap().is_zero();
        let long_feed = LONG_FEED - u8::from(has_gap && contact.nearby);
        let burdens_thin_peer = feed.hops() > 1
            && !net.transport.is_thin()
            && feed.upstream().is_some_and(|slot| net.links()[slot].is_thin());
        // A feed that stalled may have moved to a relay although the avatar's own link has lasted.
        let is_settled_on_relay = contact.nearby && feed.hops() > 1 && feed.pending().is_none();
        let unused_link = is_settled_on_relay.then(|| net.links().usable_to(now, contact.id())).flatten();
        if net.transport.is_overdue(now, feed.retry_at()) || is_cut() {
            self.find_source(net, index);
        } else if let Some(direct) = unused_link {
            self.subscribe(net, index, direct, 0, Route::new());
        } else if feed.hops() > long_feed && feed.pending().is_none() && net.rng.random_bool(SHORTCUT_CHANCE) {
            self.subscribe_nearby(net, index, feed.hops() - 2);
        } else if feed.pending().is_none() && burdens_thin_peer && net.rng.random_bool(SHORTCUT_CHANCE) {
            self.subscribe_nearby(net, index, feed.hops() - 1);
        }
        self.update_interest(net, index);
        if self.contacts[index].stride.is_moving() || self.contacts[index].course.is_moving() {
            self.check_edge_after_move(net, index);
        }
        if self.contacts[index].held {
            self.relay_card(net, index, Trigger::HeldCard);
        }
    }
}
