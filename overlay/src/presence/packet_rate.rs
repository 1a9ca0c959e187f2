//! Keeps down the packets of an avatar that moves in every frame, in a crowd.
//!
//! A packet for each move on each link would take most of the upload, although most of the crowd is seen through relays
//! and gains little from it. So every link then gets fewer batches, each with the newest of all its cards.

use std::time::Duration;

use crate::Time;

/// A peer is in a crowd with more contacts than this behind relays.
const CROWD: usize = 8;
/// The gap begins with two cards this close in time, and ends when none have been for that long.
const QUICK: Duration = Duration::from_millis(70);
const MEMORY: Duration = Duration::from_millis(250);
const GAP: Duration = Duration::from_millis(120);

#[derive(Default)]
pub(super) struct PacketRate {
    is_in_crowd: bool,
    card_at: Time,
    quick_until: Time,
}

impl PacketRate {
    pub(super) fn set_indirect_contacts(&mut self, count: usize) {
        self.is_in_crowd = count > CROWD;
    }

    /// This peer has made a new card.
    pub(super) fn note_card(&mut self, now: Time) {
        if now < std::mem::replace(&mut self.card_at, now) + QUICK {
            self.quick_until = now + MEMORY;
        }
    }

    /// The least gap between a link's batches, if any.
    pub(super) fn gap(&self, now: Time) -> Option<Duration> {
        (self.is_in_crowd && now < self.quick_until).then_some(GAP)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_twenty_moves_a_second_in_a_crowd_get_a_gap_and_only_while_they_last() {
        let has_gap = |period, indirect_contacts, later| {
            let (mut rate, at) =
                (PacketRate::default(), |millis: u64| Time::ZERO + Duration::from_millis(1000 + millis));
            rate.set_indirect_contacts(indirect_contacts);
            [0, period].into_iter().for_each(|millis| rate.note_card(at(millis)));
            rate.gap(at(period + later)).is_some()
        };
        assert!(has_gap(50, 100, 0));
        assert_eq!([has_gap(100, 100, 0), has_gap(50, 0, 0), has_gap(50, 100, 300)], [false; 3]);
    }
}
