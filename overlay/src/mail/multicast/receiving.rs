//! Checks the multicasts of others, delivers them and has them passed on.

use std::sync::Arc;

use super::{
    LARGEST_MULTICAST, Surroundings,
    frame::{Frame, MessageCopy},
};
use crate::{
    PeerId, Refusal,
    identity::{Attestation, PublicPurpose},
    mail::Mail,
    presence::TreeNotice,
    transport::Slot,
    wire,
};

impl Mail {
    /// A frame came on a link. Returns it if it is about an avatar's tree, which presence keeps.
    pub(crate) fn handle_multicast(
        &mut self,
        cx: &mut Surroundings,
        slot: Slot,
        bytes: &[u8],
    ) -> Result<Option<(PeerId, TreeNotice)>, Refusal> {
        match wire::decode(bytes).filter(|_| !self.closed).ok_or(Refusal::MalformedParcel)? {
            Frame::Copy(copy) => self.handle_copy(cx, slot, *copy).map(|()| None),
            Frame::Tree(root, notice) => Ok(Some((root, notice))),
        }
    }

    fn handle_copy(&mut self, cx: &mut Surroundings, slot: Slot, mut copy: MessageCopy) -> Result<(), Refusal> {
        if copy.data.len() > LARGEST_MULTICAST || copy.proof.as_ref().is_some_and(|proof| !proof.audience.is_bounded())
        {
            return Err(Refusal::MailLimit);
        }
        self.plan_sweep(cx.now);
        cx.transport.usage(slot).mark_used(cx.now);
        let link = &cx.transport.links()[slot];
        let sender = copy.proof.as_ref().map_or(link.peer(), |proof| proof.sender);
        // A connection's handshake has proved its other end. On a link through the loader, the loader could forge.
        let is_first_hand = sender == link.peer() && !link.is_via_loader() && !link.is_unproven();
        if is_first_hand && copy.is_for_reader {
            let outcome = self.deliver_copy(cx, sender, link.subject(), &copy);
            cx.refusals.check(outcome);
        }
        copy.is_for_reader = false;
        let Some(proof) = &copy.proof else { return if is_first_hand { Ok(()) } else { Err(Refusal::ForgedParcel) } };
        // Both happen while a tree changes, so neither counts as refused.
        let Some(contact) = cx.presence.contacts().find(sender) else { return Ok(()) };
        if self.multicasts.passed_on.has_seen(sender, copy.stamp) {
            return Ok(());
        }

        let tickets = &mut self.multicasts.relay.tickets;
        let ticket = copy.ticket.take().or_else(|| tickets.get(sender));
        // The copy that had it may have been lost. The link will carry it again.
        let Some(ticket) = ticket else { return Ok(()) };
        let attestation = Attestation::from_parts(ticket, proof.signature);
        if attestation.author() != sender {
            return Err(Refusal::ForgedParcel);
        }
        let subject = if is_first_hand {
            cx.transport.links()[slot].subject()
        } else {
            let body = copy.signed_bytes(&proof.audience);
            cx.identity
                .check_attestation(PublicPurpose::Multicast, cx.clock, &body, &attestation)
                .map_err(|_| Refusal::ForgedParcel)?;
            attestation.ticket().subject.as_deref().map(Arc::from)
        };
        if !self.multicasts.passed_on.admit(cx.now, cx.clock, sender, copy.stamp) {
            return Err(Refusal::ReplayedParcel);
        }
        tickets.keep(cx.now, sender, attestation.ticket());
        let is_reader = proof.audience.has_reader(cx.now, cx.clock - copy.stamp, cx.presence, contact);
        let outcome = if is_reader { self.deliver_copy(cx, sender, subject, &copy) } else { Ok(()) };
        copy.ticket = Some(attestation.ticket().clone());
        self.multicasts.relay.pass_on(cx, copy, Some(slot), &[]);
        outcome
    }

    fn deliver_copy(
        &mut self,
        cx: &Surroundings,
        sender: PeerId,
        subject: Option<Arc<str>>,
        copy: &MessageCopy,
    ) -> Result<(), Refusal> {
        if self.multicasts.delivered.has_seen(sender, copy.stamp) {
            return Ok(());
        }
        if !self.multicasts.delivered.admit(cx.now, cx.clock, sender, copy.stamp) {
            return Err(Refusal::ReplayedParcel);
        }
        if !self.mailbox.has_room(sender, copy.data.len().max(1), 0) {
            return Err(Refusal::MailLimit);
        }
        self.mailbox.deliver(sender, copy.data.to_vec());
        self.mailbox.name_sender(sender, subject);
        self.senders.note(cx.now, sender);
        Ok(())
    }
}
