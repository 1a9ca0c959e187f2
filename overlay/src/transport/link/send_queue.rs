//! What waits to be sent on a link, how it becomes packets, and what is retransmitted.

use std::{collections::VecDeque, time::Duration};

use serde_bytes::Bytes;

use super::{
    acks::{InFlight, ReceivedPackets},
    multicasts::MulticastQueue,
    stream::StreamWriter,
};
use crate::{
    Channel, MoveTime, Time,
    limits::PACKET_OVERHEAD,
    timing::UNRELIABLE_WAIT,
    transport::upload::{Priority, Upload},
    wire::{Age, Card, Chunk, Control, ENTRY_SIZE, Echo, Entry, EntryCodec, EntryKind, Header, Packet},
};

/// A batch takes cards up to this size, so that it fits one UDP datagram.
const MAX_BATCH: usize = 1100;
/// More than a header and the sender's own card take, without a pose.
const HEADER_SIZE: usize = 72;
/// Where every link gets full batches all the time, one in this many has a stamp to be echoed.
const TIMED_EVERY: u32 = 4;

/// A card that waits for a packet.
pub(crate) struct QueuedCard {
    pub(crate) entry: Entry,
    /// When its avatar made the card, on this peer's clock.
    pub(crate) made_at: Time,
    /// Whether to send it again if its packet is lost.
    pub(crate) retransmit: bool,
}

/// This peer's newest card. Links only note that they owe it, so that a retransmission is never out of date.
#[derive(Clone, Copy)]
pub(crate) struct OwnCard<'a> {
    pub(crate) card: &'a Card,
    pub(crate) made_at: Time,
    /// When the application set its position, if the avatar walks.
    pub(crate) moved_at: Option<MoveTime>,
}

/// What is the same for every batch of one flush.
pub(crate) struct BatchOptions<'a> {
    pub(crate) own: OwnCard<'a>,
    pub(crate) busy: bool,
    /// The reader takes packed entries.
    pub(crate) may_pack: bool,
    /// How long cards wait after a packet while the upload is short.
    pub(crate) gap: Duration,
    /// How long all else does.
    pub(crate) least_gap: Duration,
}

/// What to send again if a packet is lost.
#[derive(Default)]
pub(super) struct Retransmit {
    own_card: bool,
    chunk: Option<(u32, Vec<u8>)>,
    cards: Vec<QueuedCard>,
}

pub(crate) struct SendQueue {
    /// When the most urgent part must leave. The rest is piggybacked.
    due: Time,
    /// The next packet asks for an urgent ack. With nothing else to send, that makes it a probe.
    urgent: bool,
    own_card: bool,
    control: StreamWriter,
    cards: VecDeque<QueuedCard>,
    multicasts: MulticastQueue,
    /// The stamp of the last update that left the inbox, and when it did.
    echo: Option<(u32, Time)>,
    /// Each with the time at which it was queued.
    parcels: VecDeque<(Time, Channel, Vec<u8>)>,
    parcels_due: Time,
    last_sent: Time,
}

impl Default for SendQueue {
    fn default() -> Self {
        Self {
            due: Time::NEVER,
            urgent: false,
            own_card: false,
            control: StreamWriter::default(),
            cards: VecDeque::new(),
            multicasts: MulticastQueue::default(),
            echo: None,
            parcels: VecDeque::new(),
            parcels_due: Time::NEVER,
            last_sent: Time::ZERO,
        }
    }
}

impl SendQueue {
    /// When its last batch left.
    pub(crate) fn last_sent(&self) -> Time {
        self.last_sent
    }

    pub(crate) fn cards(&self) -> usize {
        self.cards.len()
    }

    pub(crate) fn parcels(&self) -> usize {
        self.parcels.len()
    }

    pub(crate) fn multicasts(&self) -> &MulticastQueue {
        &self.multicasts
    }

    pub(super) fn multicasts_mut(&mut self) -> &mut MulticastQueue {
        &mut self.multicasts
    }

    /// The bytes of control frames that have not been sent once.
    pub(crate) fn control_backlog(&self) -> usize {
        self.control.backlog()
    }

    pub(crate) fn has_control(&self) -> bool {
        !self.control.is_empty()
    }

    pub(crate) fn send_by(&mut self, at: Time) {
        self.due = self.due.min(at);
    }

    pub(crate) fn ask_for_ack_if(&mut self, urgent: bool) {
        self.urgent |= urgent;
    }

