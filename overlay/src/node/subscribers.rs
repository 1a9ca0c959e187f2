//! The giving end of a feed: who has asked for an avatar's updates, and sending them.

use super::{Node, feeds::MAX_HOPS};
use crate::{
    PeerId, Time,
    card::Card,
    link::{Queued, Slot},
    pacing::{Occasion, Subscriber},
    wire::{Age, Control, Entry, EntryKind, Want},
};

/// The most entries that wait on one link. Further updates are held, and the newest sent later.
const MAX_QUEUED: usize = 128;

impl Node {
    /// Sends this peer's card to its subscribers.
    pub(crate) fn publish(&mut self, occasion: Occasion) {
        for subscriber in self.subscribers.iter_mut().filter(|each| occasion == Occasion::New || each.held) {
            let link = &mut self.links[subscriber.slot];
            if let Some(haste) = self.pacing.admit(self.now, subscriber, link, &self.spot, true, occasion) {
                (link.out.own_card, link.used_at) = (true, self.now);
                link.out.prompt |= haste.prompt && self.settings.mechanisms.repeats;
                self.links.send_by(subscriber.slot, haste.by);
            }
        }
    }

    /// Sends a contact's card to its subscribers.
    pub(super) fn pass_on(&mut self, index: usize, occasion: Occasion) {
        let contact = &mut self.contacts[index];
        contact.held = false;
        for subscriber in contact.subscribers.iter_mut().filter(|each| occasion == Occasion::New || each.held) {
            let link = &mut self.links[subscriber.slot];
            subscriber.held = true;
            if link.out.entries.len() < MAX_QUEUED
                && let Some(haste) = self.pacing.admit(self.now, subscriber, link, &contact.spot, false, occasion)
            {
                let repeat = haste.prompt && self.settings.mechanisms.repeats;
                let entry = entry(&contact.card, contact.feed.hops, EntryKind::Feed);
                link.out.entries.push_back(Queued { entry, made_at: contact.made_at, repeat });
                (link.out.prompt, link.used_at) = (link.out.prompt || repeat, self.now);
                self.links.send_by(subscriber.slot, haste.by);
            }
            contact.held |= subscriber.held;
        }
    }

    /// Queues the card of a contact, or with `None` this peer's own, to leave by `by`.
    pub(crate) fn queue_card(&mut self, slot: Slot, subject: Option<usize>, kind: EntryKind, by: Time, repeat: bool) {
        let (card, hops, made_at) = match subject.map(|index| &self.contacts[index]) {
            Some(contact) => (&contact.card, contact.feed.hops, contact.made_at),
            None => (&self.card, 0, self.made_at),
        };
        let out = &mut self.links[slot].out;
        if out.entries.len() < 8 * MAX_QUEUED {
            out.entries.push_back(Queued { entry: entry(card, hops, kind), made_at, repeat });
            out.prompt |= repeat && self.pacing.is_lossy(self.now);
            self.links.send_by(slot, by);
        }
    }

    pub(super) fn handle_want(&mut self, slot: Slot, Want { id, max_hops, relaying, lead }: Want) {
        let subscriber = Subscriber::new(self.now, slot, relaying);
        if id == self.id() {
            self.subscribers.retain(|each| each.slot != slot);
            self.subscribers.push(subscriber);
            let by = self.pacing.soon(self.now, &self.links[slot]);
            let out = &mut self.links[slot].out;
            out.own_card = true;
            out.prompt |= self.pacing.is_lossy(self.now);
            return self.links.send_by(slot, by);
        }
        if let Some(lead) = lead.filter(|lead| lead.card.id == id && lead.card.fits(&self.world)) {
            self.follow_lead(*lead);
        }
        let is_choosy = max_hops < MAX_HOPS && self.pacing.is_overloaded();
        let source = self.contacts.index_of(id).filter(|&index| {
            let contact = &self.contacts[index];
            let is_subscribed = contact.subscribers.iter().any(|each| each.slot == slot);
            let feed = &contact.feed;
            let is_sound = !feed.starved && feed.upstream.is_some_and(|upstream| upstream != slot);
            is_sound && feed.hops <= max_hops && (is_subscribed || !is_choosy)
        });
        let Some(index) = source else {
            self.handle_drop(slot, id);
            let answer =
                self.contacts.departure(id).map_or(Control::Refuse(id), |version| Control::Gone { id, version });
            return self.control(slot, &answer);
        };
        self.contacts[index].subscribers.retain(|each| each.slot != slot);
        self.contacts[index].subscribers.push(subscriber);
        self.queue_card(slot, Some(index), EntryKind::Feed, self.pacing.soon(self.now, &self.links[slot]), true);
        self.tell_if_relaying(index);
    }

    /// Keeps the upstream's idea of whether this peer relays up to date.
    pub(super) fn tell_if_relaying(&mut self, index: usize) {
        let contact = &mut self.contacts[index];
        let (id, relaying) = (contact.card.id, !contact.subscribers.is_empty());
        if std::mem::replace(&mut contact.feed.relaying, relaying) != relaying
            && let Some(slot) = contact.feed.asked.map(|(slot, _)| slot).or(contact.feed.upstream)
        {
            let queue = if relaying { Self::control } else { Self::control_lazily };
            queue(self, slot, &Control::Relaying(id, relaying));
        }
    }

    pub(super) fn handle_relaying(&mut self, slot: Slot, id: PeerId, relaying: bool) {
        let subscribers = match self.contacts.find_mut(id) {
            Some(contact) => &mut contact.subscribers[..],
            None if id == self.card.id => &mut self.subscribers[..],
            None => return,
        };
        subscribers.iter_mut().filter(|each| each.slot == slot).for_each(|each| each.relaying = relaying);
    }

    pub(super) fn handle_drop(&mut self, slot: Slot, id: PeerId) {
        match self.contacts.find_mut(id) {
            Some(contact) => contact.subscribers.retain(|each| each.slot != slot),
            None if id == self.card.id => self.subscribers.retain(|each| each.slot != slot),
            None => {}
        }
    }
}

fn entry(card: &Card, hops: u8, kind: EntryKind) -> Entry {
    Entry { card: card.clone(), hops, age: Age::default(), kind }
}
