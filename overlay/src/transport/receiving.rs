//! The way in: packets are split into the inbox as they come, and its messages are taken out one at a time.

use std::time::Duration;

use super::{
    CloseReason, Transport,
    inbox::{Incoming, Waiting, WaitingUpdate},
    links::Slot,
};
use crate::{
    PeerId, Refusal, Shedding, Time, World,
    wire::{Control, Echo, EntryCodec, EntryKind, Header, LinkExtension, Packet, Skippable},
};

/// An echo later than this is no measurement.
const MAX_ROUND_TRIP: Duration = Duration::from_secs(600);

impl Transport {
    /// Puts a packet's messages in the inbox. Returns the ASR sample that it brought, if any.
    #[inline(never)]
    pub(crate) fn handle_packet(
        &mut self,
        now: Time,
        world: &World,
        slot: Slot,
        bytes: &[u8],
    ) -> Result<Option<Duration>, Refusal> {
        let link = self.links.get_mut(slot);
        if link.is_ended() {
            return Ok(None);
        }
        if !link.admit_packet(now, bytes.len()) {
            self.close_link(now, slot, CloseReason::Overflow);
            return Err(Refusal::PacketFlood);
        }
        if !link.is_via_loader() {
            self.upload.charge_overhead(now, link.sacks_mut().note_received(now, bytes.len()));
        }
        let mut packet = Packet::decode(bytes);
        while let Some((Packet::Multicast(frame), rest)) = packet {
            self.queue_multicast(now, slot, frame);
            packet = Packet::decode(rest);
        }
        let codec = EntryCodec::new(matches!(packet, Some((Packet::PackedBatch(_), _))));
        match packet.ok_or(Refusal::MalformedPacket)? {
            (Packet::Batch(header) | Packet::PackedBatch(header), entries) => {
                let result = self.handle_batch(now, world, slot, &header, codec, entries);
                self.links.reschedule(slot);
                return result;
            }
            (Packet::Parcel(parcel), _) => self.queue_essential(now, slot, Incoming::Parcel(parcel.to_vec())),
            (Packet::RoutedParcel(envelope), _) => {
                self.queue_essential(now, slot, Incoming::Control(Control::Routed(Box::new(envelope))));
            }
            (Packet::Bye(last_version), _) => self.end_link(now, slot, last_version),
            (Packet::Multicast(_), _) => {}
        }
        Ok(None)
    }

    pub(crate) fn has_backlog(&self) -> bool {
        !self.inbox.is_empty()
    }

    /// Takes the next message out of the inbox, position updates last, with how long it waited.
    /// `None` too if its link has closed since.
    ///
    /// After an [`Incoming::End`], call [`Self::remove_link`].
    pub(crate) fn poll_message(&mut self, now: Time) -> Option<(Slot, Incoming, Duration)> {
        let (arrived, waiting) = self.inbox.pop()?;
        self.saturation.note_wait(now - arrived);
        match waiting {
            Waiting::Essential(link, message) => {
                let slot = self.links.still_held(link)?;
                self.links.get_mut(slot).note_drained();
                Some((slot, message, now - arrived))
            }
            Waiting::Update(WaitingUpdate { arrived, link, entry, stamp }) => {
                let slot = self.links.still_held(link)?;
                if let Some(stamp) = stamp {
                    self.echo(now, slot, stamp);
                }
                Some((slot, Incoming::Update(entry), now - arrived))
            }
        }
    }

    /// A sample of the event loop's lag.
    pub(crate) fn handle_lag(&mut self, now: Time, lag: Duration) {
        let was_saturated = self.saturation.is_saturated();
        self.saturation.sample(now, lag.max(self.inbox.wait(now)));
        if self.saturation.is_saturated() != was_saturated {
            tracing::debug!(saturated = !was_saturated, lag_ms = self.saturation.lag_ms(), "load changed");
        }
        self.inbox.keep_only_newest(self.is_shedding(Shedding::Latest));
    }

    /// The event loop was blocked until now, so nobody counts as silent until the packets that wait have been read.
    pub(crate) fn note_pause(&mut self, now: Time) {
        self.saturation.note_pause(now);
    }

