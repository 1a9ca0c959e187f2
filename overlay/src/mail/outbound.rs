//! The sending end of one stream.

use std::{collections::VecDeque, time::Duration};

use super::{
    LARGEST_MESSAGE,
    outbox::OutgoingMessage,
    parcel::{DIRECT_CHUNK, LENGTH_PREFIX, MAX_OUT_OF_ORDER, MailFrame, RELAYED_CHUNK, Segment, StreamAck},
};
use crate::{SendError, Time};

/// Congestion windows, in bytes. They are small, as mail shares the path with position updates.
const MIN_WINDOW: u64 = RELAYED_CHUNK as u64;
const INITIAL_WINDOW: u64 = 16 * 1024;
const MAX_DIRECT_WINDOW: u64 = 64 * 1024;
const MAX_RELAYED_WINDOW: u64 = 32 * 1024;
/// Added to the retransmit timeout. Each hop retransmits by itself, so a late ack usually means a queue, not a loss.
const RETRANSMIT_MARGIN: Duration = Duration::from_millis(250);
/// That through a relay, with a thin peer's gaps between batches. A repeat that comes too soon takes upload from the rest.
const INITIAL_RTT: Duration = Duration::from_millis(450);
const MAX_BACKOFF: Duration = Duration::from_secs(2);
/// Sends fail when the receiver has acknowledged nothing for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// The longer timeout for a stream that is only waiting for the upload while other streams make progress.
const QUEUED_TIMEOUT: Duration = Duration::from_secs(90);
/// A stream with nothing to send is dropped after this long, well before its receiver drops it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct SendStream {
    /// Unacknowledged messages, each with the offset at which it ends.
    queue: VecDeque<(u64, OutgoingMessage)>,
    /// The offset at which the next message will begin.
    end: u64,
    epoch: Option<Time>,
    token: Option<u64>,
    acked: u64,
    /// The next byte to send. It goes back after a loss.
    cursor: u64,
    /// The highest offset that was ever sent.
    highest_sent: u64,
    /// Ranges that the receiver has after a gap, as in a selective ack.
    out_of_order: Vec<(u64, u64)>,
    credit: u64,
    /// The credit that was last requested. Cleared on a timeout, so that the request is repeated.
    requested: Option<u64>,
    window: u64,
    direct: bool,
    rtt: Duration,
    /// The end offset and send time of a segment that was not retransmitted, whose ack gives an RTT sample.
    rtt_probe: Option<(u64, Time)>,
    retransmit_at: Time,
    backoff: u32,
    progress_at: Time,
    sent_at: Option<Time>,
    heard_at: Option<Time>,
}

impl SendStream {
    pub(super) fn new(now: Time) -> Self {
        Self {
            queue: VecDeque::new(),
            end: 0,
            epoch: None,
            token: None,
            acked: 0,
            cursor: 0,
            highest_sent: 0,
            out_of_order: Vec::new(),
            credit: 0,
            requested: None,
            window: INITIAL_WINDOW,
            direct: false,
            rtt: INITIAL_RTT,
            rtt_probe: None,
            retransmit_at: Time::NEVER,
            backoff: 0,
            progress_at: now,
            sent_at: None,
            heard_at: None,
        }
    }

    pub(super) fn queued_bytes(&self) -> u64 {
        self.end - self.acked
    }

    pub(super) fn push(&mut self, now: Time, message: OutgoingMessage) {
        if self.queue.is_empty() {
            // If this peer was suspended past the idle timeout, the receiver may have dropped the stream.
            if now - self.progress_at >= IDLE_TIMEOUT {
                *self = Self::new(now);
            }
            self.note_progress(now);
        }
        self.end += framed_len(&message);
        self.queue.push_back((self.end, message));
    }

    fn note_progress(&mut self, now: Time) {
        (self.progress_at, self.sent_at, self.heard_at) = (now, None, None);
    }

