//! Who is shut out by the loader's orders or blocked by the application, and which announcements are new.
//!
//! It decides, and the peer enforces. Orders come from the loader and over links, so they reach a peer that has lost it.

mod blocks;
mod gossip;
mod orders;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use self::{blocks::Blocks, orders::Change};
use self::{gossip::Gossip, orders::Orders};
use crate::{
    PeerId, Refusal, Time,
    bootstrap::Session,
    transport::Transport,
    wire::{
        self,
        operator::{Directive, ModerationFrame, Order, SignedDirective},
    },
};

/// Older announcements are refused. The loader repeats them for less long to a peer that reconnects.
const ANNOUNCEMENT_LIFETIME: Duration = Duration::from_secs(5 * 60);

/// A directive that is genuine and new.
#[derive(Debug, PartialEq)]
pub(crate) enum Accepted {
    Order(Order),
    Announcement(Vec<u8>),
}

#[derive(Default)]
pub(crate) struct Moderation {
    orders: Orders,
    gossip: Gossip,
    /// The time of the newest announcement.
    announced: Time,
}

impl Moderation {
    /// Whether an order shuts this peer out.
    #[inline]
    pub(crate) fn is_barred(&self, id: PeerId) -> bool {
        self.orders.is_barred(id)
    }

    /// The same for a peer whose ticket has shown its subject. If that is banned, the id is barred from now on.
    pub(crate) fn screen(&mut self, id: PeerId, subject: Option<&str>) -> bool {
        self.orders.screen(id, subject)
    }

    /// The next id that has been barred, or is so no longer.
    pub(crate) fn poll_change(&mut self) -> Option<Change> {
        self.orders.poll_change()
    }

    /// `None` if it has come before.
    pub(crate) fn handle_directive(
        &mut self,
        now: Time,
        session: &Session,
        signed: SignedDirective,
    ) -> Result<Option<Accepted>, Refusal> {
        let clock = session.clock(now);
        match signed.read().ok_or(Refusal::InvalidOrder)? {
            Directive::Order(order) if !self.orders.is_new(&order) => Ok(None),
            Directive::Order(order) if clock < order.expiry() && session.is_from_loader(&signed) => {
                self.orders.add(order.clone(), signed);
                Ok(Some(Accepted::Order(order)))
            }
            Directive::Announcement { issued, .. } if issued <= self.announced.max(session.joined_at()) => Ok(None),
            Directive::Announcement { issued, json }
                if clock < issued + ANNOUNCEMENT_LIFETIME && session.is_from_loader(&signed) =>
            {
                self.announced = issued;
                Ok(Some(Accepted::Announcement(json.into_vec())))
            }
            _ => Err(Refusal::InvalidOrder),
        }
    }

    /// A frame came on the link to `from`.
    pub(crate) fn handle_frame(
        &mut self,
        now: Time,
        session: &Session,
        from: PeerId,
        bytes: &[u8],
    ) -> Result<Option<Accepted>, Refusal> {
        let outcome = match wire::decode(bytes) {
            Some(ModerationFrame::CatchUp(since)) => {
                self.gossip.handle_catch_up(from, since);
                Ok(None)
            }
            // An announcement that came this way could overtake an earlier one, which would then pass for a replay.
            Some(ModerationFrame::Order(signed))
                if self.gossip.is_heeded(from) && matches!(signed.read(), Some(Directive::Order(_))) =>
            {
                self.handle_directive(now, session, signed)
            }
            _ => Err(Refusal::InvalidOrder),
        };
        outcome.inspect_err(|_| self.gossip.note_invalid(from))
    }

    pub(crate) fn handle_link_opened(&mut self, clock: Time, peer: PeerId) {
        self.gossip.add_link(clock, peer);
    }

    pub(crate) fn handle_link_closed(&mut self, peer: PeerId) {
        self.gossip.remove_link(peer);
    }

    /// The peer has closed every link at once.
    pub(crate) fn forget_links(&mut self) {
        self.gossip.clear();
    }

    /// Forgets the orders that have expired, passes on new ones, and asks for those that it may have missed.
    #[inline(never)]
    pub(crate) fn tick(&mut self, now: Time, session: &Session, transport: &mut Transport) {
        self.orders.expire(session.clock(now));
        if !session.is_connected() {
            self.gossip.ask(now, session.clock(session.heard_at()), transport);
        }
        self.gossip.pass_on(now, &self.orders, transport);
    }
}
