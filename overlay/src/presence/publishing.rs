//! The sending end of feeds: who has subscribed to an avatar's updates, and sending them.

use super::{
    Presence,
    feed::HOP_LIMIT,
    link_access::LinkAccess,
    pacing::{Candidate, Subscriber, Trigger},
    proximity::LinkedPositions,
};
use crate::{
    PeerId, Time,
    transport::{QueuedCard, Slot, Urgency},
    wire::{Age, Card, Control, Entry, EntryKind, Interest, Subscription},
};

/// The most updates that wait on one link. Further ones are held, and the newest is sent later.
const MAX_QUEUED_UPDATES: usize = 128;
/// The same, with introductions and first cards, which are dropped past it.
const MAX_QUEUED_CARDS: usize = 1024;

impl Presence {
    pub(crate) fn handle_subscription(&mut self, net: &mut LinkAccess, slot: Slot, subscription: Subscription) {
        let Subscription { id, max_hops, interest, referral } = subscription;
        net.transport.hurry(slot);
        self.add_tree_news(net.links(), slot, id, None);
        if id == self.own.id() {
            self.subscribers.retain(|each| each.slot() != slot);
            self.subscribers.push(Subscriber::new(net.now, slot, interest, *self.own.course()));
            let urgency = if interest == Interest::Course { Urgency::WithNextMove } else { Urgency::Soon };
            return net.transport.send_own_card(slot, net.send_time(slot, urgency), net.is_lossy());
        }
        if let Some(referral) = referral.filter(|referral| referral.card.id() == id && referral.card.fits(&self.world))
        {
            self.follow_referral(net, *referral);
        }
        // A subscriber with a hop limit has another source already, and only looks for a shorter way.
        let declines_new = max_hops < HOP_LIMIT && self.pacing.is_overloaded();
        let source = self.contacts.index_of(id).filter(|&index| {
            let contact = &self.contacts[index];
            let is_fed = !contact.is_stalled() && contact.feed.upstream().is_some_and(|upstream| upstream != slot);
            is_fed && contact.hops() <= max_hops && (contact.has_subscriber(slot) || !declines_new)
        });
        let Some(index) = source else {
            self.handle_unsubscribe(net, slot, id);
            let answer =
                self.contacts.tombstone(id).map_or(Control::Unavailable(id), |version| Control::Left { id, version });
            return net.send(slot, &answer, Urgency::Soon);
        };
        let contact = &mut self.contacts[index];
        contact.subscribers.retain(|each| each.slot() != slot);
        contact.subscribers.push(Subscriber::new(net.now, slot, interest, contact.course));
        self.send_card(net, slot, Some(index), EntryKind::Feed, net.send_time(slot, Urgency::Soon), true);
        self.update_interest(net, index);
    }

    pub(crate) fn handle_interest(&mut self, net: &mut LinkAccess, slot: Slot, id: PeerId, interest: Interest) {
        if self.branches(id).any(|branch| branch.slot == slot && branch.interest < interest) {
            self.add_tree_news(net.links(), slot, id, None);
        }
        let set = |subscribers: &mut [Subscriber]| {
            subscribers.iter_mut().filter(|each| each.slot() == slot).for_each(|each| each.set_interest(interest));
        };
        if id == self.own.id() {
            set(&mut self.subscribers);
            self.send_own_card(net, Trigger::HeldCard);
        } else if let Some(index) = self.contacts.index_of(id) {
            set(&mut self.contacts[index].subscribers);
            self.relay_card(net, index, Trigger::HeldCard);
            self.update_interest(net, index);
        }
    }

    pub(crate) fn handle_unsubscribe(&mut self, net: &mut LinkAccess, slot: Slot, id: PeerId) {
        if id == self.own.id() {
            self.subscribers.retain(|each| each.slot() != slot);
        } else if let Some(index) = self.contacts.index_of(id) {
            self.contacts[index].subscribers.retain(|each| each.slot() != slot);
            self.update_interest(net, index);
        }
    }

    /// Queues one card outside any feed's pacing: that of the contact at `subject`, or with `None` this peer's own.
    pub(crate) fn send_card(
        &self,
        net: &mut LinkAccess,
        slot: Slot,
        subject: Option<usize>,
        kind: EntryKind,
        by: Time,
        retransmit: bool,
    ) {
        let (card, hops, made_at) = match subject.map(|index| &self.contacts[index]) {
            Some(contact) => (contact.card(), contact.hops(), contact.made_at()),
            None => (self.own.card(), 0, self.own.course().since()),
        };
        if net.links()[slot].queue().cards() < MAX_QUEUED_CARDS {
            let queued = QueuedCard { entry: entry(card.clone(), hops, kind), made_at, retransmit };
            net.transport.send_card(slot, queued, by, retransmit && net.is_lossy());
        }
    }

    /// The pairs of a contact's index and a link whose other end has come into its range since the last call.
    pub(crate) fn find_new_pairs(&mut self, linked: &LinkedPositions) -> Vec<(usize, Slot)> {
        let mut pairs = Vec::new();
        for index in 0..self.contacts.len() {
            let contact = &mut self.contacts[index];
            if !contact.is_stalled() {
                let (offset, watch) = (self.own.location().offset(&contact.location), contact.location.watch());
                linked.search(offset, watch, &mut contact.links_in_range, |slot| pairs.push((index, slot)));
            }
        }
        pairs
    }

    pub(super) fn send_own_card(&mut self, net: &mut LinkAccess, trigger: Trigger) {
        if trigger == Trigger::NewCard {
            self.pacing.note_own_card(net);
        }
        let update = Candidate { subject: self.own.track(), is_own: true, trigger };
        for subscriber in self.subscribers.iter_mut().filter(|each| trigger == Trigger::NewCard || each.is_held()) {
            let slot = subscriber.slot();
            if let Some(plan) = self.pacing.admit(net, subscriber, self.link_ends.get(slot), &update) {
                net.transport.usage(slot).mark_used(net.now);
                net.transport.send_own_card(slot, plan.by, plan.urgent_ack && self.mechanisms.repeats);
            }
        }
    }

    pub(super) fn relay_card(&mut self, net: &mut LinkAccess, index: usize, trigger: Trigger) {
        let contact = &mut self.contacts[index];
        contact.held = false;
        let update = Candidate { subject: &contact.track(), is_own: false, trigger };
        for subscriber in contact.subscribers.iter_mut().filter(|each| trigger == Trigger::NewCard || each.is_held()) {
            let slot = subscriber.slot();
            subscriber.hold();
            if net.links()[slot].queue().cards() < MAX_QUEUED_UPDATES
                && let Some(plan) = self.pacing.admit(net, subscriber, self.link_ends.get(slot), &update)
            {
                let retransmit = plan.urgent_ack && self.mechanisms.repeats;
                let card = if plan.with_velocity { contact.card.clone() } else { contact.card.without_velocity() };
                let entry = entry(card, contact.feed.hops(), EntryKind::Feed);
                let queued = QueuedCard { entry, made_at: update.subject.course.since(), retransmit };
                net.transport.usage(slot).mark_used(net.now);
                if plan.replaces {
                    net.transport.replace_card(slot, queued, plan.by, retransmit);
                } else {
                    net.transport.send_card(slot, queued, plan.by, retransmit);
                }
            }
            contact.held |= subscriber.is_held();
        }
    }
}

/// The age is filled in as the card leaves.
fn entry(card: Card, hops: u8, kind: EntryKind) -> Entry {
    Entry { card, hops, age: Age::default(), kind }
}