    /// The credit to ask for: as many whole messages as fit in the size of the largest allowed one.
    fn credit_to_request(&self) -> u64 {
        let Some((first_end, first)) = self.queue.front() else { return self.end };
        let limit = first_end - framed_len(first) + (LENGTH_PREFIX + LARGEST_MESSAGE) as u64;
        self.queue[self.queue.partition_point(|(end, _)| *end <= limit) - 1].0
    }

    /// The offset up to which bytes may be sent now.
    fn send_limit(&self) -> u64 {
        let window = self.window.min(if self.direct { MAX_DIRECT_WINDOW } else { MAX_RELAYED_WINDOW });
        let within_window = self.cursor - self.acked < window;
        if within_window { self.end.min(self.credit) } else { self.cursor }
    }

    pub(super) fn is_opening(&self) -> bool {
        self.token.is_none()
    }

    pub(super) fn is_ready(&self) -> bool {
        match self.token {
            _ if self.queue.is_empty() => false,
            None => self.requested.is_none(),
            Some(_) => {
                self.cursor < self.send_limit()
                    || (self.cursor >= self.credit && self.requested != Some(self.credit_to_request()))
            }
        }
    }

    /// Call only when [`Self::is_ready`]. A stream that has no epoch yet takes this one.
    pub(super) fn next_frame(&mut self, now: Time, epoch: Time, direct: bool) -> MailFrame {
        let want = self.credit_to_request();
        self.requested = Some(want);
        self.sent_at = Some(now);
        self.retransmit_at = self.retransmit_at.min(now + self.retransmit_timeout());
        let Some(token) = self.token else { return MailFrame::Open { epoch: *self.epoch.get_or_insert(epoch), want } };

        let offset = self.cursor;
        let chunk = if direct { DIRECT_CHUNK } else { RELAYED_CHUNK } as u64;
        let next_received = self.out_of_order.iter().map(|&(start, _)| start).find(|&start| start > offset);
        let end = self.send_limit().min(offset + chunk).min(next_received.unwrap_or(u64::MAX)).max(offset);
        if offset >= self.highest_sent && end > offset {
            self.rtt_probe.get_or_insert((end, now));
        }
        self.direct = direct;
        self.highest_sent = self.highest_sent.max(end);
        self.move_cursor(end);
        MailFrame::Segment(Segment { token, offset, want, bytes: self.read(offset, end) })
    }

    /// Moves to `offset`, skipping ranges that the receiver already has.
    fn move_cursor(&mut self, offset: u64) {
        let skip = |cursor: u64, &(start, end): &(u64, u64)| if start <= cursor { cursor.max(end) } else { cursor };
        self.cursor = self.out_of_order.iter().fold(offset.max(self.acked), skip);
    }

    fn read(&self, from: u64, to: u64) -> Vec<u8> {
        let mut bytes = Vec::with_capacity((to - from) as usize);
        let first = self.queue.partition_point(|(end, _)| *end <= from);
        for (end, message) in self.queue.range(first..).take_while(|(end, message)| end - framed_len(message) < to) {
            let mut start = end - framed_len(message);
            for part in [&(message.data.len() as u32).to_le_bytes()[..], &message.data] {
                let within = |offset: u64| offset.saturating_sub(start).min(part.len() as u64) as usize;
                bytes.extend_from_slice(&part[within(from)..within(to)]);
                start += part.len() as u64;
            }
        }
        bytes
    }

    fn retransmit_timeout(&self) -> Duration {
        let wait = 2 * self.rtt + RETRANSMIT_MARGIN;
        (wait * (1 << self.backoff)).min(wait.max(MAX_BACKOFF))
    }

