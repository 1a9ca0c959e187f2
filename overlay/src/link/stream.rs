//! A link's control frames, as numbered chunks that arrive in order and once.

use std::collections::VecDeque;

use crate::{
    small_map::SmallMap,
    wire::{self, Control},
};

/// A chunk takes further frames up to this size, so that it usually fits one UDP datagram.
const CHUNK: usize = 1000;
/// How far a sender may run ahead of its oldest unacknowledged chunk.
const WINDOW: u32 = 32;

#[derive(Default)]
pub(crate) struct Writer {
    next_index: u32,
    repeats: VecDeque<(u32, Vec<u8>)>,
    fresh: VecDeque<Vec<u8>>,
    /// The bytes in `fresh`.
    pub(crate) backlog: usize,
}

impl Writer {
    pub(crate) fn push(&mut self, frame: &Control) {
        let bytes = wire::encode(frame);
        self.backlog += bytes.len();
        match self.fresh.back_mut() {
            Some(last) if last.len() + bytes.len() <= CHUNK => last.extend(bytes),
            _ => self.fresh.push_back(bytes),
        }
    }

    pub(crate) fn repeat(&mut self, chunk: (u32, Vec<u8>)) {
        self.repeats.push_back(chunk);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.repeats.is_empty() && self.fresh.is_empty()
    }

    /// The size of the chunk that may go next, given the oldest one in flight.
    pub(crate) fn peek(&self, oldest: impl FnOnce() -> Option<u32>) -> Option<usize> {
        match (self.repeats.front(), self.fresh.front()) {
            (Some((_, bytes)), _) => Some(bytes.len()),
            (None, Some(bytes)) if oldest().is_none_or(|oldest| self.next_index - oldest < WINDOW) => Some(bytes.len()),
            _ => None,
        }
    }

    pub(crate) fn pop(&mut self) -> Option<(u32, Vec<u8>)> {
        self.repeats.pop_front().or_else(|| {
            let bytes = self.fresh.pop_front()?;
            self.backlog -= bytes.len();
            self.next_index += 1;
            Some((self.next_index - 1, bytes))
        })
    }
}

#[derive(Default)]
pub(crate) struct Reader {
    next_index: u32,
    early: SmallMap<u32, Vec<u8>>,
}

impl Reader {
    /// Hands `read` the chunks that are now in order. False if `read` is, or the sender ignores the window.
    pub(crate) fn take(&mut self, index: u32, frames: &[u8], mut read: impl FnMut(&[u8]) -> bool) -> bool {
        match index.checked_sub(self.next_index) {
            None => true,
            Some(0) => {
                self.next_index += 1;
                let mut sound = read(frames);
                while let Some(frames) = self.early.remove(&self.next_index) {
                    self.next_index += 1;
                    sound &= read(&frames);
                }
                sound
            }
            Some(..WINDOW) => {
                self.early.insert(index, frames.to_vec());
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
        let (mut reader, mut read) = (Reader::default(), Vec::new());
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
