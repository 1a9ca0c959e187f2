//! What objects borrow from the peer in order to act.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;

use super::{
    record::{ObjectFrame, creator_name},
    viewpoint::Viewpoint,
};
use crate::{
    PeerId, Refusals, Time,
    bootstrap::Session,
    identity::Identity,
    limits::PACKET_OVERHEAD,
    presence::Presence,
    routing::NextHop,
    transport::{Slot, Transport, Urgency},
    wire::{self, Capabilities, LinkExtension},
};

/// The time, the layers below and the peer's random numbers, for the length of one call.
pub(crate) struct Surroundings<'a> {
    pub(super) now: Time,
    /// The loader's.
    pub(super) clock: Time,
    pub(super) own: PeerId,
    pub(super) view: Viewpoint,
    pub(super) presence: &'a Presence,
    pub(super) transport: &'a mut Transport,
    pub(super) identity: &'a mut Identity,
    pub(super) session: &'a mut Session,
    pub(super) refusals: &'a mut Refusals,
    pub(super) rng: &'a mut ChaCha8Rng,
}

impl<'a> Surroundings<'a> {
    pub(crate) fn new(
        now: Time,
        presence: &'a Presence,
        transport: &'a mut Transport,
        identity: &'a mut Identity,
        session: &'a mut Session,
        refusals: &'a mut Refusals,
        rng: &'a mut ChaCha8Rng,
    ) -> Self {
        let (clock, own, view) = (session.clock(now), identity.id(), Viewpoint::own(presence));
        Self { now, clock, own, view, presence, transport, identity, session, refusals, rng }
    }

    pub(super) fn creator_name(&self) -> Arc<str> {
        creator_name(self.identity.subject(), self.own)
    }

    /// Sends a frame one link nearer to a contact.
    pub(super) fn send_towards(&mut self, peer: PeerId, frame: &ObjectFrame) {
        let next = self
            .transport
            .links()
            .usable_to(self.now, peer)
            .or_else(|| Some(self.presence.contacts().next_hop(peer)?.0));
        if let Some(slot) = self.if_capable(next) {
            self.transport.ask_for_ack(slot);
            self.send(slot, frame);
        }
    }

    /// The link, if it is open and its other end shares objects.
    pub(super) fn if_capable(&self, slot: Option<Slot>) -> Option<Slot> {
        let links = self.transport.links();
        links.still_held(slot?).filter(|&slot| links[slot].can(Capabilities::OBJECTS))
    }

    /// Sends a frame unless the link has closed. Returns about what that costs, in bytes.
    pub(super) fn send(&mut self, slot: Slot, frame: &ObjectFrame) -> usize {
        let Some(slot) = self.transport.links().still_held(slot) else { return 0 };
        let urgency = if matches!(frame, ObjectFrame::Unfollow(_) | ObjectFrame::Accepted(_)) {
            Urgency::Piggyback
        } else {
            Urgency::Soon
        };
        let (bytes, is_first) = (wire::encode(frame), !self.transport.links()[slot].queue().has_control());
        let cost = bytes.len() + if is_first { PACKET_OVERHEAD } else { 0 };
        self.transport.send_extension(self.now, slot, LinkExtension::Objects(bytes.into()), urgency);
        cost
    }
}
