//! What a discovery method can read.

use std::time::Duration;

use super::Context;
use crate::{
    LinkPurpose, Mechanisms, PeerId, Time, World,
    geometry::Location,
    presence::{Contacts, LinkedPositions, OwnAvatar, Presence},
    routing::KnownRoutes,
    transport::{ConnectionState, Link, Saturation, Slot, Urgency},
};

/// One link, as it is now.
#[derive(Clone, Copy)]
pub(crate) struct LinkView<'a> {
    now: Time,
    slot: Slot,
    link: &'a Link,
    presence: &'a Presence,
}

impl LinkView<'_> {
    /// Names the link in commands, until it closes.
    pub(crate) fn slot(self) -> Slot {
        self.slot
    }

    pub(crate) fn peer(self) -> PeerId {
        self.link.peer()
    }

    /// Where the other end is, if it is a contact.
    pub(crate) fn location(self) -> Option<Location> {
        self.presence.link_location(self.slot)
    }

    pub(crate) fn connection(self) -> ConnectionState {
        self.link.connection()
    }

    pub(crate) fn purpose(self) -> LinkPurpose {
        self.link.purpose(self.now)
    }

    pub(crate) fn is_open(self) -> bool {
        self.link.is_open()
    }

    /// Open, and answering as far as is known.
    pub(crate) fn is_usable(self) -> bool {
        self.link.is_usable(self.now)
    }

    /// Whether an answer is long overdue.
    pub(crate) fn is_suspect(self) -> bool {
        self.link.is_suspect(self.now)
    }

    pub(crate) fn is_standing(self) -> bool {
        self.link.is_standing()
    }

    pub(crate) fn is_via_loader(self) -> bool {
        self.link.is_via_loader()
    }

    /// Whether it goes through the loader for want of a connection, and not just to start early.
    pub(crate) fn has_no_path(self) -> bool {
        self.link.has_no_path(self.now)
    }

    /// Whether the other end has answered its signals.
    pub(crate) fn is_answered(self) -> bool {
        self.link.is_answered()
    }

    /// Whether this end made the offer.
    pub(crate) fn is_dialled(self) -> bool {
        self.link.is_dialled()
    }

    /// Whether the other end is saturated.
    pub(crate) fn is_busy(self) -> bool {
        self.link.is_busy()
    }

    pub(crate) fn began(self) -> Time {
        self.link.began()
    }

    pub(crate) fn heard_at(self) -> Time {
        self.link.heard_at()
    }
}

impl Context<'_> {
    pub(crate) fn now(&self) -> Time {
        self.net.now
    }

    /// The loader's clock.
    pub(crate) fn clock(&self) -> Time {
        self.session.clock(self.net.now)
    }

    pub(crate) fn is_loader_connected(&self) -> bool {
        self.session.is_connected()
    }

    pub(crate) fn world(&self) -> &World {
        self.presence.world()
    }

    /// The world's side.
    pub(crate) fn size(&self) -> f32 {
        self.world().size as f32
    }

    pub(crate) fn mechanisms(&self) -> &Mechanisms {
        self.presence.mechanisms()
    }

    pub(crate) fn id(&self) -> PeerId {
        self.own().id()
    }

    pub(crate) fn own(&self) -> &OwnAvatar {
        self.presence.own()
    }

    /// Where this peer's avatar is.
    pub(crate) fn location(&self) -> &Location {
        self.own().location()
    }

    pub(crate) fn contacts(&self) -> &Contacts {
        self.presence.contacts()
    }

    /// The links that get this peer's own updates.
    pub(crate) fn subscribers(&self) -> impl Iterator<Item = Slot> {
        self.presence.subscribers()
    }

    pub(crate) fn link(&self, slot: Slot) -> LinkView<'_> {
        self.view(slot, &self.net.links()[slot])
    }

    pub(crate) fn link_to(&self, peer: PeerId) -> Option<LinkView<'_>> {
        self.net.links().to(peer).map(|slot| self.link(slot))
    }

    /// All links, open or opening.
    pub(crate) fn links(&self) -> impl Iterator<Item = LinkView<'_>> {
        self.net.links().iter().map(|(slot, link)| self.view(slot, link))
    }

    pub(crate) fn usable_links(&self) -> impl Iterator<Item = LinkView<'_>> {
        self.links().filter(|link| link.is_usable())
    }

    /// Where the contacts at the ends of usable links are.
    pub(crate) fn linked_positions(&self) -> LinkedPositions {
        let linked = self.usable_links().filter_map(|link| Some((link.slot(), link.location()?)));
        LinkedPositions::new(self.location(), self.net.links().span(), linked)
    }

    pub(crate) fn routes(&self) -> KnownRoutes<'_> {
        KnownRoutes::new(self.net.now, self.net.transport, self.contacts())
    }

    /// Whether this peer's upload is thin beside that of its links.
    pub(crate) fn leans_on_others(&self) -> bool {
        self.net.transport.leans_on_others(self.net.now)
    }

    /// The most links that the application allows. A thin peer holds fewer.
    pub(crate) fn link_budget(&self) -> usize {
        self.net.transport.link_budget().budget()
    }

    pub(crate) fn max_links(&self) -> usize {
        self.net.transport.link_budget().max_links()
    }

    /// Whether there is a budget for opening links.
    pub(crate) fn limits_opens(&self) -> bool {
        self.net.transport.link_budget().limits_opens()
    }

    /// Whether the avatar moves so seldom that, on a budget, those whom it passes are not worth a link.
    pub(crate) fn is_slow(&self) -> bool {
        self.limits_opens() && self.own().is_slow(self.net.now)
    }

    pub(crate) fn saturation(&self) -> &Saturation {
        self.net.transport.saturation()
    }

    /// How much longer than usual to wait for any answer, because of this peer's own lag.
    pub(crate) fn lag_allowance(&self) -> Duration {
        self.net.transport.lag_allowance()
    }

    /// Whether something that was to arrive by `deadline` is late by more than this peer's own lag explains.
    pub(crate) fn is_overdue(&self, deadline: Time) -> bool {
        self.net.transport.is_overdue(self.net.now, deadline)
    }

    /// Whether it relays so many updates that it should not invite more subscribers.
    pub(crate) fn is_overloaded(&self) -> bool {
        self.presence.is_overloaded()
    }

    /// The seconds that a packet takes over one link.
    pub(crate) fn latency(&self) -> f32 {
        self.net.transport.latency().one_way()
    }

    /// When something of this urgency would leave on a link.
    pub(crate) fn send_time(&self, slot: Slot, urgency: Urgency) -> Time {
        self.net.send_time(slot, urgency)
    }

    fn view<'a>(&'a self, slot: Slot, link: &'a Link) -> LinkView<'a> {
        LinkView { now: self.net.now, slot, link, presence: self.presence }
    }
}
