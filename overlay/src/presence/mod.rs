//! Avatars: this peer's own, the contacts that it tracks, their feeds, and who enters and exits.
//!
//! A peer subscribes to each contact's updates on one link, and relays them to the links that subscribe with it. The
//! updates of each avatar so flow down a tree of their own, and the way up that tree is a route to the avatar.

mod contact;
mod contacts;
mod dead_reckoning;
mod dial_backoff;
mod feed;
mod lead_time;
mod link_access;
mod link_ends;
mod own_avatar;
mod pacing;
mod packet_rate;
mod policy;
mod proximity;
mod publishing;
mod ranking;
mod sight;
mod silence;
mod stride;
mod subscribing;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod tree;
#[cfg(feature = "published")]
mod without_feeds;

use std::{collections::VecDeque, time::Duration};

pub(crate) use self::{
    contact::Contact,
    contacts::Contacts,
    link_access::LinkAccess,
    own_avatar::OwnAvatar,
    policy::UpdatePolicy,
    proximity::{LinkedPositions, SlotSet},
    sight::{SightChange, Sighting},
    tree::{Branch, OlderPeers, TreeNews, TreeNotice},
};
use self::{
    lead_time::lead_time,
    link_ends::LinkEnds,
    pacing::{Pacing, Subscriber, Trigger},
    silence::Silence,
};
use crate::{
    Mechanisms, MoveError, PeerId, Position, Settings, Time, World,
    geometry::Location,
    transport::{CloseReason, LinkEvent, Slot},
    wire::Flag,
};

/// What the layers above need to know.
pub(crate) enum PresenceEvent {
    Sight(SightChange, Sighting),
    /// A contact's card names a version of its state that the one before did not.
    Profile {
        id: PeerId,
        version: u32,
        distance: f32,
    },
    /// A contact has begun or ceased to know or to own objects.
    ObjectFlags,
    /// An avatar is no contact any more.
    Forgotten(PeerId),
    LinkOpened(PeerId),
    LinkClosed {
        peer: PeerId,
        left: bool,
    },
}

pub(crate) struct Presence {
    world: World,
    policy: UpdatePolicy,
    mechanisms: Mechanisms,
    own: OwnAvatar,
    /// The links that get this peer's own updates.
    subscribers: Vec<Subscriber>,
    contacts: Contacts,
    link_ends: LinkEnds,
    pacing: Pacing,
    silence: Silence,
    /// When the next postponed `exit` is due.
    exits_due: Time,
    inbox_wait: Duration,
    events: VecDeque<PresenceEvent>,
    tree_news: VecDeque<TreeNews>,
}

impl Presence {
    pub(crate) fn new(id: PeerId, settings: &Settings) -> Self {
        Self {
            world: World::default(),
            policy: UpdatePolicy::DEFAULT,
            mechanisms: settings.mechanisms,
            own: OwnAvatar::new(id, settings),
            subscribers: Vec::new(),
            contacts: Contacts::default(),
            link_ends: LinkEnds::default(),
            pacing: Pacing::new(settings.mechanisms.pacing),
            silence: Silence::default(),
            exits_due: Time::NEVER,
            inbox_wait: Duration::ZERO,
            events: VecDeque::new(),
            tree_news: VecDeque::new(),
        }
    }

    /// Puts the avatar in a world, at `spawn` unless the application has chosen a position.
    pub(crate) fn enter(&mut self, world: World, spawn: Position, policy: UpdatePolicy) -> Result<(), MoveError> {
        self.own.enter(&world, spawn)?;
        (self.world, self.policy) = (world, policy);
        Ok(())
    }

    /// Forgets everyone, with no events.
    pub(crate) fn leave(&mut self) {
        self.contacts.clear();
        (self.link_ends, self.subscribers) = Default::default();
    }

    /// Has everyone exit and be forgotten, for a peer that will be back.
    pub(crate) fn announce_departure(&mut self, net: &LinkAccess) {
        self.exit_all(net);
        self.events.extend(self.contacts.iter().map(|contact| PresenceEvent::Forgotten(contact.id())));
    }

    pub(crate) fn world(&self) -> &World {
        &self.world
    }

    pub(crate) fn policy(&self) -> UpdatePolicy {
        self.policy
    }

    pub(crate) fn mechanisms(&self) -> &Mechanisms {
        &self.mechanisms
    }

