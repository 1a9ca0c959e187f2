//! Keeps the contact table, and tells the application who enters, moves and exits.

use std::time::Duration;

use super::Node;
use crate::{
    Avatar, Event, PeerId, RouteKind, Time,
    card::{Card, Flag, Spot},
    contacts::Contact,
    drift::Drift,
    link::Connection,
    mail::Arrival,
    pacing::EXIT,
    wire::Need,
};

/// Positions travel in whole millimetres, and an avatar exactly on the edge is inside.
const ROUNDING: f32 = 0.002;
/// How long a move that another avatar made just before this peer's own may still be on its way.
pub(super) const MOVE_IN_FLIGHT: Duration = Duration::from_millis(150);
/// The ages of a walker's card. After the first it enters only if its course agrees. After the second it does not enter,
/// and stays only if its course agrees: an avatar in sight would have sent another, even if it had stopped.
const FRESH: Duration = Duration::from_millis(100);
const STALE: Duration = Duration::from_millis(500);
/// ASR includes waits in inboxes, so no more than these seconds of it are taken for the time on a link.
const LONGEST_HOP: f32 = 0.06;

impl Node {
    /// Makes a contact of an avatar that is none yet. `card` must fit the world.
    pub(crate) fn add_contact(&mut self, card: Card, made_at: Time) -> Option<usize> {
        if card.id == self.id() {
            return None;
        }
        let (spot, course) = (card.spot(&self.world), card.course(&self.world, made_at));
        let index = self.contacts.insert(Contact::new(self.now, card, spot, course))?;
        self.note_card(index, 0, false);
        Some(index)
    }

    /// Replaces a contact's card. `card` must fit the world.
    pub(crate) fn update_contact(&mut self, index: usize, card: Card, made_at: Time) {
        let contact = &mut self.contacts[index];
        let changed = card.at != contact.card.at || card.pose() != contact.card.pose();
        let old_profile = contact.card.profile();
        let (spot, steps) = (card.spot(&self.world), card.version.saturating_sub(contact.card.version));
        // The time since a heartbeat says nothing of a stride.
        let is_walking = !card.is(Flag::Still) && !contact.card.is(Flag::Still);
        contact.drift = match contact.feed.hops > 1 && is_walking {
            true => {
                contact.drift.after(&contact.spot.moved_to(contact.card.at), &spot, steps, made_at - contact.made_at())
            }
            false => Drift::default(),
        };
        (contact.spot, contact.course, contact.first_hand) = (spot, card.course(&self.world, made_at), false);
        (contact.card, contact.alive_at) = (card, contact.alive_at.max(made_at));
        self.note_card(index, old_profile, changed);
    }

    fn note_card(&mut self, index: usize, old_profile: u32, changed: bool) {
        let contact = &self.contacts[index];
        if ![0, old_profile].contains(&contact.card.profile()) {
            self.mail.note_profile(self.now, contact.id(), contact.card.profile(), self.spot.distance(&contact.spot));
        }
        if !self.check_edge(index, self.now) && changed && self.contacts[index].nearby {
            self.events.push_back(Event::Update(self.avatar(&self.contacts[index])));
        }
        self.locate(index);
    }

    /// Brings a contact's spot up to date.
    pub(super) fn locate(&mut self, index: usize) {
        let contact = &mut self.contacts[index];
        contact.spot.at = if contact.nearby { contact.card.at } else { contact.course.at(self.now) };
        if let Some(slot) = self.links.to(contact.id()) {
            self.links[slot].locate(contact);
        }
    }

    /// Fires `enter` or `exit` if the contact has crossed the edge. An exit that its next move could undo waits for
    /// `exit_at`.
    #[inline]
    pub(super) fn check_edge(&mut self, index: usize, exit_at: Time) -> bool {
        let contact = &mut self.contacts[index];
        let edge = if contact.nearby { self.spot.aoi * EXIT } else { self.spot.aoi } + ROUNDING;
        let mut way = self.spot.way_to(&contact.spot.moved_to(contact.card.at));
        if contact.drift.is_moving() {
            let travel = f32::from(contact.feed.hops) * (self.counters.asr_ms as f32 / 2000.0).min(LONGEST_HOP);
            way += contact.drift.since((self.now - contact.made_at()).as_secs_f32() + travel).extend(0.0);
        }
        let distance = way.length();
        let crossed = (distance <= edge && !is_outdated(contact, &self.spot, edge, self.now)) != contact.nearby;
        let exit_at = contact.exit_at.take().map_or(exit_at, |earlier| earlier.min(exit_at));
        if crossed && contact.nearby && self.now < exit_at && distance <= edge + contact.spot.lead {
            contact.exit_at = Some(exit_at);
            self.exits_at = self.exits_at.min(exit_at);
            return false;
        }
        if crossed {
            contact.nearby = !contact.nearby;
            let event = if contact.nearby { Event::Enter } else { Event::Exit };
            self.events.push_back(event(self.avatar(&self.contacts[index])));
        }
        crossed
    }

