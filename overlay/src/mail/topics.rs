//! Keeps messages on a topic from older peers, which would hand them to their applications as plain ones.

use std::{sync::Arc, time::Duration};

use super::{Mail, Surroundings, outbox::OutgoingMessage, scheduler::Job};
use crate::{Capabilities, Delivery, MessageId, PeerId, SendError, Time};

/// How long a message waits to learn its receiver's release, and how many may.
const MAX_WAIT: Duration = Duration::from_secs(10);
const MAX_HELD: usize = 4096;

struct Held {
    to: PeerId,
    message: OutgoingMessage,
    delivery: Delivery,
    expires: Time,
}

/// The messages whose receivers have not said yet whether they have topics, oldest first.
#[derive(Default)]
pub(super) struct HeldMessages(Vec<Held>);

impl Mail {
    /// Like [`Self::send`], for a receiver that has topics.
    pub(crate) fn send_on_topic(
        &mut self,
        cx: &Surroundings,
        to: PeerId,
        data: Arc<[u8]>,
        delivery: Delivery,
    ) -> Result<MessageId, SendError> {
        self.check_message(&data)?;
        if self.takes_topics(cx, to)? && self.held.0.iter().all(|held| held.to != to) {
            return self.send(cx.now, to, data, delivery);
        }
        if self.held.0.len() >= MAX_HELD {
            return Err(SendError::Backlog);
        }
        let message = self.outbox.admit(data)?;
        let id = message.id;
        self.held.0.push(Held { to, message, delivery, expires: cx.now + MAX_WAIT });
        self.plan_sweep(cx.now);
        Ok(id)
    }

    pub(crate) fn holds_messages(&self) -> bool {
        !self.held.0.is_empty()
    }

    /// Sends or fails those that need not wait any longer.
    pub(crate) fn release_messages(&mut self, cx: &Surroundings) {
        for held in std::mem::take(&mut self.held.0) {
            match self.takes_topics(cx, held.to) {
                Ok(true) => {
                    self.outbox.queue(cx.now, held.to, held.message, held.delivery);
                    self.scheduler.add(cx.now, held.to, Job::of(held.delivery));
                }
                Ok(false) if cx.now < held.expires => self.held.0.push(held),
                unsent => self.outbox.settle(held.message, unsent.and(Err(SendError::NoRoute)), &mut self.mailbox),
            }
        }
    }

    pub(super) fn abandon_held(&mut self, cause: &SendError) {
        for held in std::mem::take(&mut self.held.0) {
            self.outbox.settle(held.message, Err(cause.clone()), &mut self.mailbox);
        }
    }

    /// False while that is unknown, and `peer` is being asked.
    fn takes_topics(&mut self, cx: &Surroundings, peer: PeerId) -> Result<bool, SendError> {
        let links = cx.transport.links();
        let mut known = links.to(peer).and_then(|slot| links[slot].capabilities());
        if known.is_none() {
            cx.presence.contacts().find(peer).ok_or(SendError::NotNearby)?;
            known = self.profiles.capabilities_of(cx.now, peer);
        }
        match known {
            Some(capabilities) if !capabilities.has(Capabilities::TOPICS) => Err(SendError::NoTopics),
            known => Ok(known.is_some()),
        }
    }
}