    pub(super) fn forgo_urgent_ack(&mut self) {
        self.urgent = false;
    }

    pub(crate) fn push_control(&mut self, frame: &Control) {
        self.control.push(frame);
    }

    pub(crate) fn push_own_card(&mut self) {
        self.own_card = true;
    }

    pub(crate) fn push_card(&mut self, card: QueuedCard) {
        self.cards.push_back(card);
    }

    pub(crate) fn replace_card(&mut self, card: QueuedCard) {
        let is_older = |entry: &Entry| entry.card.id() == card.entry.card.id() && entry.kind == EntryKind::Feed;
        match self.cards.iter_mut().rfind(|queued| is_older(&queued.entry)) {
            Some(older) => *older = QueuedCard { retransmit: older.retransmit || card.retransmit, ..card },
            None => self.push_card(card),
        }
    }

    pub(crate) fn retain_cards(&mut self, keep: impl Fn(&Card) -> bool) {
        self.cards.retain(|queued| keep(&queued.entry.card));
    }

    #[cfg(feature = "published")]
    pub(crate) fn drop_oldest_card(&mut self) {
        self.cards.pop_front();
    }

    pub(crate) fn push_parcel(&mut self, now: Time, channel: Channel, packet: Vec<u8>) {
        self.parcels.push_back((now, channel, packet));
        self.parcels_due = now;
    }

    pub(crate) fn echo(&mut self, now: Time, stamp: u32) {
        self.echo = Some((stamp, now));
    }

    pub(super) fn batch_due(&self) -> Time {
        self.due
    }

    pub(super) fn parcels_due(&self) -> Time {
        self.parcels_due
    }

    /// Has what would leave by `until` leave now.
    pub(super) fn send_early(&mut self, now: Time, until: Time) {
        if self.due <= until {
            self.due = now;
        }
    }

    /// Tries again at `at` to send control frames that the stream's window held back.
    pub(super) fn retry_blocked(&mut self, at: Time) {
        if self.has_control() && self.due == Time::NEVER {
            self.due = at;
        }
    }

    /// Queues again what lost packets held. True if the path is known to have lost one.
    #[inline(never)]
    pub(super) fn requeue_lost(&mut self, now: Time, in_flight: &mut InFlight<Retransmit>, cards_too: bool) -> bool {
        let mut is_lossy = false;
        while let Some(lost) = in_flight.pop_lost(now) {
            let Retransmit { own_card, chunk, cards } = lost.contents;
            is_lossy |= lost.overtaken;
            if lost.urgent || chunk.is_some() || (own_card && cards_too) {
                (self.due, self.urgent) = (now, true);
            }
            if let Some(chunk) = chunk {
                self.control.retransmit(chunk);
            }
            if cards_too {
                self.own_card |= own_card;
                self.cards.extend(cards);
            }
        }
        is_lossy
    }

