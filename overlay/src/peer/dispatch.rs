//! Hands what one layer puts out to the layer that it is for.

use std::time::Duration;

use super::Peer;
use crate::{
    Event, PeerId, Refusal,
    bootstrap::Notice,
    discovery::{Context, Input},
    mail::Via,
    objects::Objects,
    presence::{LinkAccess, PresenceEvent, SightChange},
    routing::Delivered,
    transport::{CloseReason, Incoming, Indirect, SignalPath, Slot},
    wire::{Control, Entry, EntryKind, LinkExtension, PayloadKind, ReturnPath, Skippable},
};

/// The most ASR samples that wait for the driver.
const MAX_ROUND_TRIPS: usize = 1024;

impl Peer {
    /// Passes on all that the last input has set off, until nothing is left.
    pub(super) fn dispatch(&mut self) {
        while let Some(notice) = self.session.poll_notice() {
            self.handle_notice(notice);
        }
        self.settle_lookups();
        loop {
            self.dispatch_transport();
            self.dispatch_presence();
            let Some(input) = self.discovery_inputs.pop_front() else { break };
            self.tell_discovery(input);
        }
    }

    #[inline]
    pub(super) fn dispatch_transport(&mut self) {
        let (presence, mut net) = self.presence();
        presence.handle_link_events(&mut net);
        while let Some(indirect) = self.transport.poll_indirect() {
            self.send_indirect(indirect);
        }
    }

    pub(super) fn dispatch_presence(&mut self) {
        while let Some(event) = self.presence.poll_event() {
            match event {
                PresenceEvent::Sight(change, sighting) => {
                    let avatar = self.with_profile(sighting);
                    self.events.push_back(match change {
                        SightChange::Enter => Event::Enter(avatar),
                        SightChange::Update => Event::Update(avatar),
                        SightChange::Exit => Event::Exit(avatar),
                    });
                }
                PresenceEvent::Profile { id, version, distance } => {
                    self.mail.note_profile(self.now, id, version, distance)
                }
                PresenceEvent::ObjectFlags => self.review_objects_soon(),
                PresenceEvent::Forgotten(id) => {
                    self.mail.forget(id);
                    if self.objects.follows(id) {
                        self.review_objects_soon();
                    }
                }
                PresenceEvent::LinkOpened(peer) => {
                    self.moderation.handle_link_opened(self.clock(), peer);
                    self.send_early_profile(peer);
                    self.discovery_inputs.push_back(Input::LinkOpened(peer));
                }
                PresenceEvent::LinkClosed { peer, left } => {
                    self.moderation.handle_link_closed(peer);
                    if self.presence.contacts().find(peer).is_none() {
                        self.mail.forget_profile(peer);
                    }
                    self.discovery_inputs.push_back(Input::LinkClosed { peer, left })
                }
            }
        }
    }

    /// A packet came on a link, over its connection or through the loader.
    pub(super) fn receive_packet(&mut self, slot: Slot, bytes: &[u8]) {
        let result = self.transport.handle_packet(self.now, self.presence.world(), slot, bytes);
        let Some(Some(round_trip)) = self.refusals.check(result) else { return };
        if self.round_trips.len() == MAX_ROUND_TRIPS {
            self.round_trips.pop_front();
        }
        self.round_trips.push_back(round_trip);
        if self.presence.world().monitor {
            self.reporter.note_round_trip(round_trip);
        }
    }

    /// A message has left the inbox.
    pub(super) fn handle_message(&mut self, slot: Slot, message: Incoming) {
        let (from, has_feeds) = (self.transport.links()[slot].peer(), self.presence.policy().has_feeds);
        let (presence, mut net) = self.presence();
        match message {
            Incoming::Update(entry) if has_feeds && entry.kind.is_feed() => {
                presence.handle_update(&mut net, slot, entry);
            }
            Incoming::Update(Entry { card, kind: EntryKind::Pushed(attachment), .. }) if !has_feeds => {
                self.discovery_inputs.push_back(Input::Update { from, card, attachment });
            }
            Incoming::Introduction(entry) if has_feeds => {
                let (id, mutual) = (entry.card.id(), entry.kind == EntryKind::Introduction { mutual: true });
                if presence.handle_introduction(&mut net, slot, entry) {
                    self.discovery_inputs.push_back(Input::Introduced { id, mutual });
                }
            }
            Incoming::Control(frame) if has_feeds || matches!(frame, Control::Discovery(_) | Control::Extension(_)) => {
                self.handle_control(slot, from, frame);
            }
            Incoming::Parcel(bytes) => {
                self.transport.usage(slot).mark_used(self.now);
                self.receive_parcel(from, self.via(slot), &bytes);
            }
            Incoming::End(Some(last_version)) => {
                presence.handle_goodbye(&mut net, from, last_version);
                self.transport.remove_link(slot, CloseReason::Left);
            }
            Incoming::End(None) => self.transport.remove_link(slot, CloseReason::Remote),
            _ => self.refusals.count(Refusal::UnexpectedFrame),
        }
    }

