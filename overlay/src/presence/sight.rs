//! Adds, updates and removes contacts, and says who enters, moves and exits.

use std::time::Duration;

use glam::Vec3;

use super::{Presence, PresenceEvent, contact::Contact, link_access::LinkAccess};
use crate::{
    Avatar, ContactInsight, RouteKind, Time,
    geometry::{EXIT, Location},
    timing::MIN_MOVE_GAP,
    transport::{ConnectionState, Links},
    util::bounded,
    wire::{Card, Interest},
};

/// Positions travel in whole millimetres, and an avatar exactly on the edge is inside.
const ROUNDING: f32 = 0.002;
/// How long a move that another avatar made just before this peer's own may still be on its way.
const MOVE_IN_FLIGHT: Duration = Duration::from_millis(150);
/// A walker whose card is older than this enters only if its predicted position is inside too.
const FRESH: Duration = Duration::from_millis(100);
/// With a card older than this it does not enter, and stays only while its predicted position is inside. A walker in
/// sight would have sent another by then, even if it had stopped.
const STALE: Duration = Duration::from_millis(500);
/// In seconds. ASR includes waits in inboxes, so no more than this of it counts as time on a link.
const MAX_HOP_TIME: f32 = 0.06;
/// The seconds between the cards of an avatar that moves in every frame.
const NEXT_FRAME: f32 = MIN_MOVE_GAP.as_secs_f32();

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum SightChange {
    Enter,
    Update,
    Exit,
}

/// An avatar without its state and subject, which mail keeps.
pub(crate) struct Sighting {
    pub(crate) avatar: Avatar,
    /// Whether it has either.
    pub(crate) has_profile: bool,
}

impl Presence {
    pub(crate) fn sighting(&self, now: Time, links: &Links, contact: &Contact) -> Sighting {
        let avatar = Avatar {
            id: contact.id(),
            position: contact.card.position(&self.world),
            direct: self.is_direct(links, contact),
            age: now - contact.made_at() + contact.inbox_wait,
            moved_at: contact.move_time.and_then(|(version, time)| (version == contact.card.version()).then_some(time)),
            pose: contact.card.pose().to_vec(),
            state: None,
            subject: None,
            claims: None,
        };
        Sighting { avatar, has_profile: contact.card.profile() != 0 }
    }

    pub(crate) fn describe(&self, links: &Links, contact: &Contact) -> ContactInsight {
        ContactInsight {
            id: contact.id(),
            position: contact.card.position(&self.world),
            nearby: contact.nearby,
            route: self.route_kind(links, contact),
            via: contact.feed.upstream().map(|slot| links[slot].peer()).filter(|&via| via != contact.id()),
            hops: contact.hops().max(1),
        }
    }

    pub(crate) fn route_kind(&self, links: &Links, contact: &Contact) -> RouteKind {
        if self.is_direct(links, contact) {
            RouteKind::Direct
        } else if contact.feed.upstream().is_some_and(|slot| links[slot].is_via_loader()) {
            RouteKind::Loader
        } else if contact.backoff.has_failed() {
            RouteKind::Blocked
        } else if links.to(contact.id()).is_some() {
            RouteKind::Opening
        } else {
            RouteKind::Budget
        }
    }

    /// When [`Self::check_edges`] is next due.
    pub(crate) fn exits_due(&self) -> Time {
        self.exits_due
    }

    /// Fires `enter` and `exit` for all that have crossed the AOI's edge.
    pub(crate) fn check_edges(&mut self, net: &LinkAccess) {
        self.exits_due = Time::NEVER;
        for index in 0..self.contacts.len() {
            self.check_edge_after_move(net, index);
        }
    }

    /// Makes a contact of an avatar that is none yet. `card` must fit the world.
    pub(super) fn add_contact(&mut self, net: &mut LinkAccess, card: Card, made_at: Time) -> Option<usize> {
        if card.id() == self.own.id() {
            return None;
        }
        let index = self.contacts.insert(Contact::new(net.now, &self.world, card, made_at))?;
        tracing::trace!(id = %self.contacts[index].id(), "new contact");
        self.note_card(net, index, 0, false);
        Some(index)
    }

    /// Replaces a contact's card. `card` must fit the world.
    pub(super) fn update_contact(&mut self, net: &mut LinkAccess, index: usize, card: Card, made_at: Time) {
        let contact = &mut self.contacts[index];
        let has_moved = card.at() != contact.card.at() || card.pose() != contact.card.pose();
        let old_profile = contact.card.profile();
        if card.differs_on_objects(&contact.card) {
            contact.subscribers.iter_mut().for_each(super::Subscriber::owe_next_card);
            self.events.push_back(PresenceEvent::ObjectFlags);
        }
        contact.replace_card(&self.world, net.links(), card, made_at);
        self.note_card(net, index, old_profile, has_moved);
    }

    pub(super) fn remove_contact(&mut self, net: &mut LinkAccess, index: usize) -> Contact {
        if self.contacts[index].nearby {
            self.announce(net, SightChange::Exit, index);
        }
        let contact = self.contacts.remove(index);
        if let Some(slot) = net.links().to(contact.id()) {
            self.link_ends.set(net, slot, None);
            // It is out of range, so it needs few of this peer's updates. It would say so itself, but not at once.
            let theirs = self.subscribers.iter_mut().filter(|each| each.slot() == slot && !each.is_relay());
            theirs.for_each(|subscriber| subscriber.set_interest(Interest::Course));
        }
        self.events.push_back(PresenceEvent::Forgotten(contact.id()));
        contact
    }