    /// After this peer's own move, and at [`Self::exits_at`].
    pub(crate) fn check_edges(&mut self) {
        self.exits_at = Time::NEVER;
        for index in 0..self.contacts.len() {
            self.check_edge(index, self.now + MOVE_IN_FLIGHT);
        }
    }

    pub(crate) fn remove_contact(&mut self, index: usize) -> Contact {
        if self.contacts[index].nearby {
            self.events.push_back(Event::Exit(self.avatar(&self.contacts[index])));
        }
        let contact = self.contacts.remove(index);
        if let Some(slot) = self.links.to(contact.id()) {
            self.links[slot].spot = None;
            // It would say so itself, but only when a packet goes anyway.
            let viewers = self.subscribers.iter_mut().filter(|each| each.slot == slot && each.need == Need::View);
            viewers.for_each(|viewer| viewer.need = Need::Course);
        }
        self.mail.forget(self.now, contact.id());
        contact
    }

    pub(crate) fn avatar(&self, contact: &Contact) -> Avatar {
        let (id, has_profile) = (contact.id(), contact.card.profile() != 0);
        Avatar {
            id,
            position: contact.card.position(&self.world),
            direct: self.is_direct(contact),
            age: self.now - contact.made_at(),
            pose: contact.card.pose().to_vec(),
            state: has_profile.then(|| self.mail.state_of(id)).flatten(),
            subject: has_profile.then(|| self.mail.subject_of(id)).flatten(),
        }
    }

    pub(crate) fn nearby(&self, id: PeerId) -> Option<&Contact> {
        self.contacts.find(id).filter(|contact| contact.nearby)
    }

    fn is_direct(&self, contact: &Contact) -> bool {
        if self.is_published() {
            return self.links.to(contact.id()).is_some_and(|slot| self.links[slot].connection == Connection::Open);
        }
        let is_its_link = |slot| self.links[slot].peer == contact.id() && !self.links[slot].carried;
        contact.feed.hops == 1 && contact.feed.upstream.is_some_and(is_its_link)
    }

    pub(crate) fn route_kind(&self, contact: &Contact) -> RouteKind {
        if self.is_direct(contact) {
            RouteKind::Direct
        } else if contact.feed.upstream.is_some_and(|slot| self.links[slot].carried) {
            RouteKind::Loader
        } else if contact.failed_dials > 0 {
            RouteKind::Blocked
        } else if self.links.to(contact.id()).is_some() {
            RouteKind::Opening
        } else {
            RouteKind::Budget
        }
    }

    /// The next event. Mail is taken only now, as taking it gives its sender credit.
    pub(crate) fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front().or_else(|| self.mail.has_arrivals().then(|| self.next_arrival()).flatten())
    }

    #[inline(never)]
    fn next_arrival(&mut self) -> Option<Event> {
        loop {
            match self.mail.poll_arrival()? {
                Arrival::Message { from, data } => break Some(Event::Message { from, data }),
                Arrival::Sent(id, outcome) => break Some(Event::Sent(id, outcome)),
                Arrival::Profile(id) => {
                    if let Some(contact) = self.nearby(id) {
                        break Some(Event::Update(self.avatar(contact)));
                    }
                }
            }
        }
    }
}

/// Whether a walker's card is too old to put it within `edge`. One that is out of sight sends few.
fn is_outdated(contact: &Contact, viewer: &Spot, edge: f32, now: Time) -> bool {
    let age = now - contact.made_at();
    let has_gone_on = || viewer.distance(&contact.course.carry(contact.spot, now)) > edge;
    match contact.nearby {
        _ if !contact.course.is_moving() => false,
        true => age > STALE && has_gone_on(),
        false => age > FRESH && (has_gone_on() || (age > STALE && !contact.drift.is_moving())),
    }
}