    /// Makes packets of all that is due. Mail comes last, and only as fast as the driver takes packets.
    pub(super) fn flush(&mut self) {
        self.serve_objects();
        self.send_multicasts();
        self.release_messages();
        loop {
            self.transport.flush(self.now, self.presence.own().dated_card(), &mut self.rng);
            if self.transport.has_actions() || !self.mail.may_have_parcel(self.now) || !self.send_parcel() {
                return self.dispatch_transport();
            }
        }
    }

    fn tell_discovery(&mut self, input: Input) {
        if let Some(method) = &mut self.discovery {
            let net = LinkAccess { now: self.now, transport: &mut self.transport, rng: &mut self.rng };
            let mut cx = Context::new(net, &mut self.presence, &mut self.session, &mut self.ticker, &mut self.refusals);
            method.handle(&mut cx, input);
        }
    }

    #[inline(never)]
    fn handle_notice(&mut self, notice: Notice) {
        match notice {
            _ if self.liveness.is_closed() => {}
            Notice::Failed(error) => self.fail(error),
            Notice::Refused(error) => self.handle_refusal(error),
            Notice::Welcomed { world, spawn } => {
                if !self.liveness.has_joined()
                    && let Err(error) = self.enter(world, spawn)
                {
                    return self.fail(error);
                }
                if self.discovery.is_none() {
                    self.enter_again();
                }
                if self.liveness.set_refused(false) {
                    self.events.push_back(Event::Readmitted);
                }
                self.reporter.restart();
                self.with_objects(Objects::handle_welcome);
                self.seek_after_path_loss();
                self.discovery_inputs.push_back(Input::Welcomed);
            }
            Notice::Entries(entries) => {
                if entries.is_empty() {
                    self.liveness.note_alone();
                }
                self.discovery_inputs.push_back(Input::Entries(entries));
            }
            Notice::Neighbours(neighbours) => self.discovery_inputs.push_back(Input::FirstNeighbours(neighbours)),
            Notice::Nearby(hint) => self.discovery_inputs.push_back(Input::Nearby(hint)),
            Notice::Left { id, version } => self.handle_departure(id, version),
            Notice::Forwarded { from, bytes } => self.receive_signal(from, SignalPath::Loader, &bytes),
            Notice::Store(frame) => self.with_objects(|objects, cx| objects.handle_store(cx, frame)),
            Notice::Directory(frame) => self.receive_from_directory(frame),
            Notice::Directive(signed) => {
                let outcome = self.moderation.handle_directive(self.now, &self.session, signed);
                self.obey(outcome);
            }
            Notice::Far { from, parcel } => self.receive_far(from, &parcel),
            Notice::Relayed { from, bytes } => {
                // The link need not go through the loader at this end: its connection may have opened here first.
                if let Some(slot) = self.transport.links().to(from) {
                    self.receive_packet(slot, &bytes);
                }
            }
        }
    }

    /// The loader says that a peer has left. What it sent through the loader before is read first.
    fn handle_departure(&mut self, id: PeerId, version: u32) {
        if self.presence.contacts().find(id).is_some_and(|contact| contact.card().version() > version) {
            // It has come back since.
            return;
        }
        let (presence, mut net) = self.presence();
        match net.links().to(id) {
            Some(slot) if net.links()[slot].is_via_loader() => net.transport.end_link(net.now, slot, Some(version)),
            // Its own goodbye comes on the connection, behind its last messages. Where trips are short, the loader's word
            // may overtake those, and saves little.
            Some(slot) if net.links()[slot].is_usable(net.now) && net.transport.latency().is_short() => {}
            _ => presence.handle_goodbye(&mut net, id, version),
        }
    }

