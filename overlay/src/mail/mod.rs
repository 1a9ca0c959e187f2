//! Avatar state and messages, end to end, over routes that may change, lose, repeat and reorder parcels at any time.
//!
//! Reliable messages to one avatar form a byte stream. The receiver gives each stream a token that it never
//! reuses, so no byte is delivered twice, even if either end forgets the other. State is pulled: each position carries
//! the state's version, and a peer that sees a new version fetches the state. Messages that others carry are
//! encrypted.

mod datagrams;
mod far;
mod inbound;
mod mailbox;
mod multicast;
mod outbound;
mod outbox;
mod parcel;
mod privacy;
mod profiles;
mod receiving;
mod replay;
mod scheduler;
mod senders;
mod sending;
#[cfg(test)]
mod tests;
mod topics;

use std::{sync::Arc, time::Duration};

pub(crate) use self::multicast::Surroundings;
use self::{
    datagrams::Reassembly,
    far::FarPeers,
    inbound::Inbound,
    mailbox::Mailbox,
    multicast::Multicasts,
    outbox::Outbox,
    parcel::{READS_EXTENSIONS, SealedFrame, Timestamps},
    privacy::Privacy,
    profiles::Profiles,
    replay::ReplayGuard,
    scheduler::{Job, Scheduler},
    senders::Senders,
    topics::HeldMessages,
};
use crate::{
    Delivery, MessageId, PeerId, SendError, StateError, Time,
    identity::{Identity, SealPurpose},
    limits,
    wire::Capabilities,
};

/// One more than the public limits, as the peer crate prefixes each message and state with a type byte.
const LARGEST_MESSAGE: usize = limits::MAX_MESSAGE + 1;
const LARGEST_STATE: usize = limits::MAX_STATE + 1;
/// With its seal, such a profile leaves room for cards in one packet.
const LARGEST_EARLY_PROFILE: usize = 768;
/// How often idle streams, incomplete messages and old replay records are dropped.
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);

/// Bytes for another peer's [`Mail::handle_parcel`].
#[derive(Debug, Clone)]
pub(crate) struct Parcel {
    pub(crate) to: PeerId,
    /// At most about 8.5 KB, or 4.5 KB when relayed.
    pub(crate) bytes: Vec<u8>,
    /// Picks each hop's channel.
    pub(crate) delivery: Delivery,
    /// It is for the loader to pass on.
    pub(crate) is_far: bool,
}

/// How a parcel came.
pub(crate) enum Via {
    /// Over a link to its sender, whose handshake proved this subject.
    Link(Option<Arc<str>>),
    /// Over a link to its sender that has proved no subject yet, so a message needs a seal.
    UnprovenLink,
    Relay,
    /// Through the loader, from any member.
    Far,
}

/// An event for the application.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum MailEvent {
    Message {
        from: PeerId,
        subject: Option<Arc<str>>,
        data: Vec<u8>,
    },
    Sent(MessageId, Result<(), SendError>),
    /// This avatar's state or subject changed.
    Profile(PeerId),
}

/// One peer's state and messages.
pub(crate) struct Mail {
    outbox: Outbox,
    inbound: Inbound,
    reassembly: Reassembly,
    profiles: Profiles,
    mailbox: Mailbox,
    scheduler: Scheduler,
    stamps: Timestamps,
    replays: ReplayGuard,
    senders: Senders,
    far: FarPeers,
    privacy: Privacy,
    multicasts: Multicasts,
    held: HeldMessages,
    seed: u64,
    sweep_at: Time,
    closed: bool,
}

