//! Carries out the loader's orders and the application's blocks.

use super::Peer;
use crate::{
    BlockError, BlockTarget, Event, JoinError, PeerId, Refusal,
    moderation::{Accepted, Change},
    transport::CloseReason,
    wire::operator::{BANNED, KICKED, Order, Ruling},
};

impl Peer {
    /// Drops the messages of an avatar, or of all with a subject. They stay visible, and are not told.
    pub fn block(&mut self, target: BlockTarget) -> Result<(), BlockError> {
        self.blocks.add(target)
    }

    /// Takes back a [`Self::block`] of the same target.
    pub fn unblock(&mut self, target: &BlockTarget) {
        self.blocks.remove(target);
    }

    /// Whether an avatar is blocked by its id or, once that is known, by its subject.
    pub fn is_blocked(&self, id: PeerId) -> bool {
        let links = self.transport.links();
        let subject = self.mail.subject_of(id).or_else(|| links[links.to(id)?].subject());
        self.blocks.covers(id, subject.as_deref())
    }

    /// Whether what `from` sent is to be dropped because of an order. That is counted.
    pub(super) fn refuses(&mut self, from: PeerId, subject: Option<&str>) -> bool {
        let is_barred = self.moderation.screen(from, subject);
        if is_barred {
            self.refusals.count(Refusal::BannedPeer);
            self.enforce();
        }
        is_barred
    }

    /// Whether the application is spared an event. An avatar's subject may be the first sign that it is banned.
    pub(super) fn withholds(&mut self, event: &Event) -> bool {
        match event {
            Event::Message { from, subject, .. } => {
                self.refuses(*from, subject.as_deref()) || self.blocks.covers(*from, subject.as_deref())
            }
            Event::Update(avatar) => self.refuses(avatar.id, avatar.subject.as_deref()),
            // Its `exit` follows, and must have an `enter` before it.
            Event::Enter(avatar) => {
                self.refuses(avatar.id, avatar.subject.as_deref());
                false
            }
            _ => false,
        }
    }

    #[inline(never)]
    pub(super) fn obey(&mut self, outcome: Result<Option<Accepted>, Refusal>) {
        match self.refusals.check(outcome).flatten() {
            Some(Accepted::Announcement(json)) => self.events.push_back(Event::Announcement(json)),
            Some(Accepted::Order(order)) => self.carry_out(&order),
            None => {}
        }
    }

    /// Leaves for good if the loader's refusal is a kick or a ban.
    pub(super) fn handle_refusal(&mut self, error: JoinError) {
        let is_final =
            matches!(&error, JoinError::Refused(reason) if reason.starts_with(BANNED) || reason.starts_with(KICKED));
        self.liveness.set_refused(true);
        self.events.push_back(Event::Refused(error));
        if is_final {
            self.leave(self.now);
        }
    }

    pub(super) fn tick_moderation(&mut self) {
        self.moderation.tick(self.now, &self.session, &mut self.transport);
        self.enforce();
    }

    fn carry_out(&mut self, order: &Order) {
        if order.ids().contains(&self.id()) {
            let reason = if matches!(order.ruling, Ruling::Kick(_)) { KICKED } else { BANNED };
            return self.handle_refusal(JoinError::Refused(reason.into()));
        }
        if matches!(order.ruling, Ruling::Ban { .. }) {
            for (_, link) in self.transport.links().iter() {
                self.moderation.screen(link.peer(), link.subject().as_deref());
            }
            for contact in self.presence.contacts().iter() {
                self.moderation.screen(contact.id(), self.mail.subject_of(contact.id()).as_deref());
            }
        }
        self.enforce();
        self.moderation.tick(self.now, &self.session, &mut self.transport);
    }

    #[inline(never)]
    fn enforce(&mut self) {
        while let Some(change) = self.moderation.poll_change() {
            let (presence, mut net) = self.presence();
            match change {
                Change::Barred(id) => {
                    tracing::debug!(%id, "barred");
                    presence.bar(&mut net, id);
                    if let Some(slot) = net.links().to(id) {
                        net.transport.close_link(net.now, slot, CloseReason::Left);
                    }
                    self.dispatch_transport();
                    self.dispatch_presence();
                }
                Change::Unbarred(id) => presence.unbar(id),
            }
        }
    }
}
