//! Messages: the application's verbs, and the ways between mail and the links.

use std::sync::Arc;

use super::Peer;
use crate::{
    Capabilities, Delivery, Event, MessageId, PeerId, SendError, Sending, Time,
    mail::{Mail, MailEvent, Parcel, Surroundings, Via},
    routing::Router,
    transport::{Slot, Urgency},
    wire::LinkExtension,
};

impl Peer {
    /// Sends a message to an avatar that is nearby, or that has sent one lately.
    /// One [`Event::Sent`](crate::Event::Sent) follows.
    pub fn send(&mut self, now: Time, to: PeerId, data: Arc<[u8]>, delivery: Delivery) -> Result<MessageId, SendError> {
        let _span = self.begin(now);
        self.check_receiver(to)?;
        self.mail.send(self.now, to, data, delivery)
    }

    /// Like [`Self::send`], for a message that only a peer with [`Capabilities::TOPICS`] may get.
    pub fn send_on_topic(
        &mut self,
        now: Time,
        to: PeerId,
        data: Arc<[u8]>,
        delivery: Delivery,
    ) -> Result<MessageId, SendError> {
        let _span = self.begin(now);
        self.check_receiver(to)?;
        let (mail, cx) = self.mail_and_surroundings();
        mail.send_on_topic(&cx, to, data, delivery)
    }

    /// Like [`Self::send`], for any member: where the overlay has no route to it, the loader carries the message, and
    /// the answers to it.
    pub fn send_far(
        &mut self,
        now: Time,
        to: PeerId,
        data: Arc<[u8]>,
        delivery: Delivery,
    ) -> Result<MessageId, SendError> {
        let _span = self.begin(now);
        self.mail.check_message(&data)?;
        if !self.session.has_directory() {
            return Err(SendError::NoDirectory);
        }
        if to == self.identity.id() {
            return Err(SendError::NotNearby);
        }
        self.mail.send(self.now, to, data, delivery).inspect(|_| self.mail.allow_far(self.now, to))
    }

    /// Sends a message to all who are in the AOI now, with no receipts and in no promised order.
    ///
    /// One [`Sending`] is for those that the sender's feed tree reaches, and succeeds once the links have the message. Each of
    /// the rest gets a single message. One [`Event::Sent`] follows for each message that is `Ok`.
    pub fn multicast(&mut self, now: Time, data: Arc<[u8]>, delivery: Delivery) -> Result<Vec<Sending>, SendError> {
        let _span = self.begin(now);
        let (mail, mut cx) = self.mail_and_surroundings();
        mail.multicast(&mut cx, data, delivery, false)
    }

    /// The same, for a message that only peers with [`Capabilities::TOPICS`] may get.
    pub fn multicast_on_topic(
        &mut self,
        now: Time,
        data: Arc<[u8]>,
        delivery: Delivery,
    ) -> Result<Vec<Sending>, SendError> {
        let _span = self.begin(now);
        let (mail, mut cx) = self.mail_and_surroundings();
        mail.multicast(&mut cx, data, delivery, true)
    }

    /// What a contact can do beyond the first release, as it has signed. If that is not known yet, the contact is asked.
    /// No timeout stands in for its answer, so a relay cannot make it seem older than it is.
    pub fn capabilities_of(&mut self, now: Time, id: PeerId) -> Option<Capabilities> {
        let _span = self.begin(now);
        self.presence.contacts().find(id)?;
        let links = self.transport.links();
        links.to(id).and_then(|slot| links[slot].capabilities()).or_else(|| self.mail.capabilities_of(self.now, id))
    }

    /// While paused, messages stay in the overlay, so that senders run out of credit.
    pub fn pause_messages(&mut self, paused: bool) {
        self.mail.pause_messages(paused);
    }