    pub(crate) fn own(&self) -> &OwnAvatar {
        &self.own
    }

    pub(crate) fn contacts(&self) -> &Contacts {
        &self.contacts
    }

    /// Where the other end of a link is, if it is a contact.
    pub(crate) fn link_location(&self, slot: Slot) -> Option<Location> {
        self.link_ends.get(slot).map(|track| track.location)
    }

    /// The links that get this peer's own updates.
    pub(crate) fn subscribers(&self) -> impl Iterator<Item = Slot> {
        self.subscribers.iter().map(Subscriber::slot)
    }

    /// Whether it relays so much that further subscribers had better ask elsewhere.
    pub(crate) fn is_overloaded(&self) -> bool {
        self.pacing.is_overloaded()
    }

    /// True if a new card is called for.
    pub(crate) fn move_to(&mut self, now: Time, position: Position, pose: &[u8]) -> bool {
        self.own.move_to(now, position, pose, self.policy.sends_every_move)
    }

    /// True if a new card is called for.
    pub(crate) fn set_aoi(&mut self, aoi: f64) -> bool {
        self.own.set_aoi(aoi)
    }

    /// The version of this peer's state may have changed.
    pub(crate) fn set_profile(&mut self, version: u32) {
        self.own.set_profile(version);
    }

    /// How long the message that is being handled waited in the inbox. It adds to the age of the cards in it.
    pub(crate) fn set_inbox_wait(&mut self, wait: Duration) {
        self.inbox_wait = wait;
    }

    /// Sets a flag for this peer's next cards.
    pub(crate) fn advertise(&mut self, flag: Flag, on: bool) {
        self.own.set_flag(flag, on);
    }

    /// Sets a flag, and has every subscriber told soon if that changes it.
    pub(crate) fn announce_flag(&mut self, flag: Flag, on: bool) {
        if self.own.card().is(flag) != on {
            self.own.restate_flag(flag, on);
            self.subscribers.iter_mut().for_each(Subscriber::owe_next_card);
        }
    }

    /// When [`Self::publish_card`] is next due.
    pub(crate) fn card_due(&self) -> Time {
        self.silence.delay(self.own.due(self.policy, || self.subscribers.iter().any(Subscriber::is_relay)))
    }

    /// Makes this peer's next card and sends it. True if the avatar jumped or widened its AOI.
    pub(crate) fn publish_card(&mut self, net: &mut LinkAccess, profile: u32) -> bool {
        // A saturated peer's round trips are long for another reason, and more contacts would only add to its load.
        let knows_latency = self.policy.has_feeds && !net.transport.saturation().is_saturated();
        let latency = if knows_latency { net.transport.latency().one_way() } else { 0.0 };
        let jumped =
            self.own.make_card(net.now, &self.world, self.policy, profile, lead_time(latency, self.contacts.len()));
        self.check_edges(net);
        self.send_own_card(net, Trigger::NewCard);
        jumped
    }

    /// Takes the transport's link events. Call it after anything that may have opened or closed a link.
    #[inline]
    pub(crate) fn handle_link_events(&mut self, net: &mut LinkAccess) {
        while let Some(event) = net.transport.poll_event() {
            self.handle_link_event(net, event);
        }
    }

    pub(crate) fn poll_event(&mut self) -> Option<PresenceEvent> {
        self.events.pop_front()
    }

    #[inline(never)]
    fn handle_link_event(&mut self, net: &mut LinkAccess, event: LinkEvent) {
        match event {
            LinkEvent::Added(slot, peer) => self.link_ends.set(net, slot, self.contacts.find(peer).map(Contact::track)),
            LinkEvent::Connected(peer) => {
                if let Some(contact) = self.contacts.find_mut(peer) {
                    contact.backoff.note_connected();
                }
            }
            LinkEvent::Opened(slot, peer) => {
                self.events.push_back(PresenceEvent::LinkOpened(peer));
                if self.policy.has_feeds {
                    self.subscribe_directly(net, slot, peer);
                }
            }
            LinkEvent::Closed(slot, peer, reason) => {
                if let Some(contact) = self.contacts.find_mut(peer) {
                    contact.backoff.note_closed(net.now, reason);
                }
                self.link_ends.remove(slot);
                self.remove_from_feeds(net, slot);
                self.events.push_back(PresenceEvent::LinkClosed { peer, left: reason == CloseReason::Left });
            }
        }
    }
}
