//! Which packets of a link arrived, how long that took, and whether the other end still answers.
//!
//! SCTP's own retransmissions take a second or more, so everything urgent uses the unreliable channel and is repeated
//! from here. Most acknowledgements ride on packets that go anyway.

use std::{collections::VecDeque, time::Duration};

use super::outgoing::Contents;
use crate::{Time, wire::Ack};

/// How long the acknowledgement of an ordinary packet waits for a ride. A little over the time between heartbeats.
const LAZY_ACK: Duration = Duration::from_millis(2400);
const LAZY_TIMEOUT: Duration = Duration::from_millis(3200);
/// Half of what an [`Ack`] can tell.
const ACK_EVERY: u8 = 16;
const FIRST_TIMEOUT: Duration = Duration::from_millis(400);
const LONGEST_TIMEOUT: Duration = Duration::from_millis(2000);
/// How much later than a packet behind it a packet may arrive without being lost.
const REORDERING: Duration = Duration::from_millis(40);
const MAX_IN_FLIGHT: usize = 128;

struct Sent {
    sequence: u32,
    at: Time,
    deadline: Time,
    /// A later packet arrived, so the path is up.
    overtaken: bool,
    contents: Contents,
}

/// The sending side.
#[derive(Default)]
pub(crate) struct InFlight {
    last_sequence: u32,
    packets: VecDeque<Sent>,
    /// Smoothed, with its variation, in seconds. It includes the time that the other end holds a prompt ack.
    round_trip: Option<(f32, f32)>,
    /// Timeouts since the last sample. Each after the first doubles the wait, until a slower path can be measured.
    timeouts: u8,
    /// When the first prompt packet left that nothing has been heard since.
    pub(crate) unanswered_since: Option<Time>,
    /// Added to every wait, for this peer's own lag.
    pub(crate) allowance: Duration,
}

impl InFlight {
    pub(crate) fn next_sequence(&self) -> u32 {
        self.last_sequence.wrapping_add(1)
    }

    /// How long a prompt acknowledgement may be expected to take.
    pub(crate) fn round_trip(&self) -> Duration {
        self.round_trip.map_or(FIRST_TIMEOUT, |(mean, variation)| {
            Duration::from_secs_f32(mean + (3.0 * variation).max(0.025)).min(LONGEST_TIMEOUT)
        })
    }

    pub(crate) fn push(&mut self, now: Time, contents: Contents) {
        self.last_sequence = self.next_sequence();
        let wait = if contents.prompt {
            self.unanswered_since.get_or_insert(now);
            (self.round_trip() * (1 << self.timeouts.saturating_sub(1))).min(LONGEST_TIMEOUT)
        } else {
            LAZY_TIMEOUT
        };
        self.packets.push_back(Sent {
            sequence: self.last_sequence,
            at: now,
            deadline: now + wait,
            overtaken: false,
            contents,
        });
        if self.packets.len() > MAX_IN_FLIGHT {
            self.packets[0].deadline = now;
        }
    }

    pub(crate) fn handle_ack(&mut self, now: Time, ack: Ack) {
        self.unanswered_since = None;
        let mut sample = None;
        self.packets.retain_mut(|sent| {
            let Some(behind) = ack.highest.checked_sub(sent.sequence) else { return true };
            let missing = ack.missing.checked_shr(behind).map(|bits| bits & 1 == 1);
            if missing == Some(false) {
                sample = sample.or(sent.contents.prompt.then_some(now - sent.at));
                return false;
            }
            sent.overtaken = missing.is_some();
            sent.deadline = now;
            true
        });
        if let Some(sample) = sample.map(|sample| sample.as_secs_f32()) {
            self.timeouts = 0;
            self.round_trip = Some(self.round_trip.map_or((sample, sample / 6.0), |(mean, variation)| {
                (mean + (sample - mean) / 8.0, variation + ((sample - mean).abs() - variation) / 4.0)
            }));
        }
    }

    /// A packet that is overdue, and whether the path is known to have lost it.
    pub(crate) fn pop_lost(&mut self, now: Time) -> Option<(Contents, bool)> {
        let index = self.packets.iter().position(|sent| self.overdue_at(sent) <= now)?;
        let sent = self.packets.remove(index)?;
        self.timeouts = (self.timeouts + u8::from(sent.contents.prompt && !sent.overtaken)).min(6);
        Some((sent.contents, sent.overtaken))
    }

