//! This peer's own multicasts.

use std::{sync::Arc, time::Duration};

use super::{
    LARGEST_MULTICAST, Surroundings,
    audience::{Plan, Planner},
    frame::{MessageCopy, Proof},
};
use crate::{
    Delivery, MessageId, PeerId, SendError, Sending, Time,
    identity::PublicPurpose,
    mail::{Mail, outbox::OutgoingMessage},
};

/// A reliable message waits while the links together hold this many bytes of others.
const MAX_QUEUED: usize = 64 * 1024;
/// It fails after this long, or at once if this many wait.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_WAITING: usize = 1024;

pub(super) struct Outgoing {
    message: OutgoingMessage,
    copy: MessageCopy,
    direct: Vec<PeerId>,
    expires: Time,
}

impl Mail {
    /// Sends a message to all who are nearby. Exactly one [`MailEvent::Sent`](crate::mail::MailEvent::Sent) follows for each id.
    pub(crate) fn multicast(
        &mut self,
        cx: &mut Surroundings,
        data: Arc<[u8]>,
        delivery: Delivery,
        is_on_topic: bool,
    ) -> Result<Vec<Sending>, SendError> {
        self.check_message(&data)?;
        let (now, presence) = (cx.now, cx.presence);
        let mut plan = Plan::default();
        if presence.policy().has_feeds && data.len() <= LARGEST_MULTICAST {
            let planner =
                Planner { now, presence, links: cx.transport.links(), is_reliable: delivery == Delivery::Reliable };
            plan = planner.plan(&mut |peer| self.profiles.capabilities_of(now, peer));
        } else {
            plan.singles
                .extend(presence.contacts().iter().filter(|contact| contact.is_nearby()).map(|contact| contact.id()));
        }
        let mut sendings = Vec::new();
        for &to in &plan.singles {
            let message = if is_on_topic {
                self.send_on_topic(cx, to, data.clone(), delivery)
            } else {
                self.send(now, to, data.clone(), delivery)
            };
            sendings.push(Sending { to: vec![to], message });
        }
        let mut to = std::mem::take(&mut plan.by_tree);
        to.extend_from_slice(&plan.direct);
        if !to.is_empty() {
            sendings.insert(0, Sending { to, message: self.start_multicast(cx, plan, data, delivery) });
        }
        Ok(sendings)
    }

    pub(crate) fn has_waiting_multicasts(&self) -> bool {
        !self.multicasts.waiting.is_empty()
    }

    /// Hands the links as many of the reliable ones as they have room for.
    #[inline(never)]
    pub(crate) fn send_waiting_multicasts(&mut self, cx: &mut Surroundings) {
        loop {
            let queued: usize =
                cx.transport.links().usable(cx.now).map(|(_, link)| link.queue().multicasts().reliable_bytes()).sum();
            let Some(next) = self.multicasts.waiting.pop_front_if(|next| queued < MAX_QUEUED || next.expires < cx.now)
            else {
                return;
            };
            self.hand_over(cx, next);
        }
    }

    pub(in crate::mail) fn abandon_multicasts(&mut self, cause: &SendError) {
        while let Some(outgoing) = self.multicasts.waiting.pop_front() {
            self.outbox.settle(outgoing.message, Err(cause.clone()), &mut self.mailbox);
        }
    }

    fn start_multicast(
        &mut self,
        cx: &mut Surroundings,
        plan: Plan,
        data: Arc<[u8]>,
        delivery: Delivery,
    ) -> Result<MessageId, SendError> {
        let is_reliable = delivery == Delivery::Reliable;
        if is_reliable && self.multicasts.waiting.len() >= MAX_WAITING {
            return Err(SendError::Backlog);
        }
        let stamp = self.stamps.next(cx.clock);
        let mut copy = MessageCopy {
            stamp,
            is_reliable,
            data: data.to_vec().into(),
            is_for_reader: false,
            proof: None,
            ticket: None,
        };
        if let Some(audience) = plan.audience {
            let attestation = cx
                .identity
                .attest(PublicPurpose::Multicast, &copy.signed_bytes(&audience))
                .ok_or(SendError::NoRoute)?;
            copy.proof = Some(Proof { sender: cx.identity.id(), audience, signature: attestation.signature() });
            copy.ticket = Some(attestation.ticket().clone());
        }
        let message = self.outbox.admit(data)?;
        let id = message.id;
        let outgoing = Outgoing { message, copy, direct: plan.direct, expires: cx.now + SEND_TIMEOUT };
        self.plan_sweep(cx.now);
        if is_reliable {
            self.multicasts.waiting.push_back(outgoing);
        } else {
            self.hand_over(cx, outgoing);
        }
        Ok(id)
    }

    fn hand_over(&mut self, cx: &mut Surroundings, Outgoing { message, copy, direct, expires }: Outgoing) {
        let is_in_time = cx.now <= expires;
        if is_in_time {
            self.multicasts.relay.pass_on(cx, copy, None, &direct);
        }
        self.outbox.settle(message, if is_in_time { Ok(()) } else { Err(SendError::NoRoute) }, &mut self.mailbox);
    }
}
