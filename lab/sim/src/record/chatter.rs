//! Follows each broadcast to those whom its sender listed.

use std::{collections::VecDeque, time::Duration};

use nearmesh_figures::{ChatterSummary, Samples};
use nearmesh_overlay::Time;

/// A copy that takes longer counts as lost.
const PATIENCE: Duration = Duration::from_secs(10);
/// Messages of the run's last moments do not count, as their copies may still be on the way.
const TAIL: Duration = Duration::from_secs(2);

/// What became of a run's chatter.
#[derive(Debug, Clone, Default)]
pub struct ChatterFigures {
    /// One for each avatar that a sender listed as it broadcast.
    pub copies: u64,
    /// The delays of those that arrived.
    pub delays: Samples,
    /// Copies that came twice, or to an avatar that the sender did not list.
    pub strays: u64,
}

impl ChatterFigures {
    /// The share of the copies that arrived within `limit`. NaN if there were none.
    pub fn share_within(&self, limit: Duration) -> f64 {
        self.delays.count_within(limit) as f64 / self.copies as f64
    }

    pub(super) fn summary(&self) -> ChatterSummary {
        let delivered = (self.copies > 0).then(|| self.delays.count() as f64 / self.copies as f64);
        ChatterSummary { delivered, delay_ms: self.delays.quantiles() }
    }
}

struct Broadcast {
    sent_at: Time,
    counts: bool,
    /// In order, each with the delay of its copy.
    receivers: Vec<(usize, Option<Duration>)>,
    strays: u64,
}

/// Numbers the broadcasts of a run, and takes in their arrivals.
#[derive(Default)]
pub struct ChatterLedger {
    open: VecDeque<Broadcast>,
    /// That of the first in `open`.
    first_number: u32,
    figures: ChatterFigures,
}

impl ChatterLedger {
    /// The number for the next broadcast.
    pub fn next_number(&self) -> u32 {
        self.first_number.wrapping_add(self.open.len() as u32)
    }

    /// That broadcast has been made. It `counts` once the figures do.
    pub fn note_sent(&mut self, now: Time, receivers: impl Iterator<Item = usize>, counts: bool) {
        self.settle(now, PATIENCE);
        let mut receivers: Vec<_> = receivers.map(|receiver| (receiver, None)).collect();
        receivers.sort_unstable();
        self.open.push_back(Broadcast { sent_at: now, counts, receivers, strays: 0 });
    }

    /// An application was handed the message with this number.
    pub fn note_arrival(&mut self, now: Time, receiver: usize, number: u32) {
        let broadcast = self.open.get_mut(number.wrapping_sub(self.first_number) as usize);
        let Some(broadcast) = broadcast.filter(|broadcast| now - broadcast.sent_at <= PATIENCE) else { return };
        match broadcast.receivers.binary_search(&(receiver, None)) {
            Ok(index) => broadcast.receivers[index].1 = Some(now - broadcast.sent_at),
            Err(_) => broadcast.strays += 1,
        }
    }

    /// Ends the run, and adds the figures to its outcome.
    pub fn finish(mut self, now: Time, outcome: &mut super::Outcome) {
        self.settle(now, TAIL);
        outcome.summary.chatter = Some(self.figures.summary());
        outcome.chatter = Some(self.figures);
    }

    fn settle(&mut self, now: Time, age: Duration) {
        while let Some(broadcast) = self.open.pop_front_if(|first| now - first.sent_at >= age) {
            self.first_number = self.first_number.wrapping_add(1);
            if broadcast.counts {
                self.figures.copies += broadcast.receivers.len() as u64;
                self.figures.strays += broadcast.strays;
                broadcast
                    .receivers
                    .iter()
                    .filter_map(|&(_, delay)| delay)
                    .for_each(|delay| self.figures.delays.record(delay));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::seconds;

    #[test]
    fn each_listed_receiver_counts_once_and_the_last_moments_not_at_all() {
        let mut ledger = ChatterLedger::default();
        for (at, counts) in [(0.0, false), (1.0, true), (9.0, true)] {
            let number = ledger.next_number();
            ledger.note_sent(seconds(at), [4, 2, 3, 1].into_iter(), counts);
            for receiver in [2, 2, 4, 7] {
                ledger.note_arrival(seconds(at + 0.1), receiver, number);
            }
        }
        ledger.settle(seconds(10.0), TAIL);
        let summary = ledger.figures.summary();
        assert_eq!((summary.delivered, summary.delay_ms.mean, ledger.figures.strays), (Some(0.5), Some(100.0), 2));
    }
}
