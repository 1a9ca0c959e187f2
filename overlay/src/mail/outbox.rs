//! Messages that have no outcome yet.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use rustc_hash::FxHashMap;

use super::{
    datagrams::Datagram,
    mailbox::Mailbox,
    outbound::SendStream,
    parcel::{MailFrame, Piece, StreamAck},
    scheduler::{Job, Scheduler},
};
use crate::{Delivery, MessageId, PeerId, SendError, Time, timing::UNRELIABLE_WAIT, util::SmallMap};

/// Limits on the backlog: bytes for one receiver, bytes for all, and messages for all.
const MAX_STREAM_BYTES: u64 = 32 * 1024 * 1024;
const MAX_BYTES: usize = 64 * 1024 * 1024;
const MAX_MESSAGES: usize = 65_536;
/// Deadlines are checked at most this often.
const TIMER_GRANULARITY: Duration = Duration::from_millis(20);
const INITIAL_KEY_WAIT: Duration = Duration::from_secs(1);

/// One message to one avatar.
pub(super) struct OutgoingMessage {
    pub(super) id: MessageId,
    pub(super) data: Arc<[u8]>,
}

pub(super) struct Outbox {
    streams: SmallMap<PeerId, SendStream>,
    /// No queue here is empty.
    datagrams: SmallMap<PeerId, VecDeque<Datagram>>,
    backlog: SendBacklog,
    progress_at: Time,
    due_at: Time,
    /// How long an unreliable message waits for its receiver's key.
    key_wait: Duration,
}

/// Counts the messages that have no outcome yet. Those of a broadcast share their data, which counts once.
#[derive(Default)]
struct SendBacklog {
    messages_by_address: FxHashMap<usize, usize>,
    bytes: usize,
    messages: usize,
    last_id: u64,
}

impl SendBacklog {
    fn admit(&mut self, data: Arc<[u8]>) -> Result<OutgoingMessage, SendError> {
        let address = data.as_ptr().addr();
        let added = if self.messages_by_address.contains_key(&address) { 0 } else { data.len() };
        if self.messages >= MAX_MESSAGES || self.bytes + added > MAX_BYTES {
            return Err(SendError::Backlog);
        }
        *self.messages_by_address.entry(address).or_default() += 1;
        self.bytes += added;
        self.messages += 1;
        self.last_id += 1;
        Ok(OutgoingMessage { id: MessageId(self.last_id), data })
    }

    fn settle(&mut self, message: OutgoingMessage, outcome: Result<(), SendError>, mailbox: &mut Mailbox) {
        let address = message.data.as_ptr().addr();
        let sharing = self.messages_by_address.get_mut(&address).expect("every message was admitted");
        *sharing -= 1;
        if *sharing == 0 {
            self.messages_by_address.remove(&address);
            self.bytes -= message.data.len();
        }
        self.messages -= 1;
        mailbox.settle(message.id, outcome);
    }

    fn fail(&mut self, messages: impl IntoIterator<Item = OutgoingMessage>, cause: &SendError, mailbox: &mut Mailbox) {
        for message in messages {
            self.settle(message, Err(cause.clone()), mailbox);
        }
    }
}

impl Outbox {
    pub(super) fn new() -> Self {
        let (streams, datagrams, backlog) = Default::default();
        Self { streams, datagrams, backlog, progress_at: Time::ZERO, due_at: Time::NEVER, key_wait: INITIAL_KEY_WAIT }
    }

    /// A key comes through a relay, so it takes two of a link's round trips.
    pub(super) fn set_round_trip(&mut self, round_trip: Duration) {
        self.key_wait = UNRELIABLE_WAIT + 2 * round_trip;
    }

    pub(super) fn push(
        &mut self,
        now: Time,
        to: PeerId,
        data: Arc<[u8]>,
        delivery: Delivery,
    ) -> Result<MessageId, SendError> {
        let queued = self.streams.get(&to).map_or(0, SendStream::queued_bytes);
        if delivery == Delivery::Reliable && queued + data.len() as u64 > MAX_STREAM_BYTES {
            return Err(SendError::Backlog);
        }
        let message = self.backlog.admit(data)?;
        let id = message.id;
        self.queue(now, to, message, delivery);
        Ok(id)
    }

    /// For a message that has been admitted.
    pub(super) fn queue(&mut self, now: Time, to: PeerId, message: OutgoingMessage, delivery: Delivery) {
        let due_at = if delivery == Delivery::Reliable {
            let stream = self.streams.get_or_insert_with(to, || SendStream::new(now));
            stream.push(now, message);
            stream.due_at()
        } else {
            let queue = self.datagrams.get_or_insert_with(to, VecDeque::new);
            queue.push_back(Datagram::new(now, message));
            queue[0].stale_at()
        };
        self.due_at = self.due_at.min(due_at);
    }

    /// Numbers a message that waits elsewhere, and counts it until [`Self::settle`].
    pub(super) fn admit(&mut self, data: Arc<[u8]>) -> Result<OutgoingMessage, SendError> {
        self.backlog.admit(data)
    }

