//! The frames of multicasts that wait for a link's next batch.

use std::{collections::VecDeque, time::Duration};

use serde_bytes::Bytes;

use super::stream::StreamWriter;
use crate::{
    Delivery, Time,
    timing::UNRELIABLE_WAIT,
    transport::upload::{Priority, Upload},
    wire::{Control, LinkExtension, Packet, Skippable},
};

/// The most bytes that wait. Further frames are dropped.
const MAX_RELIABLE: usize = 128 * 1024;
const MAX_UNRELIABLE: usize = 16 * 1024;
/// Receivers refuse a multicast that is much older.
const RELIABLE_WAIT: Duration = Duration::from_secs(10);
/// About what a frame's wrapping takes.
const FRAMING: usize = 6;

#[derive(Default)]
struct Frames {
    /// Each with the time at which it is given up.
    queue: VecDeque<(Time, Vec<u8>)>,
    bytes: usize,
    /// How many at the front a batch has left behind. They call for no packet of their own.
    passed_over: usize,
}

impl Frames {
    fn next_size(&self) -> Option<usize> {
        self.queue.front().map(|(_, frame)| frame.len() + FRAMING)
    }

    fn next_due_size(&self) -> Option<usize> {
        self.next_size().filter(|_| self.queue.len() > self.passed_over)
    }

    fn pop(&mut self) -> Vec<u8> {
        let frame = self.queue.pop_front().unwrap_or_default().1;
        self.bytes -= frame.len();
        self.passed_over = self.passed_over.saturating_sub(1);
        frame
    }

    fn expire(&mut self, now: Time) {
        while self.queue.front().is_some_and(|&(expires, _)| expires < now) {
            self.pop();
        }
    }
}

#[derive(Default)]
pub(crate) struct MulticastQueue {
    reliable: Frames,
    unreliable: Frames,
}

impl MulticastQueue {
    /// `leaves` is when its batch is expected to. False if too much waits.
    pub(super) fn push(&mut self, frame: Vec<u8>, delivery: Delivery, leaves: Time) -> bool {
        let (frames, most, wait) = match delivery {
            Delivery::Reliable => (&mut self.reliable, MAX_RELIABLE, RELIABLE_WAIT),
            Delivery::Unreliable => (&mut self.unreliable, MAX_UNRELIABLE, UNRELIABLE_WAIT),
        };
        let fits = frames.bytes + frame.len() <= most;
        if fits {
            frames.bytes += frame.len();
            frames.queue.push_back((leaves + wait, frame));
        }
        fits
    }

    pub(crate) fn reliable_bytes(&self) -> usize {
        self.reliable.bytes
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.reliable.queue.is_empty() && self.unreliable.queue.is_empty()
    }

    /// That of the first, if any calls for a packet.
    pub(super) fn next_unreliable_size(&self) -> Option<usize> {
        self.unreliable.next_due_size()
    }

    /// Drops what has waited too long, and moves reliable frames into the control stream. True if it moved any.
    ///
    /// They only fill the stream's next chunk, so that no control frame queues behind them.
    #[inline(never)]
    pub(super) fn prepare(&mut self, now: Time, control: &mut StreamWriter, upload: &mut Upload) -> bool {
        self.reliable.expire(now);
        self.unreliable.expire(now);
        let before = self.reliable.bytes;
        while let Some(size) = self.reliable.next_size()
            && control.next_chunk_takes(size)
            && upload.allows(now, Priority::Mail, size)
        {
            upload.charge_mail(now, size);
            control.push(&Control::Extension(Skippable::Known(LinkExtension::Multicast(self.reliable.pop().into()))));
        }
        self.reliable.bytes < before
    }

    /// Puts unreliable frames in front of `batch`, up to `max_size`, which the first may exceed if it `must_take_one`.
    ///
    /// Past their share of the budget, a frame that it has no room for gets one more chance, if the next batch finds plenty.
    /// A queue would make every frame late.
    #[inline(never)]
    pub(super) fn add_to(
        &mut self,
        now: Time,
        batch: Vec<u8>,
        max_size: usize,
        must_take_one: bool,
        upload: &mut Upload,
    ) -> Vec<u8> {
        let mut bytes = Vec::new();
        while let Some(size) = self.unreliable.next_size() {
            let (total, is_forced) = (bytes.len() + size + batch.len(), must_take_one && bytes.is_empty());
            let is_last_chance = self.unreliable.passed_over > 0;
            if !is_forced && total > max_size {
                break;
            } else if is_forced
                || upload.allows(now, if is_last_chance { Priority::Spare } else { Priority::Multicast }, total)
            {
                upload.charge_multicast(now, size);
                bytes.extend(Packet::Multicast(Bytes::new(&self.unreliable.pop())).encode(size));
            } else if is_last_chance {
                self.unreliable.pop();
            } else {
                if !upload.has_share(now, Priority::Multicast) {
                    self.unreliable.passed_over = self.unreliable.queue.len();
                }
                break;
            }
        }
        bytes.extend(batch);
        bytes
    }

    /// When to try again for what is left. With `at_once`, that is now if the budget allows.
    #[inline(never)]
    pub(super) fn retry_at(&self, now: Time, at_once: bool, upload: &mut Upload) -> Time {
        let mut at = Time::NEVER;
        for (frames, priority) in [(&self.reliable, Priority::Mail), (&self.unreliable, Priority::Multicast)] {
            if let Some(size) = frames.next_due_size() {
                let is_ready = at_once && upload.allows(now, priority, size);
                at = at.min(if is_ready { now } else { upload.allows_at(now, priority, size) });
            }
        }
        at
    }
}
