//! What a discovery method can do.

use std::time::Duration;

use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use serde_bytes::ByteBuf;

use super::Context;
use crate::{
    LinkPurpose, PeerId, Refusal, Time,
    presence::LinkedPositions,
    routing::Router,
    transport::{CloseReason, SignalPath, Slot, Urgency},
    wire::{self, Control, EntryKind, Flag, PayloadKind, Referral, ReturnPath, Route, loader::Nearby},
};

impl Context<'_> {
    pub(crate) fn rng(&mut self) -> &mut ChaCha8Rng {
        self.net.rng
    }

    /// Has the next tick come within `delay`.
    pub(crate) fn tick_within(&mut self, delay: Duration) {
        self.ticker.tick_by(self.net.now + delay);
    }

    /// Counts a message that was malformed or past a limit.
    pub(crate) fn refuse(&mut self) {
        self.refusals.count(Refusal::InvalidDiscovery);
    }

    /// Asks the loader for random peers to link to.
    pub(crate) fn ask_for_entries(&mut self) {
        self.session.request_entries(self.net.now);
    }

    /// Asks the loader to be put in touch with the peers nearby, if the world uses hints.
    pub(crate) fn ask_for_nearby(&mut self) {
        self.session.request_nearby(self.net.now, false);
    }

    /// Opens a link to the peer in a hint, through the loader until its connection opens, if the budgets allow.
    pub(crate) fn open_early(&mut self, hint: &Nearby) -> Option<Slot> {
        let slot = self.net.transport.link_for_hint(self.net.now, self.clock(), hint, self.presence);
        self.presence.handle_link_events(&mut self.net);
        self.net.transport.open_early(self.net.now, slot?, hint.capabilities);
        self.presence.handle_link_events(&mut self.net);
        slot
    }

    /// Whether the budget for opening links allows a dial.
    pub(crate) fn may_dial(&mut self, purpose: LinkPurpose) -> bool {
        self.net.transport.may_dial(self.net.now, None, purpose)
    }

    /// Names the peers whose links come first when the budget for opening links runs short.
    pub(crate) fn favour(&mut self, peers: Vec<PeerId>) {
        self.net.transport.favour(peers);
    }

    /// Whether it would refuse a link even to a contact at no distance.
    pub(crate) fn is_full(&mut self) -> bool {
        self.net.transport.is_full(self.net.now, self.presence)
    }

    /// The link to `peer`, dialled now if there is none and the budgets allow.
    pub(crate) fn dial(&mut self, peer: PeerId, purpose: LinkPurpose, path: SignalPath) -> Option<Slot> {
        let slot = self.net.transport.dial(self.net.now, self.clock(), peer, purpose, path, self.presence);
        self.presence.handle_link_events(&mut self.net);
        slot
    }

    pub(crate) fn close(&mut self, slot: Slot) {
        self.net.transport.close_link(self.net.now, slot, CloseReason::Unwanted);
        self.presence.handle_link_events(&mut self.net);
    }

    /// A standing link is kept whatever else needs room.
    pub(crate) fn set_standing(&mut self, slot: Slot, standing: bool) {
        self.net.transport.usage(slot).set_standing(standing);
    }

    /// Keeps a link for this long, as one to or from a supernode.
    pub(crate) fn keep_for_duty(&mut self, slot: Slot, duration: Duration) {
        self.net.transport.usage(slot).set_duty_until(self.net.now + duration);
    }

    /// Has a link's silence noticed early, for this long.
    pub(crate) fn watch(&mut self, slot: Slot, duration: Duration) {
        self.net.transport.usage(slot).watch_until(self.net.now + duration);
    }

    /// Has the link's next packet acknowledged at once, which shows soon whether the link is dead.
    pub(crate) fn probe(&mut self, slot: Slot) {
        self.net.transport.ask_for_ack(slot);
    }

    /// Sends a message to the other end of a link, reliably and in order. It waits for a link that is still opening.
    pub(crate) fn send(&mut self, slot: Slot, message: &impl Serialize, urgency: Urgency) {
        self.net.send(slot, &Control::Discovery(ByteBuf::from(wire::encode(message))), urgency);
    }

    /// Sends bytes along `route`, as from the peer that `back` leads to. Gives `back` back if there is no way.
    pub(crate) fn send_routed(
        &mut self,
        route: Route,
        back: ReturnPath,
        kind: PayloadKind,
        bytes: Vec<u8>,
    ) -> Result<(), ReturnPath> {
        let mut router = Router::new(self.net.now, self.net.transport, self.presence.contacts(), self.refusals);
        router.send(route, back, kind, bytes).map_err(|envelope| envelope.back)
    }

    /// Tells the other end of a link of the contact at `subject`, or with `None` of this peer.
    pub(crate) fn introduce(&mut self, slot: Slot, subject: Option<usize>, mutual: bool, by: Time, retransmit: bool) {
        self.presence.send_card(&mut self.net, slot, subject, EntryKind::Introduction { mutual }, by, retransmit);
    }

    /// Tracks an avatar if it is in range. Its route must start at this peer. True if it is a new contact.
    pub(crate) fn track(&mut self, referral: Referral) -> bool {
        self.presence.handle_referral(&mut self.net, referral)
    }

    /// The pairs of a contact's index and a link whose other end has come into its range since the last call.
    pub(crate) fn find_new_pairs(&mut self, linked: &LinkedPositions) -> Vec<(usize, Slot)> {
        self.presence.find_new_pairs(linked)
    }

    /// Sets a flag in this peer's next cards.
    pub(crate) fn advertise(&mut self, flag: Flag, on: bool) {
        self.presence.advertise(flag, on);
    }
}
