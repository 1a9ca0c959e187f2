//! Makes the next parcel: plain on a connection, and encrypted or sealed where others carry it.

use super::{
    Mail, Parcel,
    parcel::{ASKS_KEY, MailExtension, MailFrame, SealedFrame},
    privacy::Protection,
    scheduler::Job,
};
use crate::{
    Delivery, PeerId, Time,
    identity::{Identity, SealPurpose},
    routing::Reachability,
    wire::{Capabilities, Skippable},
};

impl Mail {
    /// A cheap check: if false, [`Self::poll_parcel`] would return `None`.
    pub(crate) fn may_have_parcel(&self, now: Time) -> bool {
        !self.scheduler.is_empty() || self.profiles.due_at() <= now
    }

    /// The next parcel to send. If there is one, it is for the avatar that `reach` was last asked about.
    pub(crate) fn poll_parcel(
        &mut self,
        now: Time,
        clock: Time,
        identity: &Identity,
        reach: &mut dyn FnMut(PeerId) -> Reachability,
    ) -> Option<Parcel> {
        self.profiles.start_fetches(now, &mut self.scheduler);
        while let Some(queued) = self.scheduler.next(now) {
            let (to, job) = (queued.peer, queued.job);
            if !self.has_work(to, job) {
                continue;
            }
            let (direct, is_far) = match reach(to) {
                Reachability::Direct => (true, false),
                Reachability::Relayed => (false, false),
                Reachability::RelayedToOlder => {
                    self.privacy.note_older(now, to);
                    self.plan_sweep(now);
                    (false, false)
                }
                Reachability::NoRoute { has_upload: true } if self.far.allows(now, to) => (false, true),
                Reachability::Wait | Reachability::NoRoute { .. } => {
                    self.scheduler.defer(now, queued);
                    continue;
                }
            };
            if !direct && self.awaits_key(now, to, job) {
                self.scheduler.defer(now, queued);
                continue;
            }
            self.scheduler.note_served();
            let stamp = self.stamps.next(clock);
            let Some(mut frame) = self.next_frame(now, identity, to, job, stamp, direct) else { continue };
            let is_public = matches!(job, Job::Profile { .. } | Job::AskKey | Job::Key);
            let mut sealed = !direct || job == Job::Key || (identity.revision() > 0 && is_public);
            if (job == Job::ConfirmKey || (!direct && !is_public))
                && let Some(private) = self.privacy.encrypt(now, identity, to, stamp, &frame)
            {
                sealed = private.key.is_some();
                frame = MailFrame::Extension(Skippable::Known(MailExtension::Private(private)));
            }
            let bytes = SealedFrame::encode(stamp, &frame, |body| {
                sealed.then(|| identity.seal(SealPurpose::Mail, to, clock, body)).flatten()
            });
            if is_far {
                self.far.charge(now, bytes.len());
            }
            let delivery = if job == Job::Datagram { Delivery::Unreliable } else { Delivery::Reliable };
            return Some(Parcel { to, bytes, delivery, is_far });
        }
        None
    }

    /// Whether a job would show others a message's bytes, so that it has to wait. Asks for the key if so.
    fn awaits_key(&mut self, now: Time, to: PeerId, job: Job) -> bool {
        if !matches!(job, Job::Stream | Job::Datagram) || self.privacy.protection(to) != Protection::Unknown {
            return false;
        }
        // The frame that opens a stream holds no such bytes, and asks by itself.
        if job == Job::Stream && self.outbox.stream_is_opening(to) {
            return false;
        }
        if self.privacy.asks(now, to) {
            self.scheduler.add(now, to, Job::AskKey);
            self.plan_sweep(now);
        }
        if !self.scheduler.has(to, Job::AskKey) {
            self.outbox.await_key(now, to);
        }
        true
    }

    fn next_frame(
        &mut self,
        now: Time,
        identity: &Identity,
        to: PeerId,
        job: Job,
        stamp: Time,
        direct: bool,
    ) -> Option<MailFrame> {
        let frame = match job {
            Job::Ack => self.inbound.ack(to).map(MailFrame::Ack),
            Job::Reset { token } => Some(MailFrame::Reset { token }),
            Job::Fetch { asked } => Some(MailFrame::Fetch { asked }),
            Job::AskKey => {
                self.outbox.await_key(now, to);
                Some(MailFrame::Fetch { asked: ASKS_KEY })
            }
            Job::Key => Some(MailFrame::Extension(Skippable::Known(MailExtension::Key(
                identity.exchange_key(),
                Capabilities::PEER,
            )))),
            Job::ConfirmKey => Some(MailFrame::Extension(Skippable::Unknown)),
            Job::Profile { asked } => Some(self.profiles.answer(asked, identity)),
            Job::Stream => {
                let asks_key = !direct && self.privacy.protection(to) == Protection::Unknown;
                let epoch = if asks_key { self.stamps.next(stamp) } else { stamp };
                self.outbox.next_stream_frame(now, to, epoch, direct)
            }
            Job::Datagram => self.outbox.next_piece(now, to, &mut self.mailbox).map(MailFrame::Piece),
        };
        if matches!(job, Job::Stream | Job::Datagram) && self.has_work(to, job) {
            self.scheduler.add(now, to, job);
        }
        frame
    }

    fn has_work(&self, peer: PeerId, job: Job) -> bool {
        match job {
            Job::Stream => self.outbox.stream_is_ready(peer),
            Job::Datagram => self.outbox.has_datagram(peer),
            Job::Fetch { .. } => self.profiles.needs_fetch(peer),
            Job::AskKey => self.privacy.protection(peer) == Protection::Unknown,
            Job::ConfirmKey => self.privacy.protection(peer) == Protection::Encrypted,
            Job::Ack | Job::Reset { .. } | Job::Key | Job::Profile { .. } => true,
        }
    }
}