    /// The next batch, if one is due and the budget has room.
    #[inline(never)]
    pub(super) fn next_batch(
        &mut self,
        now: Time,
        options: &BatchOptions,
        in_flight: &mut InFlight<Retransmit>,
        arrivals: &mut ReceivedPackets,
        upload: &mut Upload,
    ) -> Option<Vec<u8>> {
        let is_ack_due = arrivals.ack_due() <= now;
        if self.due > now && !is_ack_due {
            return None;
        }
        let has_multicasts = !self.multicasts.is_empty();
        self.urgent |= has_multicasts && self.multicasts.prepare(now, &mut self.control, upload);
        let chunk_size = self.next_chunk_size(in_flight);
        let base_size = HEADER_SIZE + chunk_size.unwrap_or(0) + options.own.card.pose().len();
        let is_essential =
            is_ack_due || self.own_card || chunk_size.is_some() || (self.urgent && self.cards.is_empty());
        let (priority, size) = if is_essential {
            (Priority::Essential, base_size)
        } else if let Some(size) = self.multicasts.next_unreliable_size()
            && (self.cards.is_empty() || upload.has_share(now, Priority::Multicast))
        {
            (Priority::Multicast, HEADER_SIZE + size)
        } else if !self.cards.is_empty() {
            (Priority::Relayed, MAX_BATCH.min(HEADER_SIZE + ENTRY_SIZE * self.cards.len()))
        } else {
            self.due = self.multicasts.retry_at(now, false, upload);
            return None;
        };
        if !upload.allows(now, priority, size) {
            self.due = upload.allows_at(now, priority, size);
            arrivals.postpone_to(self.due);
            if has_multicasts {
                self.send_by(self.multicasts.retry_at(now, false, upload));
            }
            return None;
        }

        let mut sent = Retransmit {
            own_card: std::mem::take(&mut self.own_card),
            chunk: chunk_size.and_then(|_| self.control.pop()),
            cards: Vec::new(),
        };
        let is_numbered = self.urgent || sent.own_card || sent.chunk.is_some() || !self.cards.is_empty();
        let is_pushed = self.cards.front().is_some_and(|first| matches!(first.entry.kind, EntryKind::Pushed(_)));
        let is_sparing = !options.least_gap.is_zero() || upload.has_many_multicasts(now);
        let is_timed = !is_sparing || in_flight.next_sequence().is_multiple_of(TIMED_EVERY);
        let header = Header {
            sequence: if is_numbered { in_flight.next_sequence() } else { 0 },
            urgent: self.urgent,
            busy: options.busy,
            ack: arrivals.take_ack(now),
            stamp: ((sent.own_card && is_timed) || is_pushed).then_some(now.as_micros() as u32),
            echo: self.echo.take().map(|(stamp, since)| Echo { stamp, held: (now - since).as_micros() as u32 }),
            chunk: sent.chunk.as_ref().map(|(index, frames)| Chunk { index: *index, frames: Bytes::new(frames) }),
        };
        let is_packed = options.may_pack && !is_pushed && self.cards.len() > 1 - usize::from(sent.own_card);
        let (packet, mut codec) =
            (if is_packed { Packet::PackedBatch(header) } else { Packet::Batch(header) }, EntryCodec::new(is_packed));
        let mut bytes = packet.encode(base_size + MAX_BATCH.min(ENTRY_SIZE * self.cards.len()));
        if sent.own_card {
            let OwnCard { card, made_at, moved_at } = options.own;
            let kind = moved_at.map_or(EntryKind::Feed, EntryKind::TimedFeed);
            let entry = Entry { card: card.clone(), hops: 0, age: Age::new(now - made_at), kind };
            codec.append(&mut bytes, &entry);
        }
        let room = MAX_BATCH.min(upload.room(now, Priority::Relayed));
        let kept_free = if priority == Priority::Multicast { size - HEADER_SIZE } else { 0 };
        // A batch that is sent for its cards alone takes one whatever its size, or a large card would never leave.
        let mut must_take_one = priority == Priority::Relayed;
        while (std::mem::take(&mut must_take_one) || bytes.len() + kept_free + ENTRY_SIZE <= room)
            && let Some(mut queued) = self.cards.pop_front()
        {
            queued.entry.age = Age::new(now - queued.made_at);
            codec.append(&mut bytes, &queued.entry);
            if queued.retransmit {
                sent.cards.push(queued);
            }
        }
        if is_numbered {
            in_flight.push(now, self.urgent, sent);
        }
        if self.cards.is_empty() && self.next_chunk_size(in_flight).is_none() {
            (self.due, self.urgent) = (Time::NEVER, false);
        } else if room < MAX_BATCH && !self.has_control() {
            // The budget is short and a packet's headers cost as much as six cards, so wait for a fuller batch.
            self.due = now + options.gap;
        }
        if has_multicasts {
            bytes = self.multicasts.add_to(now, bytes, MAX_BATCH, priority == Priority::Multicast, upload);
            self.send_by(self.multicasts.retry_at(now, true, upload));
        }
        self.last_sent = now;
        Some(bytes)
    }

    /// The next parcel, if the budget has room.
    pub(super) fn next_parcel(&mut self, now: Time, upload: &mut Upload) -> Option<(Channel, Vec<u8>)> {
        self.parcels.retain(|&(since, channel, _)| channel == Channel::Reliable || now <= since + UNRELIABLE_WAIT);
        let size = self.parcels.front().map(|(.., bytes)| bytes.len());
        if let Some(size) = size.filter(|&size| upload.allows(now, Priority::Mail, size)) {
            upload.charge_mail(now, size + PACKET_OVERHEAD);
            return self.parcels.pop_front().map(|(_, channel, bytes)| (channel, bytes));
        }
        self.parcels_due = size.map_or(Time::NEVER, |size| upload.allows_at(now, Priority::Mail, size));
        None
    }

    fn next_chunk_size(&self, in_flight: &InFlight<Retransmit>) -> Option<usize> {
        self.control.peek(|| in_flight.contents().filter_map(|sent| Some(sent.chunk.as_ref()?.0)).min())
    }
}
