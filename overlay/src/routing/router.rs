//! Sends envelopes, relays those of others, and decides which to drop when the upload is short.

use std::time::Duration;

use serde_bytes::{ByteBuf, Bytes};
use smallvec::smallvec;

use super::routes::{KnownRoutes, NextHop};
use crate::{
    Channel, PeerId, Refusal, Refusals, Time,
    transport::{Link, Priority, Slot, Transport, Urgency},
    wire::{Capabilities, Control, Envelope, MAX_ROUTE, Packet, PayloadKind, ReturnPath, Route},
};

/// The most links that an envelope crosses.
const HOP_LIMIT: u8 = 64;
/// A link whose control frames are this many bytes behind takes no envelopes. Their senders all try again, and one that
/// is seconds late is of no use.
const MAX_BACKLOG: usize = 32 * 1024;
const MAX_BACKLOG_WHEN_SHORT: usize = 1024;
/// The most parcels that wait on a link. Mail retransmits what a relay drops.
const MAX_PARCELS: usize = 32;
/// On a link with a thin end, parcels up to this size share a batch, while no more than that many bytes wait for one.
const SMALL_PARCEL: usize = 400;
const MAX_BACKLOG_FOR_PARCELS: usize = 1000;
/// The most links on which parcels wait before mail is held back.
const MAX_LINKS_WITH_PARCELS: usize = 2;
/// A link that has carried an envelope is watched closely for this long.
const WATCH_TIME: Duration = Duration::from_secs(3);

/// How a parcel would travel to a peer just now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reachability {
    Direct,
    Relayed,
    /// Over a link through the loader, to a peer whose handshake shows that it cannot encrypt.
    /// The first release seals no answer there, so a request for its key would prove nothing.
    RelayedToOlder,
    /// The route has no room.
    Wait,
    /// There is no route. The loader could take a parcel if `has_upload`.
    NoRoute {
        has_upload: bool,
    },
}

/// An envelope that goes no further.
pub(crate) struct Delivered {
    pub(crate) back: ReturnPath,
    pub(crate) kind: PayloadKind,
    pub(crate) payload: Vec<u8>,
    /// False if it is for another peer, and is here only because there is no route onward.
    pub(crate) arrived: bool,
}

pub(crate) struct Router<'a> {
    now: Time,
    transport: &'a mut Transport,
    relayed: &'a dyn NextHop,
    refusals: &'a mut Refusals,
}

impl<'a> Router<'a> {
    pub(crate) fn new(
        now: Time,
        transport: &'a mut Transport,
        relayed: &'a dyn NextHop,
        refusals: &'a mut Refusals,
    ) -> Self {
        Self { now, transport, relayed, refusals }
    }

    /// Sends a payload along `ahead`, as from the peer that `back` leads to. Gives it back if there is no route.
    pub(crate) fn send(
        &mut self,
        ahead: Route,
        back: ReturnPath,
        kind: PayloadKind,
        payload: Vec<u8>,
    ) -> Result<(), Box<Envelope>> {
        self.forward(Box::new(Envelope { ahead, back, kind, payload: ByteBuf::from(payload) }))
    }

    pub(crate) fn reachability(&mut self, to: PeerId) -> Reachability {
        let (now, links) = (self.now, self.transport.links());
        let Some((slot, _)) = self.routes().first_hop(to) else {
            return Reachability::NoRoute { has_upload: self.transport.has_upload_for(now, Priority::Mail, 0) };
        };
        // A link through the loader may open before a signal has proved its sender, so parcels on it are sealed.
        let is_direct = links[slot].peer() == to && !links[slot].is_via_loader();
        let is_older = links[slot].peer() == to && links[slot].is_older();
        if links[slot].is_congested()
            || links[slot].queue().parcels() > 0
            || (!is_direct
                && is_batched(&links[slot])
                && links[slot].queue().control_backlog() > MAX_BACKLOG_FOR_PARCELS)
            || !self.transport.has_upload_for(now, Priority::Mail, 0)
        {
            return Reachability::Wait;
        }
        let usable = self.transport.links().usable(now);
        match usable.filter(|(_, link)| !link.is_congested() && link.queue().parcels() > 0).count() {
            MAX_LINKS_WITH_PARCELS.. => Reachability::Wait,
            _ if is_direct => Reachability::Direct,
            _ if is_older => Reachability::RelayedToOlder,
            _ => Reachability::Relayed,
        }
    }