    pub(super) fn settle(&mut self, message: OutgoingMessage, outcome: Result<(), SendError>, mailbox: &mut Mailbox) {
        self.backlog.settle(message, outcome, mailbox);
    }

    pub(super) fn stream_is_ready(&self, to: PeerId) -> bool {
        self.streams.get(&to).is_some_and(SendStream::is_ready)
    }

    /// Whether the stream's next frame has no bytes of a message, as it is yet to open.
    pub(super) fn stream_is_opening(&self, to: PeerId) -> bool {
        self.streams.get(&to).is_some_and(SendStream::is_opening)
    }

    /// Gives the unreliable messages for `to` the time that it takes to get a key.
    pub(super) fn await_key(&mut self, now: Time, to: PeerId) {
        self.datagrams.get_mut(&to).into_iter().flatten().for_each(|datagram| datagram.await_key(now + self.key_wait));
    }

    /// They need wait for a key no longer.
    pub(super) fn resume(&mut self, now: Time, to: PeerId) {
        for datagram in self.datagrams.get_mut(&to).into_iter().flatten() {
            datagram.resume(now);
            self.due_at = self.due_at.min(datagram.stale_at());
        }
    }

    pub(super) fn next_stream_frame(&mut self, now: Time, to: PeerId, epoch: Time, direct: bool) -> Option<MailFrame> {
        let stream = self.streams.get_mut(&to)?;
        let frame = stream.next_frame(now, epoch, direct);
        self.due_at = self.due_at.min(stream.due_at());
        Some(frame)
    }

    pub(super) fn has_datagram(&self, to: PeerId) -> bool {
        self.datagrams.get(&to).is_some()
    }

    pub(super) fn next_piece(&mut self, now: Time, to: PeerId, mailbox: &mut Mailbox) -> Option<Piece> {
        let queue = self.datagrams.get_mut(&to)?;
        let piece = queue.front_mut()?.next_piece(now);
        if let Some(done) = queue.pop_front_if(|_| piece.index + 1 == piece.count) {
            self.backlog.settle(done.message, Ok(()), mailbox);
        }
        match queue.front() {
            Some(next) => self.due_at = self.due_at.min(next.stale_at()),
            None => drop(self.datagrams.remove(&to)),
        }
        Some(piece)
    }

    pub(super) fn handle_ack(&mut self, now: Time, from: PeerId, ack: StreamAck, mailbox: &mut Mailbox) {
        let Some(stream) = self.streams.get_mut(&from) else { return };
        if stream.handle_ack(now, ack) {
            self.progress_at = now;
        }
        while let Some(message) = stream.pop_acked() {
            self.backlog.settle(message, Ok(()), mailbox);
        }
        self.due_at = self.due_at.min(stream.due_at());
    }

    pub(super) fn handle_reset(&mut self, from: PeerId, token: u64, mailbox: &mut Mailbox) {
        if let Some(stream) = self.streams.get_mut(&from) {
            self.backlog.fail(stream.handle_reset(token), &SendError::Interrupted, mailbox);
        }
    }

    pub(super) fn abandon(&mut self, to: PeerId, cause: &SendError, mailbox: &mut Mailbox) {
        let reliable = self.streams.remove(&to).into_iter().flat_map(SendStream::into_messages);
        let unreliable = self.datagrams.remove(&to).into_iter().flatten().map(|datagram| datagram.message);
        self.backlog.fail(reliable.chain(unreliable), cause, mailbox);
    }

    pub(super) fn abandon_all(&mut self, cause: &SendError, mailbox: &mut Mailbox) {
        while let Some(to) = self.first_receiver() {
            self.abandon(to, cause, mailbox);
        }
    }

    fn first_receiver(&self) -> Option<PeerId> {
        self.streams.iter().map(|(&to, _)| to).chain(self.datagrams.iter().map(|(&to, _)| to)).next()
    }

    pub(super) fn handle_timeout(&mut self, now: Time, scheduler: &mut Scheduler, mailbox: &mut Mailbox) {
        if now < self.due_at {
            return;
        }
        let mut due_at = Time::NEVER;
        self.streams.retain(|&to, stream| {
            if let Some(cause) = stream.handle_timeout(now, self.progress_at) {
                self.backlog.fail(std::mem::replace(stream, SendStream::new(now)).into_messages(), &cause, mailbox);
                return false;
            }
            if stream.is_ready() {
                scheduler.add(now, to, Job::Stream);
            }
            due_at = due_at.min(stream.due_at());
            true
        });
        self.datagrams.retain(|_, queue| {
            while let Some(stale) = queue.pop_front_if(|datagram| datagram.stale_at() <= now) {
                self.backlog.settle(stale.message, Err(SendError::NoRoute), mailbox);
            }
            due_at = due_at.min(queue.front().map_or(Time::NEVER, Datagram::stale_at));
            !queue.is_empty()
        });
        self.due_at = due_at.max(now + TIMER_GRANULARITY);
    }

    pub(super) fn due_at(&self) -> Time {
        self.due_at
    }
}
