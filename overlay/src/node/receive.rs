//! The way in: packets are split into the inbox as they come, and the drain hands the messages on.

use std::time::Duration;

use super::Node;
use crate::{
    LinkId,
    inbox::{Item, Update, Vital},
    link::Slot,
    methods::News,
    wire::{self, Control, Entry, EntryKind, Header, Packet},
};

/// The most control messages of one link that wait in the inbox. A link that brings more is closed.
const MAX_WAITING_CONTROL: u32 = 16_384;
const ROUND_TRIPS_KEPT: usize = 1024;
/// An echo later than this is no measurement.
const LONGEST_ROUND_TRIP: Duration = Duration::from_secs(600);

impl Node {
    #[inline(never)]
    pub(crate) fn receive(&mut self, slot: Slot, bytes: &[u8]) {
        let link = &mut self.links[slot];
        if link.ended {
            return;
        }
        // A large packet costs more to read, so it counts as several.
        let is_flood = !link.packet_allowance.take(self.now, 1.0 + (bytes.len() / 2048) as f64);
        if is_flood || link.waiting_control > MAX_WAITING_CONTROL {
            self.counters.refused += 1;
            return self.close_link(slot);
        }
        link.heard_at = self.now;
        match Packet::decode(bytes) {
            Some((Packet::Batch(header), entries)) => {
                let sound = self.take_header(slot, &header) && self.take_entries(slot, header.stamp, entries);
                self.counters.refused += u64::from(!sound);
                self.links.reschedule(slot);
            }
            Some((Packet::Parcel(parcel), _)) => self.queue_vital(slot, Vital::Parcel(parcel.to_vec())),
            Some((Packet::RoutedParcel(envelope), _)) => {
                self.queue_vital(slot, Vital::Control(Control::Routed(Box::new(envelope))));
            }
            Some((Packet::Bye(last_version), _)) => self.end_link(slot, last_version),
            None => self.counters.refused += 1,
        }
    }

    /// The other end has closed a link. What it said before is read first.
    pub(super) fn end_link(&mut self, slot: Slot, last_version: Option<u32>) {
        if !std::mem::replace(&mut self.links[slot].ended, true) {
            self.queue_vital(slot, Vital::End(last_version));
        }
    }

    fn queue_vital(&mut self, slot: Slot, message: Vital) {
        let link = &mut self.links[slot];
        link.waiting_control += 1;
        self.inbox.push_vital(self.now, link.id, message);
    }

    fn take_header(&mut self, slot: Slot, header: &Header) -> bool {
        let (now, link) = (self.now, &mut self.links[slot]);
        link.busy = header.busy;
        link.in_flight.handle_ack(now, header.ack);
        if !link.out.control.is_empty() && link.out.due == crate::Time::NEVER {
            // The window may have opened.
            link.out.due = now + self.pacing.ack_delay();
        }
        if header.sequence != 0 {
            link.arrivals.note(now, header.sequence, header.prompt.then(|| self.pacing.ack_delay()));
        }
        let sound = header.chunk.as_ref().is_none_or(|chunk| {
            link.reader.take(chunk.index, chunk.frames, |mut frames| {
                while !frames.is_empty() {
                    let Some(frame) = wire::take(&mut frames) else { return false };
                    link.waiting_control += 1;
                    self.inbox.push_vital(now, link.id, Vital::Control(frame));
                }
                true
            })
        });
        if let Some(echo) = header.echo {
            let micros = (now.as_micros() as u32).wrapping_sub(echo.stamp).checked_sub(echo.held);
            let round_trip = micros.map(|micros| Duration::from_micros(micros.into()));
            if let Some(round_trip) = round_trip.filter(|&round_trip| round_trip < LONGEST_ROUND_TRIP) {
                self.counters.asr_ms += (round_trip.as_secs_f64() * 1000.0 - self.counters.asr_ms) / 16.0;
                self.pacing.note_round_trip(round_trip);
                if self.round_trips.len() == ROUND_TRIPS_KEPT {
                    self.round_trips.pop_front();
                }
                self.round_trips.push_back(round_trip);
                if self.world.monitor {
                    self.reporter.note_round_trip(round_trip);
                }
            }
        }
        sound
    }

    fn take_entries(&mut self, slot: Slot, mut stamp: Option<u32>, mut bytes: &[u8]) -> bool {
        let link = self.links[slot].id;
        while !bytes.is_empty() {
            let Some(entry) = wire::take::<Entry>(&mut bytes).filter(|entry| entry.card.fits(&self.world)) else {
                return false;
            };
            if matches!(entry.kind, EntryKind::Offer { .. }) {
                self.queue_vital(slot, Vital::Offer(entry));
            } else {
                self.links[slot].used_at = self.now;
                self.inbox.push_update(self.now, Update { link, entry, stamp: stamp.take() });
            }
        }
        true
    }

    /// Hands on one message. False if there was none.
    pub(crate) fn drain_one(&mut self) -> bool {
        let Some((arrived, item)) = self.inbox.pop() else { return false };
        self.saturation.note_wait(self.now - arrived);
        match item {
            Item::Update(update) => self.hand_on_update(update),
            Item::Vital(link, message) => self.hand_on_vital(link, message),
        }
        true
    }

    #[inline(never)]
    fn hand_on_update(&mut self, Update { link, entry, stamp }: Update) {
        let Some(slot) = self.links.named(link) else { return };
        let is_published = self.is_published();
        if let Some(stamp) = stamp {
            self.links[slot].out.echo = Some((stamp, self.now));
            if is_published {
                self.links[slot].arrivals.acknowledge_by(self.now);
                self.links.look_by(slot, self.now);
            }
        }
        match entry.kind {
            EntryKind::Published(attachment) if is_published => {
                self.news.push_back(News::Update { from: self.links[slot].peer, card: entry.card, attachment });
            }
            EntryKind::Feed if !is_published => self.take_update(slot, entry),
            _ => self.counters.refused += 1,
        }
    }

    #[inline(never)]
    fn hand_on_vital(&mut self, link: LinkId, message: Vital) {
        let Some(slot) = self.links.named(link) else { return };
        let is_published = self.is_published();
        let link = &mut self.links[slot];
        link.waiting_control = link.waiting_control.saturating_sub(1);
        let from = link.peer;
        match message {
            Vital::End(last_version) => self.finish_link(slot, last_version),
            Vital::Parcel(bytes) => {
                link.used_at = self.now;
                self.handle_parcel(from, true, &bytes);
            }
            Vital::Control(Control::Tell(bytes)) => {
                if is_published {
                    link.used_at = self.now;
                }
                self.news.push_back(News::Told { from, bytes: bytes.into_vec() });
            }
            _ if is_published => self.counters.refused += 1,
            Vital::Offer(entry) => {
                let (id, mutual) = (entry.card.id, entry.kind == EntryKind::Offer { mutual: true });
                if self.take_offer(slot, entry) {
                    self.news.push_back(News::Met { id, mutual });
                }
            }
            Vital::Control(Control::Want(want)) => self.handle_want(slot, want),
            Vital::Control(Control::Need(id, need)) => self.handle_need(slot, id, need),
            Vital::Control(Control::Drop(id)) => self.handle_drop(slot, id),
            Vital::Control(Control::Refuse(id)) => self.handle_refusal(slot, id),
            Vital::Control(Control::Gone { id, version }) => self.handle_gone(slot, id, version),
            Vital::Control(Control::Routed(envelope)) => self.handle_envelope(slot, envelope),
        }
    }
}