    pub(crate) fn deadline(&self) -> Time {
        self.packets.iter().map(|sent| self.overdue_at(sent)).min().unwrap_or(Time::NEVER)
    }

    fn overdue_at(&self, sent: &Sent) -> Time {
        let is_given_up = sent.overtaken || self.packets.len() > MAX_IN_FLIGHT;
        if is_given_up { sent.deadline } else { sent.deadline + self.allowance }
    }

    /// The lowest chunk that is not yet acknowledged.
    pub(crate) fn oldest_chunk(&self) -> Option<u32> {
        self.packets.iter().filter_map(|sent| Some(sent.contents.chunk.as_ref()?.0)).min()
    }
}

/// The receiving side.
pub(crate) struct Arrivals {
    highest: u32,
    /// As in an [`Ack`].
    missing: u32,
    /// Those of them that may only be late, and when that is ruled out.
    doubtful: u32,
    settled_at: Time,
    unacknowledged: u8,
    ack_due: Time,
}

impl Default for Arrivals {
    fn default() -> Self {
        Self { highest: 0, missing: 0, doubtful: 0, settled_at: Time::ZERO, unacknowledged: 0, ack_due: Time::NEVER }
    }
}

impl Arrivals {
    /// `hurry` is how soon to acknowledge a prompt packet.
    pub(crate) fn note(&mut self, now: Time, sequence: u32, hurry: Option<Duration>) {
        if sequence > self.highest {
            let ahead = sequence - std::mem::replace(&mut self.highest, sequence);
            let shifted = |bits: u32| bits.checked_shl(ahead).unwrap_or(0);
            let skipped = !shifted(u32::MAX) & !1;
            if self.doubtful == 0 {
                self.settled_at = now + REORDERING;
            }
            (self.missing, self.doubtful) = (shifted(self.missing) | skipped, shifted(self.doubtful) | skipped);
        } else {
            let others = !1u32.checked_shl(self.highest - sequence).unwrap_or(0);
            (self.missing, self.doubtful) = (self.missing & others, self.doubtful & others);
        }
        self.unacknowledged = self.unacknowledged.saturating_add(1);
        self.acknowledge_by(
            now + if self.unacknowledged >= ACK_EVERY { Duration::ZERO } else { hurry.unwrap_or(LAZY_ACK) },
        );
    }

    pub(crate) fn acknowledge_by(&mut self, at: Time) {
        self.ack_due = self.ack_due.min(at);
    }

    pub(crate) fn postpone_to(&mut self, at: Time) {
        (self.ack_due, self.settled_at) = (self.ack_due.max(at), self.settled_at.max(at));
    }

    /// A loss is reported as soon as it is certain.
    pub(crate) fn ack_due(&self) -> Time {
        if self.doubtful == 0 { self.ack_due } else { self.ack_due.min(self.settled_at) }
    }

    pub(crate) fn take_ack(&mut self, now: Time) -> Ack {
        (self.unacknowledged, self.ack_due) = (0, Time::NEVER);
        if now >= self.settled_at {
            self.doubtful = 0;
        }
        // It stops short of the first packet that may still come, and the rest follows with the next.
        let left_out = u32::BITS - self.doubtful.leading_zeros();
        if left_out > 0 {
            self.ack_due = now + LAZY_ACK;
        }
        Ack {
            highest: self.highest.saturating_sub(left_out),
            missing: self.missing.checked_shr(left_out).unwrap_or(u32::MAX),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_packet_that_was_lost_is_repeated() {
        let (mut sender, mut receiver) = (InFlight::default(), Arrivals::default());
        for index in 1..=4 {
            sender.push(Time::ZERO, Contents { chunk: Some((index, Vec::new())), ..Contents::default() });
        }
        [1, 4, 3].into_iter().for_each(|sequence| receiver.note(Time::ZERO, sequence, None));
        sender.handle_ack(Time::ZERO, receiver.take_ack(Time::ZERO));
        assert!(sender.pop_lost(Time::ZERO).is_none(), "it may only be late");

        let now = receiver.ack_due();
        assert_eq!(now, Time::ZERO + REORDERING);
        sender.handle_ack(now, receiver.take_ack(now));
        let (lost, overtaken) = sender.pop_lost(now).unwrap();
        assert_eq!((lost.chunk.unwrap().0, overtaken), (2, true));
        assert_eq!(sender.deadline(), Time::NEVER);
    }
}
