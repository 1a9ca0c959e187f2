//! Arrivals that the application has not taken yet.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Arrival, LARGEST_MESSAGE};
use crate::{MessageId, PeerId, SendError};

/// The most that one sender may have unread or promised, in bytes: one message can arrive while another is read.
pub(super) const ROOM_PER_SENDER: usize = 2 * LARGEST_MESSAGE + 16 * 1024;
/// The same for all senders together.
pub(super) const ROOM: usize = 64 * 1024 * 1024;
/// What a message is taken to cost beyond its bytes.
const OVERHEAD: usize = 64;

#[derive(Default)]
pub(super) struct Mailbox {
    /// Outcomes and changed profiles. They pass messages that the application is not ready for.
    notices: VecDeque<Arrival>,
    messages: VecDeque<(PeerId, Vec<u8>)>,
    pub(super) paused: bool,
    unread_from: FxHashMap<PeerId, usize>,
    unread: usize,
}

impl Mailbox {
    /// Whether `bytes` more from `from` fit, with `promised` to other senders.
    pub(super) fn has_room(&self, from: PeerId, bytes: usize, promised: usize) -> bool {
        let unread = self.unread_from.get(&from).copied().unwrap_or(0);
        bytes <= ROOM_PER_SENDER.saturating_sub(unread) && self.unread + promised + bytes <= ROOM
    }

    pub(super) fn deliver(&mut self, from: PeerId, data: Vec<u8>) {
        *self.unread_from.entry(from).or_default() += data.len() + OVERHEAD;
        self.unread += data.len() + OVERHEAD;
        self.messages.push_back((from, data));
    }

    pub(super) fn settle(&mut self, id: MessageId, outcome: Result<(), SendError>) {
        self.notices.push_back(Arrival::Sent(id, outcome));
    }

    pub(super) fn announce_profile(&mut self, peer: PeerId) {
        // It only says to look again, so one is enough however slow the application is.
        if !self.notices.contains(&Arrival::Profile(peer)) {
            self.notices.push_back(Arrival::Profile(peer));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.notices.is_empty() && self.messages.is_empty()
    }

    pub(super) fn pop(&mut self) -> Option<Arrival> {
        if self.paused || !self.notices.is_empty() {
            return self.notices.pop_front();
        }
        let (from, data) = self.messages.pop_front()?;
        self.unread -= data.len() + OVERHEAD;
        let unread = self.unread_from.get_mut(&from).expect("every message is counted against its sender");
        *unread -= data.len() + OVERHEAD;
        if *unread == 0 {
            self.unread_from.remove(&from);
        }
        Some(Arrival::Message { from, data })
    }
}
