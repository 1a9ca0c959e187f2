//! Checks each parcel that comes, and hands its frame to the part that it is for.

use std::sync::Arc;

use super::{
    Mail, Via,
    parcel::{ASKS_KEY, MailExtension, MailFrame, Private, Profile, READS_EXTENSIONS, SealedFrame},
    privacy::Protection,
    scheduler::Job,
};
use crate::{
    PeerId, Refusal, Time,
    identity::{ClaimsCertificate, Identity, Seal, SealPurpose},
    wire::{Capabilities, Skippable},
};

/// What is proven of a parcel.
struct Origin {
    from: PeerId,
    stamp: Time,
    subject: Option<Arc<str>>,
    /// If it has a good one.
    seal: Option<Seal>,
}

impl Mail {
    pub(crate) fn handle_parcel(
        &mut self,
        now: Time,
        clock: Time,
        identity: &mut Identity,
        from: PeerId,
        via: Via,
        bytes: &[u8],
    ) -> Result<(), Refusal> {
        let (sealed, stamp, mut frame) =
            SealedFrame::decode(bytes).filter(|_| !self.closed).ok_or(Refusal::MalformedParcel)?;
        let mut verified = sealed
            .seal
            .as_ref()
            .and_then(|seal| identity.verify(SealPurpose::Mail, from, clock, sealed.body, seal).ok());
        let mut origin = Origin {
            from,
            stamp,
            subject: verified.clone().flatten(),
            seal: sealed.seal.filter(|_| verified.is_some()),
        };
        self.plan_sweep(now);
        let mut has_brought_key = false;
        if let MailFrame::Extension(Skippable::Known(MailExtension::Private(private))) = frame {
            has_brought_key = private.key.is_some();
            (frame, origin.subject) = self.open_private(now, identity, &origin, &private)?;
            verified = Some(origin.subject.clone());
        }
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
        if is_far {
            // State is for those nearby.
            if matches!(frame, MailFrame::Fetch { asked } if asked != ASKS_KEY) {
                return Ok(());
            }
            self.far.note(now, from);
        }
        // Any other frame gets an answer, or is one.
        if has_brought_key && matches!(frame, MailFrame::Piece(_) | MailFrame::Ack(_)) {
            self.scheduler.add(now, from, Job::ConfirmKey);
        }
        origin.subject = subject;
        let is_within_limits = self.handle_frame(now, clock, identity, &origin, frame);
        if is_message {
            self.senders.note(now, from);
            self.mailbox.name_sender(from, origin.subject);
        }
        if is_within_limits { Ok(()) } else { Err(Refusal::MailLimit) }
    }

    /// The frame inside, and its sender's subject.
    fn open_private(
        &mut self,
        now: Time,
        identity: &Identity,
        origin: &Origin,
        private: &Private,
    ) -> Result<(MailFrame, Option<Arc<str>>), Refusal> {
        if let Some(key) = private.key {
            if origin.seal.is_none() || !self.privacy.note_key(now, identity, origin.from, key, origin.subject.clone())
            {
                return Err(Refusal::ForgedParcel);
            }
        } else if self.privacy.protection(origin.from) == Protection::Unknown {
            // The sender may know this peer for longer than this peer has remembered it.
            self.scheduler.add(now, origin.from, Job::AskKey);
        }
        self.privacy.decrypt(now, origin.from, origin.stamp, private).ok_or(Refusal::ForgedParcel)
    }

    /// False if it is past a limit.
    fn handle_frame(&mut self, now: Time, clock: Time, identity: &Identity, origin: &Origin, frame: MailFrame) -> bool {
        let from = origin.from;
        match frame {
            MailFrame::Open { epoch, want } => {
                // Ahead of the ack, on which the sender would otherwise ask for it.
                if epoch > origin.stamp {
                    self.scheduler.add(now, from, Job::Key);
                }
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
            MailFrame::Fetch { asked: ASKS_KEY } => self.scheduler.add(now, from, Job::Key),
            MailFrame::Fetch { asked } => self.scheduler.add(now, from, Job::Profile { asked }),
            MailFrame::Profile(profile) => {
                // Anyone can have a later peer seal a plain profile, but not one that answers a request for more.
                if profile.asked & READS_EXTENSIONS != 0 {
                    self.note_capabilities(now, origin, Capabilities::NONE);
                }
                self.profiles.handle_profile(
                    now,
                    from,
                    origin.stamp,
                    &profile,
                    origin.subject.clone(),
                    &mut self.mailbox,
                )
            }
            MailFrame::Extension(Skippable::Known(extension)) => match extension {
                MailExtension::Profile(profile, capabilities) => {
                    self.handle_profile(now, identity, origin, &profile, capabilities, None)
                }
                MailExtension::ProfileWithClaims(profile, capabilities, claims) => {
                    self.handle_profile(now, identity, origin, &profile, capabilities, Some(claims))
                }
                MailExtension::Key(key, capabilities) if origin.seal.is_some() => {
                    self.profiles.note_capabilities(from, capabilities);
                    self.release_waiting(now, from);
                    self.privacy.note_key(now, identity, from, key, origin.subject.clone())
                }
                MailExtension::Key(..) | MailExtension::Private(_) => true,
            },
            MailFrame::Extension(Skippable::Unknown) => true,
        }
    }

    fn handle_profile(
        &mut self,
        now: Time,
        identity: &Identity,
        origin: &Origin,
        profile: &Profile,
        capabilities: Capabilities,
        certificate: Option<ClaimsCertificate>,
    ) -> bool {
        let &Origin { from, stamp, .. } = origin;
        if let Some(seal) = &origin.seal {
            let claims = certificate.as_ref().and_then(|certificate| identity.verify_claims(seal, certificate));
            self.profiles.handle_claims(from, stamp, claims, &mut self.mailbox);
        }
        self.note_capabilities(now, origin, capabilities);
        let fits = self.profiles.handle_profile(now, from, stamp, profile, origin.subject.clone(), &mut self.mailbox);
        // The sender may have reached a loader with a new key before we have.
        if certificate.is_some() && origin.seal.is_none() {
            self.profiles.fetch_later(now, from);
        }
        fits
    }

    fn note_capabilities(&mut self, now: Time, origin: &Origin, capabilities: Capabilities) {
        self.profiles.note_capabilities(origin.from, capabilities);
        if origin.seal.is_some() && !capabilities.has(Capabilities::PRIVATE) {
            self.privacy.note_older(now, origin.from);
            self.release_waiting(now, origin.from);
        }
    }

    /// It is now known how messages for `peer` may travel.
    fn release_waiting(&mut self, now: Time, peer: PeerId) {
        self.outbox.resume(now, peer);
        self.scheduler.retry(now);
    }
}