    /// Returns whether it acknowledges new bytes.
    pub(super) fn handle_ack(&mut self, now: Time, mut ack: StreamAck) -> bool {
        let ours = self.epoch == Some(ack.epoch) && self.token.is_none_or(|token| token == ack.token);
        if !ours || !(self.acked..=self.highest_sent).contains(&ack.received) {
            return false;
        }
        let opened = self.token.replace(ack.token).is_none();
        let gained = ack.received - self.acked;
        let unblocked = self.acked >= self.credit && ack.credit > self.credit;
        self.acked = ack.received;
        self.credit = self.credit.max(ack.credit);
        ack.out_of_order.truncate(MAX_OUT_OF_ORDER);
        ack.out_of_order.retain(|&(start, end)| self.acked < start && end <= self.highest_sent);
        self.out_of_order = ack.out_of_order;
        self.move_cursor(self.cursor);
        if let Some((_, sent_at)) = self.rtt_probe.take_if(|(end, _)| *end <= ack.received) {
            // The estimate rises at once and falls slowly, so that a growing queue is not mistaken for a loss.
            let sample = now - sent_at;
            self.rtt = sample.max((3 * self.rtt + sample) / 4);
        }
        if gained > 0 {
            self.window = (self.window + gained).min(MAX_DIRECT_WINDOW);
            self.note_progress(now);
        }
        if gained > 0 || opened || unblocked {
            self.backoff = 0;
            let awaits_answer = self.cursor > self.acked || self.lacks_credit();
            self.retransmit_at = if awaits_answer { now + self.retransmit_timeout() } else { Time::NEVER };
        }
        self.heard_at = Some(now);
        gained > 0
    }

    fn lacks_credit(&self) -> bool {
        self.token.is_some() && self.credit <= self.acked && self.acked < self.end
    }

    pub(super) fn pop_acked(&mut self) -> Option<OutgoingMessage> {
        self.queue.pop_front_if(|(end, _)| *end <= self.acked).map(|(_, message)| message)
    }

    /// Restarts the stream, which the receiver has lost. Returns the messages that were sent in full: they may have
    /// been delivered, so they must not be sent again.
    pub(super) fn handle_reset(&mut self, token: u64) -> Vec<OutgoingMessage> {
        if self.token != Some(token) {
            return Vec::new();
        }
        let lost = std::mem::replace(self, Self::new(self.progress_at));
        let mut in_doubt = Vec::new();
        for (end, message) in lost.queue {
            if end <= lost.highest_sent {
                in_doubt.push(message);
            } else {
                self.push(lost.progress_at, message);
            }
        }
        in_doubt
    }

    /// Returns the cause if the stream has timed out. `others_progress_at` is when any stream last had new bytes acked.
    pub(super) fn handle_timeout(&mut self, now: Time, others_progress_at: Time) -> Option<SendError> {
        if self.retransmit_at <= now {
            self.retransmit_at = Time::NEVER;
            self.backoff = (self.backoff + 1).min(4);
            if !self.lacks_credit() && self.token.is_some() {
                self.window = MIN_WINDOW;
            }
            (self.requested, self.rtt_probe) = (None, None);
            self.move_cursor(self.acked);
        }
        let stalled = now - self.progress_at;
        let answered = self.sent_at <= self.heard_at;
        let is_only_queued =
            answered && self.is_ready() && now - others_progress_at < STALL_TIMEOUT && stalled < QUEUED_TIMEOUT;
        if stalled < self.progress_timeout() || (is_only_queued && !self.lacks_credit()) {
            None
        } else if self.lacks_credit() && self.heard_at.is_some_and(|heard_at| now - heard_at < STALL_TIMEOUT / 3) {
            Some(SendError::ReceiverBusy)
        } else if answered {
            Some(SendError::NoRoute)
        } else {
            Some(SendError::NoAnswer)
        }
    }

    fn progress_timeout(&self) -> Duration {
        if self.queue.is_empty() { IDLE_TIMEOUT } else { STALL_TIMEOUT }
    }

    pub(super) fn due_at(&self) -> Time {
        self.retransmit_at.min(self.progress_at + self.progress_timeout())
    }

    pub(super) fn into_messages(self) -> impl Iterator<Item = OutgoingMessage> {
        self.queue.into_iter().map(|(_, message)| message)
    }
}

fn framed_len(message: &OutgoingMessage) -> u64 {
    (LENGTH_PREFIX + message.data.len()) as u64
}