    /// How much longer than usual to wait for any answer, because of this peer's own lag.
    pub(crate) fn lag_allowance(&self) -> Duration {
        #[cfg(feature = "published")]
        if let Some(patience) = self.study.tcp_patience() {
            return patience;
        }
        if self.policy.allows_for_lag { self.saturation.allowance() } else { Duration::ZERO }
    }

    /// Whether something that was to arrive by `deadline` is late by more than this peer's own lag explains.
    pub(crate) fn is_overdue(&self, now: Time, deadline: Time) -> bool {
        now > deadline && now > deadline + self.lag_allowance() && !self.saturation.is_catching_up(now)
    }

    pub(crate) fn set_shedding(&mut self, shedding: Shedding) {
        self.shedding = shedding;
        self.inbox.keep_only_newest(self.is_shedding(Shedding::Latest));
    }

    /// DPMess: drops the next update that has waited too long, and names its avatar. Call it before each own move.
    pub(crate) fn shed_before_move(&mut self, now: Time) -> Option<PeerId> {
        let update = self.is_shedding(Shedding::Dpmess).then(|| self.inbox.shed_one(now))??;
        Some(update.entry.card.id())
    }

    pub(super) fn is_shedding(&self, policy: Shedding) -> bool {
        self.shedding == policy && self.saturation.is_saturated()
    }

    /// The other end has closed a link. What it said before is read first.
    pub(crate) fn end_link(&mut self, now: Time, slot: Slot, last_version: Option<u32>) {
        if !self.links[slot].is_ended() {
            self.links.get_mut(slot).end();
            self.queue_essential(now, slot, Incoming::End(last_version));
        }
    }

    fn queue_essential(&mut self, now: Time, slot: Slot, message: Incoming) {
        self.links.get_mut(slot).note_waiting();
        self.inbox.push_essential(now, slot, message);
    }

    #[inline(never)]
    fn queue_multicast(&mut self, now: Time, slot: Slot, frame: &[u8]) {
        if self.links[slot].admits_multicast() {
            let frame = Skippable::Known(LinkExtension::Multicast(frame.to_vec().into()));
            self.queue_essential(now, slot, Incoming::Control(Control::Extension(frame)));
        }
    }

    fn handle_batch(
        &mut self,
        now: Time,
        world: &World,
        slot: Slot,
        header: &Header,
        mut codec: EntryCodec,
        mut entries: &[u8],
    ) -> Result<Option<Duration>, Refusal> {
        let mut stamp = header.stamp;
        let deliver = |frame| self.inbox.push_essential(now, slot, Incoming::Control(frame));
        let is_valid = self.links.get_mut(slot).handle_header(now, header, self.batching.ack_delay(), deliver);
        let round_trip = header.echo.and_then(|echo| round_trip(now, echo)).inspect(|&time| self.latency.note(time));
        if let Some((echo, round_trip)) = header.echo.zip(round_trip) {
            self.note_round_trip(now, slot, now - (round_trip + Duration::from_micros(echo.held.into())), round_trip);
        }
        if !is_valid {
            return Err(Refusal::MalformedPacket);
        }
        while !entries.is_empty() {
            let entry = codec.take(&mut entries).ok_or(Refusal::MalformedPacket)?;
            if !entry.card.fits(world) {
                return Err(Refusal::InvalidCard);
            }
            if matches!(entry.kind, EntryKind::Introduction { .. }) {
                self.queue_essential(now, slot, Incoming::Introduction(entry));
            } else {
                self.usage(slot).mark_used(now);
                self.inbox.push_update(now, WaitingUpdate { arrived: now, link: slot, entry, stamp: stamp.take() });
            }
        }
        Ok(round_trip)
    }

    fn echo(&mut self, now: Time, slot: Slot, stamp: u32) {
        let link = self.links.get_mut(slot);
        link.queue_mut().echo(now, stamp);
        if self.policy.acks_each_update {
            link.acknowledge_by(now);
            self.links.wake_by(slot, now);
        }
    }
}

fn round_trip(now: Time, echo: Echo) -> Option<Duration> {
    let micros = (now.as_micros() as u32).wrapping_sub(echo.stamp).checked_sub(echo.held)?;
    Some(Duration::from_micros(micros.into())).filter(|&round_trip| round_trip < MAX_ROUND_TRIP)
}
