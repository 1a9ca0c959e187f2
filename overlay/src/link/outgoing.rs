//! What waits to go on a link, and how it becomes packets.

use std::{collections::VecDeque, time::Duration};

use serde_bytes::Bytes;

use super::{Link, stream::Writer};
use crate::{
    Channel, Time,
    card::Card,
    upload::{Class, Upload},
    wire::{self, Age, Chunk, Echo, Entry, EntryKind, Header, Packet},
};

/// A batch takes entries up to this size, so that it fits one UDP datagram.
const BATCH: usize = 1100;
/// More than a header and the sender's own card take, without a pose.
const HEADER: usize = 72;
/// About what an entry takes, without a pose.
pub(crate) const ENTRY: usize = 22;

/// An entry that waits for a packet.
pub(crate) struct Queued {
    pub(crate) entry: Entry,
    /// When its avatar made the card, on this peer's clock.
    pub(crate) made_at: Time,
    /// Whether to send it again if its packet is lost.
    pub(crate) repeat: bool,
}

/// What to send again if a packet is lost.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) prompt: bool,
    pub(crate) own_card: bool,
    pub(crate) chunk: Option<(u32, Vec<u8>)>,
    pub(crate) entries: Vec<Queued>,
}

pub(crate) struct Outgoing {
    /// When the most urgent of it must leave. The rest rides along.
    pub(crate) due: Time,
    /// Some of it needs a prompt acknowledgement. With nothing else to send, this makes a probe.
    pub(crate) prompt: bool,
    pub(crate) own_card: bool,
    pub(crate) control: Writer,
    pub(crate) entries: VecDeque<Queued>,
    /// The stamp of the last update that left the inbox, and when it did.
    pub(crate) echo: Option<(u32, Time)>,
    pub(crate) parcels: VecDeque<(Channel, Vec<u8>)>,
    pub(crate) parcels_due: Time,
    pub(crate) last_sent: Time,
}

impl Default for Outgoing {
    fn default() -> Self {
        Self {
            due: Time::NEVER,
            prompt: false,
            own_card: false,
            control: Writer::default(),
            entries: VecDeque::new(),
            echo: None,
            parcels: VecDeque::new(),
            parcels_due: Time::NEVER,
            last_sent: Time::ZERO,
        }
    }
}

/// What every batch says of its sender.
pub(crate) struct Sender<'a> {
    pub(crate) card: &'a Card,
    pub(crate) made_at: Time,
    pub(crate) busy: bool,
    /// How long entries wait after a packet.
    pub(crate) gap: Duration,
}

impl Link {
    /// Queues again what overdue packets held. True if the path is known to have lost one.
    #[inline(never)]
    pub(crate) fn repeat_lost(&mut self, now: Time, updates_too: bool) -> bool {
        let mut lossy = false;
        while let Some((lost, overtaken)) = self.in_flight.pop_lost(now) {
            lossy |= overtaken;
            let out = &mut self.out;
            if lost.prompt || lost.chunk.is_some() || (lost.own_card && updates_too) {
                (out.due, out.prompt) = (now, true);
            }
            if let Some(chunk) = lost.chunk {
                out.control.repeat(chunk);
            }
            if updates_too {
                out.own_card |= lost.own_card;
                out.entries.extend(lost.entries);
            }
        }
        lossy
    }

    /// The next batch, if one is due and the budget has room.
    #[inline(never)]
    pub(crate) fn next_batch(&mut self, now: Time, sender: &Sender, upload: &mut Upload) -> Option<Vec<u8>> {
        let ack_is_due = self.arrivals.ack_due() <= now;
        let out = &mut self.out;
        if out.due > now && !ack_is_due {
            return None;
        }
        let chunk_size = out.control.peek(|| self.in_flight.oldest_chunk());
        let vital_size = HEADER + chunk_size.unwrap_or(0) + sender.card.pose().len();
        let is_vital = ack_is_due || out.own_card || chunk_size.is_some() || (out.prompt && out.entries.is_empty());
        let (class, size) = if is_vital {
            (Class::Vital, vital_size)
        } else if out.entries.is_empty() {
            out.due = Time::NEVER;
            return None;
        } else {
            (Class::Relayed, BATCH.min(HEADER + ENTRY * out.entries.len()))
        };
        if !upload.allows(now, class, size) {
            out.due = upload.allows_at(now, class, size);
            self.arrivals.postpone_to(out.due);
            return None;
        }

        let mut contents = Contents {
            prompt: out.prompt,
            own_card: std::mem::take(&mut out.own_card),
            chunk: chunk_size.and_then(|_| out.control.pop()),
            entries: Vec::new(),
        };
        let is_numbered = contents.prompt || contents.own_card || contents.chunk.is_some() || !out.entries.is_empty();
        let is_published = out.entries.front().is_some_and(|first| matches!(first.entry.kind, EntryKind::Published(_)));
        let header = Header {
            sequence: if is_numbered { self.in_flight.next_sequence() } else { 0 },
            prompt: contents.prompt,
            busy: sender.busy,
            ack: self.arrivals.take_ack(now),
            stamp: (contents.own_card || is_published).then_some(now.as_micros() as u32),
            echo: out.echo.take().map(|(stamp, since)| Echo { stamp, held: (now - since).as_micros() as u32 }),
            chunk: contents.chunk.as_ref().map(|(index, frames)| Chunk { index: *index, frames: Bytes::new(frames) }),
        };
        let mut bytes = Packet::Batch(header).encode(vital_size + BATCH.min(ENTRY * out.entries.len()));
        if contents.own_card {
            let age = Age::new(now - sender.made_at);
            wire::append(&mut bytes, &Entry { card: sender.card.clone(), hops: 0, age, kind: EntryKind::Feed });
        }
        let room = BATCH.min(upload.room(now, Class::Relayed));
        // A batch that is sent for its entries alone takes one whatever its size, or none would ever leave.
        let mut owed = !is_vital;
        while (std::mem::take(&mut owed) || bytes.len() + ENTRY <= room)
            && let Some(mut queued) = out.entries.pop_front()
        {
            queued.entry.age = Age::new(now - queued.made_at);
            wire::append(&mut bytes, &queued.entry);
            if queued.repeat {
                contents.entries.push(queued);
            }
        }
        if is_numbered {
            self.in_flight.push(now, contents);
        }
        let is_drained = out.entries.is_empty() && out.control.peek(|| self.in_flight.oldest_chunk()).is_none();
        if is_drained {
            (out.due, out.prompt) = (Time::NEVER, false);
        } else if room < BATCH && out.control.is_empty() {
            // The budget is short, and a packet's headers cost as much as six entries.
            out.due = now + sender.gap;
        }
        out.last_sent = now;
        Some(bytes)
    }

    /// The next parcel, if the budget has room.
    pub(crate) fn next_parcel(&mut self, now: Time, upload: &mut Upload) -> Option<(Channel, Vec<u8>)> {
        let size = self.out.parcels.front().map(|(_, bytes)| bytes.len());
        if size.is_some_and(|size| upload.allows(now, Class::Bulk, size)) {
            return self.out.parcels.pop_front();
        }
        self.out.parcels_due = size.map_or(Time::NEVER, |size| upload.allows_at(now, Class::Bulk, size));
        None
    }
}