    /// The next event that mail has for the application. Taking a message gives its sender credit.
    #[inline(never)]
    pub(super) fn next_mail_event(&mut self) -> Option<Event> {
        loop {
            match self.mail.poll_event()? {
                MailEvent::Message { from, subject, data } => break Some(Event::Message { from, subject, data }),
                MailEvent::Sent(id, outcome) => break Some(Event::Sent(id, outcome)),
                MailEvent::Profile(id) => {
                    if let Some(avatar) = self.avatar(self.now, id) {
                        break Some(Event::Update(avatar));
                    }
                }
            }
        }
    }

    #[inline(never)]
    pub(super) fn receive_multicast(&mut self, slot: Slot, bytes: &[u8]) {
        let (mail, mut cx) = self.mail_and_surroundings();
        let result = mail.handle_multicast(&mut cx, slot, bytes);
        if let Some(Some((root, notice))) = self.refusals.check(result) {
            let (presence, mut net) = self.presence();
            presence.handle_tree_notice(&mut net, slot, root, notice);
        }
    }

    pub(super) fn send_multicasts(&mut self) {
        while let Some(news) = self.presence.poll_tree_news() {
            let (mail, mut cx) = self.mail_and_surroundings();
            mail.handle_tree_news(&mut cx, news);
        }
        if self.mail.has_waiting_multicasts() {
            let (mail, mut cx) = self.mail_and_surroundings();
            mail.send_waiting_multicasts(&mut cx);
        }
    }

    pub(super) fn release_messages(&mut self) {
        if self.mail.holds_messages() {
            let (mail, cx) = self.mail_and_surroundings();
            mail.release_messages(&cx);
        }
    }

    fn check_receiver(&self, to: PeerId) -> Result<(), SendError> {
        let is_known = self.nearby_contact(to).is_some() || self.mail.has_heard_from(to);
        if is_known || self.liveness.is_closed() { Ok(()) } else { Err(SendError::NotNearby) }
    }

    fn mail_and_surroundings(&mut self) -> (&mut Mail, Surroundings<'_>) {
        let (now, clock) = (self.now, self.clock());
        let Self { mail, identity, presence, transport, refusals, .. } = self;
        (mail, Surroundings { now, clock, identity, presence, transport, refusals })
    }

    pub(super) fn receive_far(&mut self, from: PeerId, parcel: &[u8]) {
        self.receive_parcel(from, Via::Far, parcel);
    }

    pub(super) fn via(&self, slot: Slot) -> Via {
        let link = &self.transport.links()[slot];
        if link.is_unproven() { Via::UnprovenLink } else { Via::Link(link.subject()) }
    }

    #[inline(never)]
    pub(super) fn receive_parcel(&mut self, from: PeerId, via: Via, bytes: &[u8]) {
        let result = self.mail.handle_parcel(self.now, self.clock(), &mut self.identity, from, via, bytes);
        self.refusals.check(result);
    }

    /// A link that starts early leads to an avatar that is about to enter, so its state should be there by then.
    #[inline(never)]
    pub(super) fn send_early_profile(&mut self, to: PeerId) {
        let links = self.transport.links();
        if let Some(slot) = links.to(to).filter(|&slot| links[slot].is_via_loader())
            && let Some(parcel) = self.mail.early_profile(self.clock(), &self.identity, to)
        {
            self.transport.send_extension(self.now, slot, LinkExtension::Parcel(parcel.into()), Urgency::Soon);
        }
    }

    /// Takes one parcel from the mail, if it can leave about now.
    #[inline(never)]
    pub(super) fn send_parcel(&mut self) -> bool {
        let (now, clock) = (self.now, self.clock());
        self.mail.set_round_trip(self.transport.latency().round_trip());
        let mut router = Router::new(now, &mut self.transport, self.presence.contacts(), &mut self.refusals);
        let parcel = self.mail.poll_parcel(now, clock, &self.identity, &mut |to| router.reachability(to));
        let Some(Parcel { to, bytes, delivery, is_far }) = parcel else { return false };
        if is_far {
            self.transport.charge_upload(now, bytes.len());
            self.transport.charge_mail(now, bytes.len());
            self.session.send_far(to, bytes);
        } else {
            router.send_parcel(to, delivery == Delivery::Reliable, bytes);
        }
        true
    }
}
