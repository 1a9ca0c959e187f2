//! Passes orders on over links.
//!
//! A fresh order goes to every link, as the other end may have lost the loader without knowing it yet. Older ones go only
//! to a peer that asks, so that a long list costs nothing at each new link.

use std::time::Duration;

use super::orders::Orders;
use crate::{
    Capabilities, PeerId, Time,
    transport::{Slot, Transport, Urgency},
    util::Bucket,
    wire::{self, LinkExtension, operator::ModerationFrame},
};

/// An order counts as fresh for longer than a peer takes to find that its socket is dead.
const FRESH_FOR: Duration = Duration::from_secs(20);
/// Frames a second on all links together, and the burst. One order reaches every link at once, and many take turns.
const FRAMES_A_SECOND: f64 = 64.0;
/// Orders wait while a link's control frames are this many bytes behind.
const MAX_BACKLOG: usize = 4096;
/// A link that has brought this many invalid orders costs no more signature checks. An honest one brings some if the
/// loader's key has changed.
const MAX_INVALID: u8 = 32;

/// What has passed on one link.
struct Exchange {
    peer: PeerId,
    /// It is sent the orders that were issued from this time on.
    since: Time,
    /// The number of the last order that was sent or passed over.
    cursor: u64,
    has_asked: bool,
    was_asked: bool,
    invalid: u8,
}

pub(super) struct Gossip {
    links: Vec<Exchange>,
    /// The index of the link whose turn it is.
    turn: usize,
    allowance: Bucket,
}

impl Default for Gossip {
    fn default() -> Self {
        Self { links: Vec::new(), turn: 0, allowance: Bucket::new(FRAMES_A_SECOND, FRAMES_A_SECOND) }
    }
}

impl Gossip {
    pub(super) fn add_link(&mut self, clock: Time, peer: PeerId) {
        self.remove_link(peer);
        let since = clock - FRESH_FOR;
        self.links.push(Exchange { peer, since, cursor: 0, has_asked: false, was_asked: false, invalid: 0 });
    }

    pub(super) fn remove_link(&mut self, peer: PeerId) {
        self.links.retain(|link| link.peer != peer);
    }

    pub(super) fn clear(&mut self) {
        self.links.clear();
    }

    pub(super) fn is_heeded(&mut self, peer: PeerId) -> bool {
        self.link(peer).is_some_and(|link| link.invalid < MAX_INVALID)
    }

    pub(super) fn note_invalid(&mut self, peer: PeerId) {
        if let Some(link) = self.link(peer) {
            link.invalid = link.invalid.saturating_add(1);
        }
    }

    /// Once for each link, which from then on gets every order that arrives.
    pub(super) fn handle_catch_up(&mut self, peer: PeerId, since: Time) {
        if let Some(link) = self.link(peer).filter(|link| !link.has_asked && since < link.since) {
            (link.has_asked, link.since, link.cursor) = (true, since, 0);
        }
    }

    /// Asks for what was issued since the loader was last heard, at `heard` on its clock.
    pub(super) fn ask(&mut self, now: Time, heard: Time, transport: &mut Transport) {
        for link in self.links.iter_mut().filter(|link| !link.was_asked) {
            if let Some(slot) = ready(transport, link.peer) {
                link.was_asked = true;
                send(now, transport, slot, &ModerationFrame::CatchUp(heard - FRESH_FOR), Urgency::Piggyback);
            }
        }
    }

    pub(super) fn pass_on(&mut self, now: Time, orders: &Orders, transport: &mut Transport) {
        let mut idle = 0;
        while orders.newest() > 0 && idle < self.links.len() && self.allowance.level(now) >= 1.0 {
            self.turn = (self.turn + 1) % self.links.len();
            idle += 1;
            let link = &mut self.links[self.turn];
            let Some(slot) = ready(transport, link.peer) else { continue };
            let next = orders.after(link.cursor).iter().find(|held| held.order.issued >= link.since);
            link.cursor = next.map_or(orders.newest(), |held| held.number);
            if let Some(held) = next {
                send(now, transport, slot, &ModerationFrame::Order(held.signed.clone()), Urgency::Soon);
                self.allowance.spend(now, 1.0);
                idle = 0;
            }
        }
    }

    fn link(&mut self, peer: PeerId) -> Option<&mut Exchange> {
        self.links.iter_mut().find(|link| link.peer == peer)
    }
}

/// The link to `peer`, if its other end takes orders and it has room.
fn ready(transport: &Transport, peer: PeerId) -> Option<Slot> {
    let links = transport.links();
    let is_ready =
        |&slot: &Slot| links[slot].can(Capabilities::MODERATION) && links[slot].queue().control_backlog() < MAX_BACKLOG;
    links.to(peer).filter(is_ready)
}

fn send(now: Time, transport: &mut Transport, slot: Slot, frame: &ModerationFrame, urgency: Urgency) {
    transport.send_extension(now, slot, LinkExtension::Moderation(wire::encode(frame).into()), urgency);
}