    #[inline(never)]
    fn handle_control(&mut self, slot: Slot, from: PeerId, frame: Control) {
        let (presence, mut net) = self.presence();
        match frame {
            Control::Subscribe(subscription) => presence.handle_subscription(&mut net, slot, subscription),
            Control::SetInterest(id, interest) => presence.handle_interest(&mut net, slot, id, interest),
            Control::Unsubscribe(id) => presence.handle_unsubscribe(&mut net, slot, id),
            Control::Unavailable(id) => presence.handle_unavailable(&mut net, slot, id),
            Control::Left { id, version } => presence.handle_left(&mut net, slot, id, version),
            Control::Discovery(bytes) => {
                self.discovery_inputs.push_back(Input::Message { from, bytes: bytes.into_vec() })
            }
            Control::Extension(Skippable::Known(LinkExtension::Capabilities(theirs))) => {
                self.transport.handle_capabilities(slot, theirs);
            }
            Control::Extension(Skippable::Known(LinkExtension::Parcel(bytes))) => {
                self.mail.expect_profile(from);
                self.receive_parcel(from, self.via(slot), &bytes);
            }
            Control::Extension(Skippable::Known(LinkExtension::Gap { millis })) => {
                self.transport.handle_gap(slot, Duration::from_millis(millis.into()));
            }
            Control::Extension(Skippable::Known(LinkExtension::Multicast(bytes))) => {
                self.receive_multicast(slot, &bytes)
            }
            Control::Extension(Skippable::Known(LinkExtension::Objects(bytes))) => {
                if self.has_objects() {
                    self.with_objects(|objects, cx| objects.handle_frame(cx, slot, &bytes));
                }
            }
            Control::Extension(Skippable::Known(LinkExtension::Moderation(bytes))) => {
                let outcome = self.moderation.handle_frame(self.now, &self.session, from, &bytes);
                self.obey(outcome);
            }
            Control::Extension(Skippable::Unknown) => {}
            Control::Routed(envelope) => {
                if let Some(delivered) = self.router().handle_envelope(slot, envelope) {
                    self.handle_delivered(delivered);
                }
            }
        }
    }

    fn handle_delivered(&mut self, Delivered { back, kind, payload, arrived }: Delivered) {
        match (kind, back.sender()) {
            (_, Some(from)) if self.refuses(from, None) => {}
            (PayloadKind::Discovery { .. }, _) => {
                self.discovery_inputs.push_back(Input::Routed { back, arrived, bytes: payload });
            }
            (PayloadKind::Signal, Some(from)) => self.receive_signal(from, SignalPath::Overlay(back.route), &payload),
            (PayloadKind::Mail { .. }, Some(from)) => self.receive_parcel(from, Via::Relay, &payload),
            (_, None) => {}
        }
    }

    /// `path` is the way back to `from`.
    #[inline(never)]
    fn receive_signal(&mut self, from: PeerId, path: SignalPath, bytes: &[u8]) {
        if self.refuses(from, None) {
            return;
        }
        let unsealed = self.transport.unseal_signal(self.now, self.clock(), &mut self.identity, from, bytes);
        let Some(signal) = self.refusals.check(unsealed) else { return };
        if self.refuses(from, signal.subject.as_deref()) {
            return;
        }
        self.liveness.note_signal(self.now);
        if let Some(slot) = self.transport.link_for_signal(self.now, from, path, &signal, &self.presence) {
            self.dispatch_transport();
            self.transport.handle_remote_signal(self.now, slot, signal);
        }
    }

    #[inline(never)]
    fn send_indirect(&mut self, indirect: Indirect) {
        match indirect {
            // An offer would show it this peer's addresses.
            Indirect::Signal { to, .. } if self.moderation.is_barred(to) => {}
            Indirect::Packet { to, bytes } => _ = self.session.relay(to, bytes),
            Indirect::Signal { to, path, signal } => match (signal.seal(&self.identity, to, self.clock()), path) {
                (Some(bytes), SignalPath::Overlay(route)) => {
                    _ = self.router().send(route, ReturnPath::default(), PayloadKind::Signal, bytes);
                }
                (Some(bytes), SignalPath::Loader) => {
                    self.transport.charge_upload(self.now, bytes.len());
                    self.session.forward(to, bytes);
                }
                (None, _) => {}
            },
        }
    }
}
