//! Avatar state and messages, end to end, over routes that may change, lose, repeat and reorder parcels at any time.
//!
//! Reliable messages to one avatar form a byte stream. The receiver gives each stream a token that it never
//! reuses, so no byte is delivered twice, even if either end forgets the other. State is pulled: each position carries
//! the state's version, and a peer that sees a new version fetches the state.

mod datagrams;
mod far;
mod inbound;
mod mailbox;
mod outbound;
mod outbox;
mod parcel;
mod profiles;
mod replay;
mod scheduler;
mod senders;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use self::{
    datagrams::Reassembly,
    far::FarPeers,
    inbound::Inbound,
    mailbox::Mailbox,
    outbox::Outbox,
    parcel::{MailExtension, MailFrame, READS_EXTENSIONS, SealedFrame, Timestamps},
    profiles::Profiles,
    replay::ReplayGuard,
    scheduler::{Job, Scheduler},
    senders::Senders,
};
use crate::{
    Delivery, MessageId, PeerId, Refusal, SendError, StateError, Time,
    identity::{Identity, SealPurpose},
    limits,
    routing::Reachability,
    wire::{Capabilities, Skippable},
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
        self.sweep_at = self.sweep_at.min(now + SWEEP_INTERVAL);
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
        self.scheduler.add(now, to, if delivery == Delivery::Reliable { Job::Stream } else { Job::Datagram });
        Ok(id)
    }

    pub(crate) fn handle_parcel(
        &mut self,
        now: Time,
        clock: Time,
        identity: &mut Identity,
        from: PeerId,
        via: Via,
        bytes: &[u8],
    ) -> Result<(), Refusal> {
        let (sealed, stamp, frame) =
            SealedFrame::decode(bytes).filter(|_| !self.closed).ok_or(Refusal::MalformedParcel)?;
        let verified = sealed
            .seal
            .as_ref()
            .and_then(|seal| identity.verify(SealPurpose::Mail, from, clock, sealed.body, seal).ok());
        let seal = sealed.seal.filter(|_| verified.is_some());
        let is_message = matches!(frame, MailFrame::Segment(_) | MailFrame::Piece(_));
        let is_far = matches!(via, Via::Far);
        let (direct, subject) = match via {
            Via::Link(subject) => (true, verified.unwrap_or(subject)),
            Via::UnprovenLink if is_message => (true, verified.ok_or(Refusal::ForgedParcel)?),
            Via::UnprovenLink => (true, verified.flatten()),
            Via::Relay | Via::Far => (false, verified.ok_or(Refusal::ForgedParcel)?),
        };
        // Check all relayed parcels for replays. Of direct ones, only a repeated `Piece` would do harm.
        if (!direct || matches!(frame, MailFrame::Piece(_))) && !self.replays.admit(now, clock, from, stamp) {
            return Err(Refusal::ReplayedParcel);
        }
        self.sweep_at = self.sweep_at.min(now + SWEEP_INTERVAL);
        if is_far {
            self.far.note(now, from);
        }
        let is_within_limits = match frame {
            MailFrame::Open { epoch, want } => {
                let token = self.seed ^ self.stamps.next(clock).as_micros();
                self.inbound.open(now, from, epoch, want, token, &self.mailbox)
                    && self.scheduler.add(now, from, Job::Ack)
            }
            MailFrame::Segment(segment) if self.inbound.has_stream(from, segment.token) => {
                self.inbound.handle_segment(now, from, &segment, &mut self.mailbox)
                    && self.scheduler.add(now, from, Job::Ack)
            }
            MailFrame::Segment(segment) => self.scheduler.add(now, from, Job::Reset { token: segment.token }),
            MailFrame::Ack(ack) => {
                self.outbox.handle_ack(now, from, ack, &mut self.mailbox);
                self.scheduler.add(now, from, Job::Stream)
            }
            MailFrame::Reset { token } => {
                self.outbox.handle_reset(from, token, &mut self.mailbox);
                self.scheduler.add(now, from, Job::Stream)
            }
            MailFrame::Piece(piece) => self.reassembly.handle_piece(now, from, &piece, &mut self.mailbox),
            MailFrame::Fetch { asked } => self.scheduler.add(now, from, Job::Profile { asked }),
            MailFrame::Profile(profile) => {
                self.profiles.note_capabilities(from, Capabilities::NONE);
                self.profiles.handle_profile(now, from, stamp, &profile, subject.clone(), &mut self.mailbox)
            }
            MailFrame::Extension(Skippable::Known(extension)) => {
                let (profile, capabilities, certificate) = match extension {
                    MailExtension::Profile(profile, capabilities) => (profile, capabilities, None),
                    MailExtension::ProfileWithClaims(profile, capabilities, claims) => {
                        (profile, capabilities, Some(claims))
                    }
                };
                if let Some(seal) = &seal {
                    let claims = certificate.as_ref().and_then(|certificate| identity.verify_claims(seal, certificate));
                    self.profiles.handle_claims(from, stamp, claims, &mut self.mailbox);
                }
                self.profiles.note_capabilities(from, capabilities);
                let fits = self.profiles.handle_profile(now, from, stamp, &profile, subject.clone(), &mut self.mailbox);
                // The sender may have reached a loader with a new key before we have.
                if certificate.is_some() && seal.is_none() {
                    self.profiles.fetch_later(now, from);
                }
                fits
            }
            MailFrame::Extension(Skippable::Unknown) => true,
        };
        if is_message {
            self.senders.note(now, from);
            self.mailbox.name_sender(from, subject);
        }
        if is_within_limits { Ok(()) } else { Err(Refusal::MailLimit) }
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

    /// A cheap check: if false, [`Self::poll_parcel`] would return `None`.
    pub(crate) fn may_have_parcel(&self, now: Time) -> bool {
        !self.scheduler.is_empty() || self.profiles.due_at() <= now
    }

    /// The next parcel to send. Unless `reach` answers `Wait` or nothing is left to send, the parcel is for the
    /// avatar that `reach` was last asked about.
    pub(crate) fn poll_parcel(
        &mut self,
        now: Time,
        clock: Time,
        identity: &Identity,
        reach: &mut dyn FnMut(PeerId) -> Reachability,
    ) -> Option<Parcel> {
        self.profiles.start_fetches(now, &mut self.scheduler);
        while let Some(queued) = self.scheduler.next(now) {
            let to = queued.peer;
            if !self.has_work(to, queued.job) {
                continue;
            }
            let (direct, is_far) = match reach(to) {
                Reachability::Direct => (true, false),
                Reachability::Relayed => (false, false),
                Reachability::NoRoute { has_upload: true } if self.far.allows(now, to) => (false, true),
                Reachability::Wait | Reachability::NoRoute { .. } => {
                    self.scheduler.defer(now, queued);
                    continue;
                }
            };
            self.scheduler.note_served();
            let stamp = self.stamps.next(clock);
            let frame = match queued.job {
                Job::Ack => self.inbound.ack(to).map(MailFrame::Ack),
                Job::Reset { token } => Some(MailFrame::Reset { token }),
                Job::Fetch { asked } => Some(MailFrame::Fetch { asked }),
                Job::Profile { asked } => Some(self.profiles.answer(asked, identity)),
                Job::Stream => self.outbox.next_stream_frame(now, to, stamp, direct),
                Job::Datagram => self.outbox.next_piece(now, to, &mut self.mailbox).map(MailFrame::Piece),
            };
            if matches!(queued.job, Job::Stream | Job::Datagram) && self.has_work(to, queued.job) {
                self.scheduler.add(now, to, queued.job);
            }
            let Some(frame) = frame else { continue };
            let sealed = !direct || (identity.revision() > 0 && matches!(queued.job, Job::Profile { .. }));
            let bytes = SealedFrame::encode(stamp, &frame, |body| {
                sealed.then(|| identity.seal(SealPurpose::Mail, to, clock, body)).flatten()
            });
            let delivery = if queued.job == Job::Datagram { Delivery::Unreliable } else { Delivery::Reliable };
            if is_far {
                self.far.charge(now, bytes.len());
            }
            return Some(Parcel { to, bytes, delivery, is_far });
        }
        None
    }

    fn has_work(&self, peer: PeerId, job: Job) -> bool {
        match job {
            Job::Stream => self.outbox.stream_is_ready(peer),
            Job::Datagram => self.outbox.has_datagram(peer),
            Job::Fetch { .. } => self.profiles.needs_fetch(peer),
            Job::Ack | Job::Reset { .. } | Job::Profile { .. } => true,
        }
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
            ];
            self.sweep_at = if remains.contains(&true) { now + SWEEP_INTERVAL } else { Time::NEVER };
        }
    }

    pub(crate) fn poll_timeout(&self) -> Time {
        self.sweep_at.min(self.scheduler.due_at()).min(self.outbox.due_at()).min(self.profiles.due_at())
    }

    /// Fails every send that has no outcome yet. Events can still be polled.
    pub(crate) fn close(&mut self) {
        self.outbox.abandon_all(&SendError::Closed, &mut self.mailbox);
        *self = Self { mailbox: std::mem::take(&mut self.mailbox), closed: true, ..Self::new(self.seed) };
    }
}