    /// Brings a contact's location up to date.
    pub(super) fn relocate(&mut self, net: &mut LinkAccess, index: usize) {
        let contact = &mut self.contacts[index];
        let at = if contact.nearby { contact.card.at() } else { contact.course.at(net.now) };
        contact.location = contact.location.moved_to(at);
        if let Some(slot) = net.links().to(contact.id()) {
            self.link_ends.set(net, slot, Some(contact.track()));
        }
    }

    /// For when the contact's card is not new. An exit then waits a little, as a move on its way may undo it.
    pub(super) fn check_edge_after_move(&mut self, net: &LinkAccess, index: usize) {
        self.check_edge(net, index, net.now + MOVE_IN_FLIGHT);
    }

    fn note_card(&mut self, net: &mut LinkAccess, index: usize, old_profile: u32, has_moved: bool) {
        let contact = &mut self.contacts[index];
        contact.inbox_wait = self.inbox_wait;
        let version = contact.card.profile();
        if version != 0 && version != old_profile {
            let distance = self.own.location().distance(&contact.location);
            self.events.push_back(PresenceEvent::Profile { id: contact.id(), version, distance });
        }
        // A heartbeat may have left just before a move that keeps the avatar in sight.
        let exit_at = if has_moved { net.now } else { net.now + MOVE_IN_FLIGHT };
        if !self.check_edge(net, index, exit_at) && has_moved && self.contacts[index].nearby {
            self.announce(net, SightChange::Update, index);
        }
        self.relocate(net, index);
    }

    /// Fires `enter` or `exit` if the contact has crossed the edge. An exit that its next move could undo waits for
    /// `exit_at`.
    #[inline]
    fn check_edge(&mut self, net: &LinkAccess, index: usize, exit_at: Time) -> bool {
        let (now, own, contact) = (net.now, self.own.location(), &mut self.contacts[index]);
        let edge = if contact.nearby { own.aoi() * EXIT } else { own.aoi() } + ROUNDING;
        let mut way = own.vector_to(&contact.location.moved_to(contact.card.at()));
        if contact.stride.is_moving() {
            let hop_time = (net.transport.latency().asr_ms() as f32 / 2000.0).min(MAX_HOP_TIME);
            let age = (now - contact.made_at()).as_secs_f32() + f32::from(contact.trips(net.links())) * hop_time;
            let is_batched = !net.transport.batching().least_gap().is_zero();
            way = if is_batched {
                // It may have turned since, so the nearest point of its way counts.
                nearest_point(way, contact.stride.travel(age + NEXT_FRAME).extend(0.0))
            } else {
                way + contact.stride.travel(age).extend(0.0)
            };
        }
        let distance = way.length();
        let is_inside = distance <= edge && contact.hidden_until.is_none() && !is_outdated(contact, own, edge, now);
        let has_crossed = is_inside != contact.nearby;
        let exit_at = contact.exit_at.take().map_or(exit_at, |earlier| earlier.min(exit_at));
        if has_crossed && contact.nearby && now < exit_at && distance <= edge + contact.location.speed() {
            contact.exit_at = Some(exit_at);
            self.exits_due = self.exits_due.min(exit_at);
            return false;
        }
        if has_crossed {
            contact.nearby = !contact.nearby;
            let change = if contact.nearby { SightChange::Enter } else { SightChange::Exit };
            self.announce(net, change, index);
        }
        has_crossed
    }

    pub(super) fn announce(&mut self, net: &LinkAccess, change: SightChange, index: usize) {
        let sighting = self.sighting(net.now, net.links(), &self.contacts[index]);
        self.events.push_back(PresenceEvent::Sight(change, sighting));
    }

    fn is_direct(&self, links: &Links, contact: &Contact) -> bool {
        if !self.policy.has_feeds {
            return links.to(contact.id()).is_some_and(|slot| links[slot].connection() == ConnectionState::Open);
        }
        let is_its_link = |slot| links[slot].peer() == contact.id() && !links[slot].is_via_loader();
        contact.hops() == 1 && contact.feed.upstream().is_some_and(is_its_link)
    }
}

/// The point nearest the origin on the way from `start` by `travel`.
fn nearest_point(start: Vec3, travel: Vec3) -> Vec3 {
    start + travel * bounded(-start.dot(travel) / travel.length_squared().max(f32::EPSILON), 0.0, 1.0)
}

/// Whether a walker's card is too old to put it within `edge`. One that is out of sight sends few cards.
fn is_outdated(contact: &Contact, viewer: &Location, edge: f32, now: Time) -> bool {
    let age = now - contact.made_at();
    let is_predicted_outside = || viewer.distance(&contact.course.predict(contact.location, now)) > edge;
    match contact.nearby {
        _ if !contact.course.is_moving() => false,
        true => age > STALE && is_predicted_outside(),
        false => age > FRESH && (is_predicted_outside() || (age > STALE && !contact.stride.is_moving())),
    }
}
