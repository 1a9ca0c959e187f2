//! One message to all in the sender's AOI, signed once and carried down its feed tree in the links' batches.

pub(super) mod audience;
pub(super) mod frame;
mod load;
mod receiving;
mod relay;
pub(super) mod selection;
mod sending;
mod spares;
mod tickets;

use std::collections::VecDeque;

use self::{frame::Frame, relay::Relay, sending::Outgoing};
use super::{Mail, replay::ReplayGuard};
use crate::{
    PeerId, Refusals, Time,
    identity::Identity,
    presence::{Presence, TreeNews, TreeNotice},
    transport::{Slot, Transport, Urgency},
    wire::{self, LinkExtension},
};

/// A larger message goes as single ones, as it would not fit a batch. It has the peer crate's type byte too.
pub(super) const LARGEST_MULTICAST: usize = 1024 + 1;

/// What multicasts read and act through.
pub(crate) struct Surroundings<'a> {
    pub(crate) now: Time,
    /// The loader's.
    pub(crate) clock: Time,
    pub(crate) identity: &'a mut Identity,
    pub(crate) presence: &'a Presence,
    pub(crate) transport: &'a mut Transport,
    pub(crate) refusals: &'a mut Refusals,
}

impl Surroundings<'_> {
    fn send_notice(&mut self, slot: Slot, root: PeerId, notice: TreeNotice) {
        let frame = wire::encode(&Frame::Tree(root, notice));
        self.transport.send_extension(self.now, slot, LinkExtension::Multicast(frame.into()), Urgency::Soon);
    }
}

#[derive(Default)]
pub(super) struct Multicasts {
    /// This peer's reliable ones that wait for room on the links, oldest first.
    waiting: VecDeque<Outgoing>,
    relay: Relay,
    /// Kept apart, as a bare copy and a signed one may come in either order.
    passed_on: ReplayGuard,
    delivered: ReplayGuard,
}

impl Multicasts {
    /// Drops what has expired. Returns whether anything remains.
    pub(super) fn sweep(&mut self, now: Time) -> bool {
        self.relay.sweep(now) | self.passed_on.sweep(now) | self.delivered.sweep(now) | !self.waiting.is_empty()
    }
}

impl Mail {
    #[inline(never)]
    pub(crate) fn handle_tree_news(&mut self, cx: &mut Surroundings, TreeNews { root, peer, report }: TreeNews) {
        let Some(slot) = cx.transport.links().to(peer) else { return };
        let Some(older) = report else { return self.multicasts.relay.catch_up(cx, root, slot) };
        cx.send_notice(slot, root, TreeNotice::OlderPeers(older));
    }
}
