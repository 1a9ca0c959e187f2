//! The verbs that send messages, and those that silence a sender.

use std::sync::Arc;

use nearmesh_overlay::{self as overlay, MessageId, Sending, Time};

use crate::{
    BlockError, BlockTarget, Data, Delivery, MAX_MESSAGE, Outcome, Peer, PeerId, SendError,
    requests::{Answer, Request},
    shared::Core,
};

/// Who got a broadcast.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Broadcast {
    /// Those who confirmed it or, if it was unreliable or a multicast, to whom it is on its way.
    pub delivered: Vec<PeerId>,
    /// The others, each with the reason.
    pub failed: Vec<(PeerId, SendError)>,
}

/// Whom a message is for, and by which way.
enum Audience<'a> {
    /// Each of these gets a message of its own, if it is nearby.
    Listed(&'a [PeerId]),
    /// The same for everyone nearby.
    Each,
    /// Everyone nearby gets the one message.
    Multicast,
}

impl Peer {
    /// Sends up to [`MAX_MESSAGE`] bytes to a nearby avatar, in order and exactly once, or to one further away
    /// in answer to its message. The outcome is `Ok` once the receiver has the message.
    /// Await it before sending much more, as that is the backpressure.
    pub fn send(&self, to: PeerId, data: impl Into<Data>) -> Outcome<Result<(), SendError>> {
        self.send_with(to, data, Delivery::Reliable)
    }

    /// Like [`Self::send`], with a choice of delivery. An unreliable message is `Ok` once it is on its way.
    pub fn send_with(&self, to: PeerId, data: impl Into<Data>, delivery: Delivery) -> Outcome<Result<(), SendError>> {
        self.send_one(to, &data.into(), delivery, false)
    }

    /// Like [`Self::send_with`], to anyone in a world with a `directory`. The loader carries what the overlay cannot.
    pub fn send_far(&self, to: PeerId, data: impl Into<Data>, delivery: Delivery) -> Outcome<Result<(), SendError>> {
        self.send_one(to, &data.into(), delivery, true)
    }

    /// Sends a message to everyone who is nearby now. It fails only if the message is too long or the peer has left.
    ///
    /// Each receiver gets a message of its own, in order with those of [`Self::send`], and confirms it.
    /// In a crowd, [`Self::multicast`] costs far less.
    pub fn broadcast(&self, data: impl Into<Data>) -> Outcome<Result<Broadcast, SendError>> {
        self.broadcast_with(data, Delivery::Reliable)
    }

    /// Like [`Self::broadcast`], with a choice of delivery. An unreliable one goes by multicast.
    pub fn broadcast_with(&self, data: impl Into<Data>, delivery: Delivery) -> Outcome<Result<Broadcast, SendError>> {
        let audience = if delivery == Delivery::Reliable { Audience::Each } else { Audience::Multicast };
        self.send_many(audience, &data.into(), delivery)
    }

    /// A broadcast without receipts: one message, which neighbours pass on to each other.
    /// It keeps no order. Over 1 KiB, it goes as a message for each receiver.
    pub fn multicast(&self, data: impl Into<Data>) -> Outcome<Result<Broadcast, SendError>> {
        self.send_many(Audience::Multicast, &data.into(), Delivery::Reliable)
    }

    /// Sends one message for each id in `to`. Those that are not nearby are among the `failed`.
    pub fn broadcast_to(
        &self,
        to: &[PeerId],
        data: impl Into<Data>,
        delivery: Delivery,
    ) -> Outcome<Result<Broadcast, SendError>> {
        self.send_many(Audience::Listed(to), &data.into(), delivery)
    }

    /// Drops the messages of an avatar, by its [`PeerId`], or of all with a subject, as a `&str`.
    /// They stay visible, and are not told.
    pub fn block(&self, target: impl Into<BlockTarget>) -> Result<(), BlockError> {
        let target = target.into();
        self.shared().read(|core, _| core.overlay.block(target))
    }

    /// Takes back a [`Self::block`] of the same id or subject.
    pub fn unblock(&self, target: impl Into<BlockTarget>) {
        let target = target.into();
        self.shared().read(|core, _| core.overlay.unblock(&target));
    }

    /// Whether an avatar is blocked by its id or, once that is known, by its subject.
    pub fn is_blocked(&self, id: PeerId) -> bool {
        self.shared().read(|core, _| core.overlay.is_blocked(id))
    }

    fn send_one(&self, to: PeerId, data: &Data, delivery: Delivery, is_far: bool) -> Outcome<Result<(), SendError>> {
        let send = if is_far && !data.is_on_topic() { overlay::Peer::send_far } else { near_sender(data) };
        Outcome::new(receipt(self.shared().change(|core, now| {
            let message = send(open_for(core, data)?, now, to, data.bytes.clone(), delivery)?;
            Ok(expect(core, message))
        })))
    }

    fn send_many(&self, audience: Audience, data: &Data, delivery: Delivery) -> Outcome<Result<Broadcast, SendError>> {
        let answers = self.shared().change(|core, now| {
            let sendings = audience.send(open_for(core, data)?, now, data, delivery)?.into_iter();
            Ok(sendings.map(|one| (one.to, one.message.map(|message| expect(core, message)))).collect::<Vec<_>>())
        });
        Outcome::new(async move {
            let mut broadcast = Broadcast::default();
            for (receivers, answer) in answers? {
                let outcome = receipt(answer).await;
                for to in receivers {
                    match &outcome {
                        Ok(()) => broadcast.delivered.push(to),
                        Err(error) => broadcast.failed.push((to, error.clone())),
                    }
                }
            }
            Ok(broadcast)
        })
    }
}

impl Audience<'_> {
    fn send(
        self,
        overlay: &mut overlay::Peer,
        now: Time,
        data: &Data,
        delivery: Delivery,
    ) -> Result<Vec<Sending>, SendError> {
        let receivers = match self {
            Self::Listed(ids) => ids.to_vec(),
            Self::Each => overlay.nearby(now).iter().map(|avatar| avatar.id).collect(),
            Self::Multicast if data.is_on_topic() => {
                return overlay.multicast_on_topic(now, data.bytes.clone(), delivery);
            }
            Self::Multicast => return overlay.multicast(now, data.bytes.clone(), delivery),
        };
        let send = |to| {
            let is_nearby = overlay.avatar(now, to).is_some();
            let message = if is_nearby {
                near_sender(data)(overlay, now, to, data.bytes.clone(), delivery)
            } else {
                Err(SendError::NotNearby)
            };
            Sending { to: vec![to], message }
        };
        Ok(receivers.into_iter().map(send).collect())
    }
}

type Sender = fn(&mut overlay::Peer, Time, PeerId, Arc<[u8]>, Delivery) -> Result<MessageId, SendError>;

fn near_sender(data: &Data) -> Sender {
    if data.is_on_topic() { overlay::Peer::send_on_topic } else { overlay::Peer::send }
}

fn open_for<'a>(core: &'a mut Core, data: &Data) -> Result<&'a mut overlay::Peer, SendError> {
    match data.as_bytes().len() {
        size if size > MAX_MESSAGE => Err(SendError::TooLarge(size)),
        _ => core.open().ok_or(SendError::Closed),
    }
}

fn expect(core: &mut Core, message: MessageId) -> Answer {
    core.requests.expect(Request::Message(message))
}

async fn receipt(answer: Result<Answer, SendError>) -> Result<(), SendError> {
    match answer?.await {
        Ok(overlay::Event::Sent(_, outcome)) => outcome,
        _ => Err(SendError::Closed),
    }
}