impl Mail {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            outbox: Outbox::new(),
            inbound: Inbound::default(),
            reassembly: Reassembly::default(),
            profiles: Profiles::default(),
            mailbox: Mailbox::default(),
            scheduler: Scheduler::default(),
            stamps: Timestamps::default(),
            replays: ReplayGuard::default(),
            senders: Senders::default(),
            far: FarPeers::new(),
            multicasts: Multicasts::default(),
            held: HeldMessages::default(),
            privacy: Privacy::default(),
            seed,
            sweep_at: Time::NEVER,
            closed: false,
        }
    }

    pub(crate) fn set_state(&mut self, state: &[u8]) -> Result<(), StateError> {
        if self.closed {
            return Err(StateError::Closed);
        }
        if state.len() > LARGEST_STATE {
            return Err(StateError::TooLarge(state.len()));
        }
        self.profiles.set_own(state);
        Ok(())
    }

    /// The version that each position carries. 0 means no state and no subject, so nothing is fetched.
    pub(crate) fn profile_version(&self, identity: &Identity) -> u32 {
        self.profiles.own_version(identity)
    }

    /// Call when a contact's card shows a new profile version other than 0.
    pub(crate) fn note_profile(&mut self, now: Time, peer: PeerId, version: u32, distance: f32) {
        if !self.closed {
            self.profiles.note_version(now, peer, version, distance);
        }
    }

    pub(crate) fn state_of(&self, peer: PeerId) -> Option<Arc<[u8]>> {
        self.profiles.state_of(peer)
    }

    pub(crate) fn subject_of(&self, peer: PeerId) -> Option<Arc<str>> {
        self.profiles.subject_of(peer)
    }

    pub(crate) fn claims_of(&self, peer: PeerId) -> Option<Arc<str>> {
        self.profiles.claims_of(peer)
    }

    /// A contact's signed capabilities. If they are not known yet, this starts a fetch.
    pub(crate) fn capabilities_of(&mut self, now: Time, peer: PeerId) -> Option<Capabilities> {
        self.profiles.capabilities_of(now, peer)
    }

    /// Whether `peer` has sent a message lately, and has not been forgotten since.
    pub(crate) fn has_heard_from(&self, peer: PeerId) -> bool {
        self.senders.contains(peer)
    }

    /// `peer` is no longer a contact. Its parcels are still accepted, as it may track this peer a while longer.
    pub(crate) fn forget(&mut self, peer: PeerId) {
        self.profiles.forget(peer);
        if !self.far.contains(peer) {
            self.senders.forget(peer);
            self.outbox.abandon(peer, &SendError::ReceiverGone, &mut self.mailbox);
        }
    }

    /// Lets parcels for `peer` go through the loader while there is no route to it.
    pub(crate) fn allow_far(&mut self, now: Time, peer: PeerId) {
        self.far.note(now, peer);
        self.plan_sweep(now);
    }

    /// That of a typical link.
    pub(crate) fn set_round_trip(&mut self, round_trip: Duration) {
        self.outbox.set_round_trip(round_trip);
    }

    /// Whether `data` may be sent at all.
    pub(crate) fn check_message(&self, data: &[u8]) -> Result<(), SendError> {
        if self.closed {
            return Err(SendError::Closed);
        }
        if data.len() > LARGEST_MESSAGE {
            return Err(SendError::TooLarge(data.len()));
        }
        Ok(())
    }

    /// Queues a message. Exactly one [`MailEvent::Sent`] follows.
    pub(crate) fn send(
        &mut self,
        now: Time,
        to: PeerId,
        data: Arc<[u8]>,
        delivery: Delivery,
    ) -> Result<MessageId, SendError> {
        self.check_message(&data)?;
        let id = self.outbox.push(now, to, data, delivery)?;
        self.scheduler.add(now, to, Job::of(delivery));
        Ok(id)
    }

    /// A parcel with the own profile, if that is small, to go on a link ahead of the first card.
    pub(crate) fn early_profile(&mut self, clock: Time, identity: &Identity, to: PeerId) -> Option<Vec<u8>> {
        let frame = self.profiles.answer(READS_EXTENSIONS, identity);
        let seal = |body: &[u8]| {
            (identity.revision() > 0).then(|| identity.seal(SealPurpose::Mail, to, clock, body)).flatten()
        };
        let bytes =
            (self.profile_version(identity) != 0).then(|| SealedFrame::encode(self.stamps.next(clock), &frame, seal));
        bytes.filter(|bytes| bytes.len() <= LARGEST_EARLY_PROFILE)
    }

    /// Makes room for the profile of a peer that is about to become a contact. [`Self::forget_profile`] frees it.
    pub(crate) fn expect_profile(&mut self, peer: PeerId) {
        self.profiles.expect(peer);
    }

    pub(crate) fn forget_profile(&mut self, peer: PeerId) {
        self.profiles.forget(peer);
    }

    fn plan_sweep(&mut self, now: Time) {
        self.sweep_at = self.sweep_at.min(now + SWEEP_INTERVAL);
    }

    /// While paused, messages stay in the mailbox, so that their senders run out of credit. Other events still come.
    pub(crate) fn pause_messages(&mut self, paused: bool) {
        self.mailbox.paused = paused;
    }

    pub(crate) fn has_events(&self) -> bool {
        !self.mailbox.is_empty()
    }

    /// Taking a message is what gives its sender more credit, so call this only as fast as the application reads.
    pub(crate) fn poll_event(&mut self) -> Option<MailEvent> {
        let event = self.mailbox.pop()?;
        if let MailEvent::Message { from, .. } = event
            && let Some(asked_at) = self.inbound.extend_credit(from, &self.mailbox)
        {
            self.scheduler.add(asked_at, from, Job::Ack);
        }
        Some(event)
    }

    pub(crate) fn handle_timeout(&mut self, now: Time) {
        self.scheduler.handle_timeout(now);
        self.outbox.handle_timeout(now, &mut self.scheduler, &mut self.mailbox);
        self.profiles.start_fetches(now, &mut self.scheduler);
        if self.sweep_at <= now {
            let remains = [
                self.inbound.sweep(now),
                self.reassembly.sweep(now),
                self.replays.sweep(now),
                self.senders.sweep(now),
                self.far.sweep(now),
                self.privacy.sweep(now),
                self.multicasts.sweep(now),
                self.holds_messages(),
            ];
            self.sweep_at = if remains.contains(&true) { now + SWEEP_INTERVAL } else { Time::NEVER };
        }
    }

    pub(crate) fn poll_timeout(&self) -> Time {
        self.sweep_at.min(self.scheduler.due_at()).min(self.outbox.due_at()).min(self.profiles.due_at())
    }

    /// Fails every send that has no outcome yet. Events can still be polled.
    pub(crate) fn close(&mut self) {
        self.abandon_multicasts(&SendError::Closed);
        self.abandon_held(&SendError::Closed);
        self.outbox.abandon_all(&SendError::Closed, &mut self.mailbox);
        *self = Self { mailbox: std::mem::take(&mut self.mailbox), closed: true, ..Self::new(self.seed) };
    }
}
