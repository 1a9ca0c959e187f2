//! Unreliable messages: split into pieces that are sent once, and reassembled if all of them arrive.

use std::time::Duration;

use super::{
    LARGEST_MESSAGE,
    mailbox::Mailbox,
    outbox::OutgoingMessage,
    parcel::{Piece, RELAYED_CHUNK},
};
use crate::{PeerId, Time, timing::UNRELIABLE_WAIT, util::SmallMap};

/// The sender drops a message that has begun to leave when it could send no further piece for this long.
const SEND_TIMEOUT: Duration = Duration::from_secs(1);
/// The receiver waits this long for the next piece. It is longer than the sender's, as relays may delay a piece.
const REASSEMBLY_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a message that has waited for its receiver's key may still take to leave.
const LAST_CHANCE: Duration = Duration::from_millis(20);
const MAX_PIECES: usize = LARGEST_MESSAGE.div_ceil(RELAYED_CHUNK);
/// The most messages that are being reassembled, from one sender and from all.
const MAX_PARTIAL_PER_SENDER: usize = 2;
const MAX_PARTIAL: usize = 32;

/// An unreliable message on its way out.
pub(super) struct Datagram {
    pub(super) message: OutgoingMessage,
    next_index: u16,
    stale_at: Time,
    /// While it waits for a key, when it would have gone stale otherwise.
    stale_with_key_at: Option<Time>,
}

impl Datagram {
    pub(super) fn new(now: Time, message: OutgoingMessage) -> Self {
        Self { message, next_index: 0, stale_at: now + UNRELIABLE_WAIT, stale_with_key_at: None }
    }

    pub(super) fn stale_at(&self) -> Time {
        self.stale_at
    }

    pub(super) fn await_key(&mut self, until: Time) {
        if self.stale_with_key_at.is_none() {
            self.stale_with_key_at = Some(std::mem::replace(&mut self.stale_at, until));
        }
    }

    pub(super) fn resume(&mut self, now: Time) {
        if let Some(stale_at) = self.stale_with_key_at.take() {
            self.stale_at = stale_at.max(now + LAST_CHANCE);
        }
    }

    pub(super) fn next_piece(&mut self, now: Time) -> Piece {
        let (index, mut pieces) = (self.next_index, self.message.data.chunks(RELAYED_CHUNK));
        self.next_index += 1;
        self.stale_at = now + SEND_TIMEOUT;
        let count = pieces.len().max(1) as u16;
        Piece { message: self.message.id.0, index, count, bytes: pieces.nth(index.into()).unwrap_or_default().to_vec() }
    }
}

/// Unreliable messages of which only some pieces have arrived.
#[derive(Default)]
pub(super) struct Reassembly {
    partial: SmallMap<(PeerId, u64), PartialMessage>,
}

#[derive(Default)]
struct PartialMessage {
    pieces: SmallMap<u16, Vec<u8>>,
    progress_at: Time,
}

impl Reassembly {
    /// False if the piece is malformed.
    pub(super) fn handle_piece(&mut self, now: Time, from: PeerId, piece: &Piece, mailbox: &mut Mailbox) -> bool {
        if piece.index >= piece.count || usize::from(piece.count) > MAX_PIECES || piece.bytes.len() > RELAYED_CHUNK {
            return false;
        }
        let whole = if piece.count == 1 { Some(piece.bytes.clone()) } else { self.add(now, from, piece) };
        match whole {
            Some(data) if data.len() > LARGEST_MESSAGE => return false,
            Some(data) if mailbox.has_room(from, data.len().max(1), 0) => mailbox.deliver(from, data),
            _ => {}
        }
        true
    }

    fn add(&mut self, now: Time, from: PeerId, piece: &Piece) -> Option<Vec<u8>> {
        let key = (from, piece.message);
        let partial = self.partial.get_or_insert_with(key, PartialMessage::default);
        partial.progress_at = now;
        partial.pieces.insert(piece.index, piece.bytes.clone());
        if partial.pieces.len() == usize::from(piece.count) {
            return Some(self.partial.remove(&key)?.pieces.into_values().flatten().collect());
        }
        let has_too_many = self.partial.iter().filter(|(key, _)| key.0 == from).count() > MAX_PARTIAL_PER_SENDER;
        let candidates = self.partial.iter().filter(|(key, _)| key.0 == from || !has_too_many);
        let stalest = candidates.min_by_key(|(_, partial)| partial.progress_at).map(|(&key, _)| key);
        if let Some(key) = stalest.filter(|_| has_too_many || self.partial.len() > MAX_PARTIAL) {
            self.partial.remove(&key);
        }
        None
    }

    /// Drops what has expired. Returns whether anything remains.
    pub(super) fn sweep(&mut self, now: Time) -> bool {
        self.partial.retain(|_, partial| now - partial.progress_at < REASSEMBLY_TIMEOUT);
        !self.partial.is_empty()
    }
}
