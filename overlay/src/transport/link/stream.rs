//! A link's control frames, as numbered chunks that arrive in order and once.

use std::collections::VecDeque;

use crate::{
    util::SmallMap,
    wire::{self, Control},
};

/// A chunk takes further frames up to this size, so that it usually fits one UDP datagram.
const MAX_CHUNK: usize = 1000;
/// How far a sender may run ahead of its oldest unacknowledged chunk.
const WINDOW: u32 = 32;

#[derive(Default)]
pub(super) struct StreamWriter {
    next_index: u32,
    lost: VecDeque<(u32, Vec<u8>)>,
    unsent: VecDeque<Vec<u8>>,
    /// The bytes in `unsent`.
    backlog: usize,
}

impl StreamWriter {
    pub(super) fn push(&mut self, frame: &Control) {
        let bytes = wire::encode(frame);
        self.backlog += bytes.len();
        match self.unsent.back_mut() {
            Some(last) if last.len() + bytes.len() <= MAX_CHUNK => last.extend(bytes),
            _ => self.unsent.push_back(bytes),
        }
    }

    /// Whether a frame of this size would leave in the next new chunk.
    pub(super) fn next_chunk_takes(&self, size: usize) -> bool {
        self.backlog == 0 || self.backlog + size <= MAX_CHUNK
    }

    pub(super) fn retransmit(&mut self, chunk: (u32, Vec<u8>)) {
        self.lost.push_back(chunk);
    }

    pub(super) fn backlog(&self) -> usize {
        self.backlog
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lost.is_empty() && self.unsent.is_empty()
    }

    /// The size of the chunk that may go next, given the oldest one in flight.
    pub(super) fn peek(&self, oldest: impl FnOnce() -> Option<u32>) -> Option<usize> {
        match (self.lost.front(), self.unsent.front()) {
            (Some((_, bytes)), _) => Some(bytes.len()),
            (None, Some(bytes)) if oldest().is_none_or(|oldest| self.next_index - oldest < WINDOW) => Some(bytes.len()),
            _ => None,
        }
    }

    pub(super) fn pop(&mut self) -> Option<(u32, Vec<u8>)> {
        self.lost.pop_front().or_else(|| {
            let bytes = self.unsent.pop_front()?;
            self.backlog -= bytes.len();
            self.next_index += 1;
            Some((self.next_index - 1, bytes))
        })
    }
}

#[derive(Default)]
pub(super) struct StreamReader {
    next_index: u32,
    out_of_order: SmallMap<u32, Vec<u8>>,
}

impl StreamReader {
    /// Hands `read` the chunks that are now in order. False if `read` is, or the sender ignores the window.
    pub(super) fn take(&mut self, index: u32, frames: &[u8], mut read: impl FnMut(&[u8]) -> bool) -> bool {
        match index.checked_sub(self.next_index) {
            None => true,
            Some(0) => {
                self.next_index += 1;
                let mut is_valid = read(frames);
                while let Some(frames) = self.out_of_order.remove(&self.next_index) {
                    self.next_index += 1;
                    is_valid &= read(&frames);
                }
                is_valid
            }
            Some(..WINDOW) => {
                self.out_of_order.insert(index, frames.to_vec());
                true
            }
            Some(_) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_are_read_in_order_and_once() {
        let (mut reader, mut read) = (StreamReader::default(), Vec::new());
        for index in [1, 1, 0, 3, 0, 2, 3] {
            assert!(reader.take(index, &[index as u8], |frames| {
                read.extend_from_slice(frames);
                true
            }));
        }
        assert_eq!(read, [0, 1, 2, 3]);
        assert!(!reader.take(4 + WINDOW, &[], |_| true));
    }
}
