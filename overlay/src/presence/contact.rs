//! One avatar that a peer tracks.

use std::time::Duration;

use smallvec::SmallVec;

use super::{
    dead_reckoning::Track, dial_backoff::DialBackoff, feed::Feed, pacing::Subscriber, proximity::SlotSet,
    stride::Stride,
};
use crate::{
    MoveTime, PeerId, Time, World,
    geometry::{Course, Location},
    transport::{Links, Slot},
    wire::{Age, Card, Flag, Interest, Referral, Route},
};

pub(crate) struct Contact {
    /// As in its card while it is nearby, and otherwise as predicted at the last tick.
    pub(super) location: Location,
    pub(super) course: Course,
    /// The application has been told `enter`, and not yet `exit`.
    pub(super) nearby: bool,
    /// This peer has moved away from it, and `exit` fires then unless a newer card comes first.
    pub(super) exit_at: Option<Time>,
    /// After this peer's own silence, it enters again only with an update that comes after this.
    pub(super) hidden_until: Option<Time>,
    /// The card came from the avatar itself.
    pub(super) first_hand: bool,
    /// When the avatar made the card, or when a newer one was shed unread.
    pub(super) alive_at: Time,
    /// How long the card waited in the inbox. Timeouts leave that out, or a backlog would make everyone exit.
    pub(super) inbox_wait: Duration,
    pub(super) stride: Stride,
    pub(super) card: Card,
    /// When the avatar was at the position of the card with this version.
    pub(super) move_time: Option<(u32, MoveTime)>,
    pub(super) feed: Feed,
    /// The links that its updates are relayed to.
    pub(super) subscribers: SmallVec<[Subscriber; 2]>,
    /// Some subscriber lacks the newest card.
    pub(super) held: bool,
    /// The links whose other ends were last seen in range of it.
    pub(super) links_in_range: SlotSet,
    pub(super) backoff: DialBackoff,
    learned_at: Time,
}

impl Contact {
    pub(super) fn new(now: Time, world: &World, card: Card, made_at: Time) -> Self {
        Self {
            location: card.location(world),
            course: card.course(world, made_at),
            nearby: false,
            exit_at: None,
            hidden_until: None,
            first_hand: false,
            alive_at: made_at,
            inbox_wait: Duration::ZERO,
            stride: Stride::default(),
            card,
            move_time: None,
            feed: Feed::default(),
            subscribers: SmallVec::new(),
            held: false,
            links_in_range: SlotSet::default(),
            backoff: DialBackoff::default(),
            learned_at: now,
        }
    }

    pub(crate) fn id(&self) -> PeerId {
        self.card.id()
    }

    pub(crate) fn card(&self) -> &Card {
        &self.card
    }

    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    /// When the avatar made the card, on this peer's clock.
    pub(crate) fn made_at(&self) -> Time {
        self.course.since()
    }

    /// When it became a contact.
    pub(crate) fn learned_at(&self) -> Time {
        self.learned_at
    }

    pub(crate) fn is_nearby(&self) -> bool {
        self.nearby
    }

    /// Whether it moves so often that it has a course.
    pub(crate) fn is_walking(&self) -> bool {
        self.course.is_moving()
    }

    /// How many links its updates cross.
    pub(crate) fn hops(&self) -> u8 {
        self.feed.hops()
    }

    /// Whether its updates are overdue.
    pub(crate) fn is_stalled(&self) -> bool {
        self.feed.is_stalled()
    }

    /// Whether its updates come over this link, or are relayed to it.
    pub(crate) fn flows_through(&self, slot: Slot) -> bool {
        self.comes_over(slot) || self.has_subscriber(slot)
    }

    /// The link that its updates come over.
    pub(crate) fn upstream(&self) -> Option<Slot> {
        self.feed.upstream()
    }

    pub(crate) fn comes_over(&self, slot: Slot) -> bool {
        self.feed.upstream() == Some(slot)
    }

    pub(crate) fn has_subscriber(&self, slot: Slot) -> bool {
        self.subscribers.iter().any(|each| each.slot() == slot)
    }

    /// False for a while after a link to it has closed or failed.
    pub(crate) fn may_be_dialled(&self, now: Time) -> bool {
        self.backoff.allows(now)
    }

    pub(crate) fn referral(&self, now: Time, route: Route) -> Referral {
        Referral { card: self.card.clone(), age: Age::new(now - self.made_at()), route }
    }

    pub(super) fn track(&self) -> Track {
        Track { location: self.location, course: self.course }
    }

    /// Whether its updates come so fast that it pays to send a packet to stop them.
    pub(super) fn is_streaming(&self) -> bool {
        self.feed.interest() != Interest::Course && self.course.is_moving()
    }

    /// How many trips its updates take. A link through the loader is two.
    pub(super) fn trips(&self, links: &Links) -> u8 {
        self.hops().saturating_add(self.upstream().is_some_and(|slot| links[slot].is_via_loader()).into())
    }

    pub(super) fn replace_card(&mut self, world: &World, links: &Links, card: Card, made_at: Time) {
        let (location, steps) = (card.location(world), card.version().saturating_sub(self.card.version()));
        // The time since a heartbeat says nothing of a stride.
        let is_walking = !card.is(Flag::Still) && !self.card.is(Flag::Still);
        self.stride = if self.trips(links) > 1 && is_walking {
            self.stride.after(&self.location.moved_to(self.card.at()), &location, steps, made_at - self.made_at())
        } else {
            Stride::default()
        };
        (self.location, self.course, self.first_hand) = (location, card.course(world, made_at), false);
        (self.card, self.alive_at) = (card, self.alive_at.max(made_at));
    }
}