    /// Sends a parcel of mail over the link to `to`, or else through relays.
    pub(crate) fn send_parcel(&mut self, to: PeerId, reliable: bool, parcel: Vec<u8>) {
        match self.transport.links().usable_to(self.now, to) {
            Some(slot) => {
                self.queue_parcel(slot, reliable, Packet::Parcel(Bytes::new(&parcel)).encode(parcel.len() + 8))
            }
            None => drop(self.send(smallvec![to], ReturnPath::default(), PayloadKind::Mail { reliable }, parcel)),
        }
    }

    /// Relays an envelope that came over a link, or returns it if it ends here.
    pub(crate) fn handle_envelope(&mut self, slot: Slot, mut envelope: Box<Envelope>) -> Option<Delivered> {
        let back = &mut envelope.back;
        let is_bounded = back.hops < HOP_LIMIT && back.route.len() < MAX_ROUTE && envelope.ahead.len() <= MAX_ROUTE;
        let target = envelope.ahead.last().copied().filter(|_| is_bounded);
        let arrived = self.refusals.check(target.ok_or(Refusal::InvalidRoute))? == self.transport.id();
        self.transport.usage(slot).mark_used(self.now);
        back.hops += 1;
        back.route.insert(0, self.transport.links()[slot].peer());
        self.routes().shorten(&mut back.route);
        if !arrived {
            let can_detour = matches!(envelope.kind, PayloadKind::Discovery { can_detour: true, .. });
            envelope = self.forward(envelope).err().filter(|_| can_detour)?;
        }
        let Envelope { back, kind, payload, .. } = *envelope;
        Some(Delivered { back, kind, payload: payload.into_vec(), arrived })
    }

    fn routes(&self) -> KnownRoutes<'_> {
        KnownRoutes::new(self.now, self.transport, self.relayed)
    }

    fn forward(&mut self, mut envelope: Box<Envelope>) -> Result<(), Box<Envelope>> {
        let Some((slot, _)) = self.routes().shorten(&mut envelope.ahead) else {
            tracing::trace!(to = ?envelope.ahead.last(), kind = ?envelope.kind, "no route");
            return Err(envelope);
        };
        let (now, transport, is_relayed) = (self.now, &mut *self.transport, envelope.back.hops > 0);
        let is_short = !transport.has_upload_for(now, Priority::Relayed, 0);
        // A supernode that cannot confirm its children's leases loses their subtrees.
        let is_own_answer = !is_relayed && matches!(envelope.kind, PayloadKind::Discovery { is_request: false, .. });
        let max_backlog = if is_short && !is_own_answer { MAX_BACKLOG_WHEN_SHORT } else { MAX_BACKLOG };
        let queue = transport.links()[slot].queue();
        let (parcels, backlog) = (queue.parcels(), queue.control_backlog());
        let shares_batch = envelope.payload.len() <= SMALL_PARCEL && is_batched(&transport.links()[slot]);
        match envelope.kind {
            PayloadKind::Mail { reliable: true } if shares_batch && backlog < MAX_BACKLOG => {
                transport.charge_mail(now, envelope.payload.len());
                transport.usage(slot).mark_used(now);
                transport.send_control(now, slot, &Control::Routed(envelope), Urgency::Soon);
            }
            PayloadKind::Mail { reliable } if parcels < MAX_PARCELS => {
                let size = envelope.payload.len() + 64;
                self.queue_parcel(slot, reliable, Packet::RoutedParcel(*envelope).encode(size));
            }
            // Drop requests before replies: a lost reply makes the sender ask again, which adds load.
            PayloadKind::Discovery { is_request: true, .. }
                if is_relayed && !transport.has_upload_for(now, Priority::Background, 0) =>
            {
                tracing::trace!("dropped a request for want of upload");
                transport.note_upload_shortage();
            }
            // Drop signals before replies too: they are large, and the pair can do without its link for a while.
            PayloadKind::Signal
                if is_relayed && !transport.has_upload_for(now, Priority::Bulk, envelope.payload.len()) =>
            {
                tracing::trace!("dropped a signal for want of upload");
            }
            PayloadKind::Signal | PayloadKind::Discovery { .. } if backlog < max_backlog => {
                transport.usage(slot).mark_used(now);
                transport.usage(slot).watch_until(now + WATCH_TIME);
                transport.send_control(now, slot, &Control::Routed(envelope), Urgency::Soon);
            }
            _ => self.refusals.count(Refusal::RelayBacklog),
        }
        Ok(())
    }

    fn queue_parcel(&mut self, slot: Slot, reliable: bool, packet: Vec<u8>) {
        let channel = if reliable { Channel::Reliable } else { Channel::Unreliable };
        self.transport.send_parcel(self.now, slot, channel, packet);
    }
}

/// Whether a packet of its own is too dear for a small parcel.
fn is_batched(link: &Link) -> bool {
    !link.gap().is_zero() && link.can(Capabilities::EXTENSIONS)
}
