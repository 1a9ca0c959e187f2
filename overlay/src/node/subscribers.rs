//! The giving end of a feed: who has asked for an avatar's updates, and sending them.

use super::{Node, feeds::MAX_HOPS};
use crate::{
    PeerId, Time,
    card::Card,
    link::{Queued, Slot},
    pacing::{Occasion, Subscriber},
    wire::{Age, Control, Entry, EntryKind, Need, Want},
};

/// The most entries that wait on one link. Further updates are held, and the newest sent later.
const MAX_QUEUED: usize = 128;

impl Node {
    /// Sends this peer's card to its subscribers.
    pub(crate) fn publish(&mut self, occasion: Occasion) {
        let subject = self.track();
        for subscriber in self.subscribers.iter_mut().filter(|each| occasion == Occasion::New || each.held) {
            let link = &mut self.links[subscriber.slot];
            if let Some(haste) = self.pacing.admit(self.now, subscriber, link, &subject, true, occasion) {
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
        let subject = contact.track();
        for subscriber in contact.subscribers.iter_mut().filter(|each| occasion == Occasion::New || each.held) {
            let link = &mut self.links[subscriber.slot];
            subscriber.held = true;
            if link.out.entries.len() < MAX_QUEUED
                && let Some(haste) = self.pacing.admit(self.now, subscriber, link, &subject, false, occasion)
            {
                let repeat = haste.prompt && self.settings.mechanisms.repeats;
                let card = if haste.with_course { contact.card.clone() } else { contact.card.without_course() };
                let entry = entry(card, contact.feed.hops, EntryKind::Feed);
                link.out.entries.push_back(Queued { entry, made_at: subject.course.since, repeat });
                (link.out.prompt, link.used_at) = (link.out.prompt || repeat, self.now);
                self.links.send_by(subscriber.slot, haste.by);
            }
            contact.held |= subscriber.held;
        }
    }

    /// Queues the card of a contact, or with `None` this peer's own, to leave by `by`.
    pub(crate) fn queue_card(&mut self, slot: Slot, subject: Option<usize>, kind: EntryKind, by: Time, repeat: bool) {
        let (card, hops, made_at) = match subject.map(|index| &self.contacts[index]) {
            Some(contact) => (&contact.card, contact.feed.hops, contact.made_at()),
            None => (&self.card, 0, self.course.since),
        };
        let out = &mut self.links[slot].out;
        if out.entries.len() < 8 * MAX_QUEUED {
            out.entries.push_back(Queued { entry: entry(card.clone(), hops, kind), made_at, repeat });
            out.prompt |= repeat && self.pacing.is_lossy(self.now);
            self.links.send_by(slot, by);
        }
    }

    pub(super) fn handle_want(&mut self, slot: Slot, Want { id, max_hops, need, lead }: Want) {
        if id == self.id() {
            self.subscribers.retain(|each| each.slot != slot);
            self.subscribers.push(Subscriber::new(self.now, slot, need, self.course));
            let by =
                if need == Need::Course { self.in_step(slot) } else { self.pacing.soon(self.now, &self.links[slot]) };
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
        let subscriber = Subscriber::new(self.now, slot, need, self.contacts[index].course);
        self.contacts[index].subscribers.push(subscriber);
        self.queue_card(slot, Some(index), EntryKind::Feed, self.pacing.soon(self.now, &self.links[slot]), true);
        self.tell_need(index);
    }

    /// How many of a contact's updates this peer needs, for itself and its subscribers.
    pub(super) fn need_of(&self, index: usize) -> Need {
        let contact = &self.contacts[index];
        if contact.subscribers.iter().any(|each| each.need != Need::Course) {
            return Need::Relay;
        }
        let (hops, has_asked) = (contact.feed.hops.max(2), contact.feed.need != Need::Course);
        let is_near = || self.pacing.reckoning(self.now).may_soon_see(&self.track(), &contact.track(), hops, has_asked);
        if contact.nearby || !self.settings.mechanisms.pacing || is_near() { Need::View } else { Need::Course }
    }

    /// Keeps the upstream's idea of that up to date.
    pub(super) fn tell_need(&mut self, index: usize) {
        let need = self.need_of(index);
        let contact = &mut self.contacts[index];
        let is_streaming = contact.is_streaming();
        let (id, told) = (contact.id(), std::mem::replace(&mut contact.feed.need, need));
        if told != need
            && let Some(slot) = contact.feed.asked.map(|(slot, _)| slot).or(contact.feed.upstream)
        {
            // The avatar itself sees a viewer come as early as the viewer does.
            let matters = need == Need::Relay || told == Need::Relay || self.links[slot].peer != id;
            let queue = match (matters, need > told) {
                (true, true) => Self::control,
                (true, false) if is_streaming => Self::control_in_step,
                _ => Self::control_lazily,
            };
            queue(self, slot, &Control::Need(id, need));
        }
    }

    pub(super) fn handle_need(&mut self, slot: Slot, id: PeerId, need: Need) {
        let note = |subscribers: &mut [Subscriber]| {
            subscribers.iter_mut().filter(|each| each.slot == slot).for_each(|each| each.need = need);
        };
        if id == self.id() {
            note(&mut self.subscribers);
            self.publish(Occasion::Leftover);
        } else if let Some(index) = self.contacts.index_of(id) {
            note(&mut self.contacts[index].subscribers);
            self.pass_on(index, Occasion::Leftover);
            self.tell_need(index);
        }
    }

    pub(super) fn handle_drop(&mut self, slot: Slot, id: PeerId) {
        match self.contacts.find_mut(id) {
            Some(contact) => contact.subscribers.retain(|each| each.slot != slot),
            None if id == self.card.id => self.subscribers.retain(|each| each.slot != slot),
            None => {}
        }
        if let Some(index) = self.contacts.index_of(id) {
            self.tell_need(index);
        }
    }
}

fn entry(card: Card, hops: u8, kind: EntryKind) -> Entry {
    Entry { card, hops, age: Age::default(), kind }
}
