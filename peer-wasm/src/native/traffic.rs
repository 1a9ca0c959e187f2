//! When a connection next has to wake, judged by what its sockets have seen.
//!
//! Each wake-up finds the connection's state out of the cache, so their number is what a link costs. The ICE agent
//! asks for one every 200 ms for life, whatever its settings, and an open link sleeps through those.

use std::{mem, time::Duration};

use nearmesh_overlay::Time;

/// When SCTP's delayed acknowledgement is due after data arrives, with a margin for its own reading of the clock.
const ACK_DELAY: Duration = Duration::from_millis(205);
/// The size of a datagram that holds only an acknowledgement: 28 bytes of SCTP in 37 of DTLS. Data is longer.
const BARE_ACK: usize = 65;
/// Data that follows a silence this long will probably get no company to share an acknowledgement with.
const QUIET: Duration = Duration::from_millis(500);
/// The shortest sleep of an open link that owes no acknowledgement. A retransmission may be this much later for it.
const DOZE: Duration = Duration::from_secs(1);
/// The same with nothing that could need a retransmission. A heartbeat comes sooner.
const LONG_DOZE: Duration = Duration::from_secs(3);

#[derive(Debug, Default)]
pub(super) struct Traffic {
    pub(super) open: bool,
    pub(super) has_sent_reliably: bool,
    just_heard: bool,
    data_heard_at: Time,
    ack_due: Option<Time>,
    /// The acknowledgement that is owed had better leave now, while both ends' state is in the cache.
    is_ack_lonely: bool,
    /// `webrtc` has no setting for the delay of acknowledgements, so the connection's clock skips it.
    skipped: Duration,
}

impl Traffic {
    pub(super) fn received(&mut self, now: Time, size: usize) {
        self.just_heard = true;
        if size > BARE_ACK {
            self.ack_due.get_or_insert(now + ACK_DELAY);
            self.is_ack_lonely = now >= mem::replace(&mut self.data_heard_at, now) + QUIET;
        }
    }

    pub(super) fn sent(&mut self, size: usize) {
        if size == BARE_ACK {
            self.ack_due = None;
        }
    }

    /// The time on the connection's clock, which never runs back.
    pub(super) fn clock(&self, now: Time) -> Time {
        now + self.skipped
    }

    /// How long to sleep when `webrtc` asks for `wanted`, if at all. Whatever wakes it serves all timers that are due.
    pub(super) fn sleep(&mut self, now: Time, wanted: Duration) -> Option<Duration> {
        let (just_heard, is_ack_lonely) = (mem::take(&mut self.just_heard), mem::take(&mut self.is_ack_lonely));
        self.ack_due = self.ack_due.filter(|&due| due > now);
        match self.ack_due {
            // `webrtc` sends its first DTLS flight only on the wake-up after the datagram that completes ICE.
            _ if !self.open && just_heard => Some(Duration::ZERO),
            _ if !self.open => Some(wanted),
            Some(_) if is_ack_lonely => {
                (self.skipped, self.ack_due) = (self.skipped + ACK_DELAY, None);
                None
            }
            Some(due) => Some(wanted.max(due - now)),
            None => Some(wanted.max(if self.has_sent_reliably { DOZE } else { LONG_DOZE })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ICE_TICK: Duration = Duration::from_millis(70);
    const DATA: usize = BARE_ACK + 4;

    fn open() -> Traffic {
        Traffic { open: true, ..Traffic::default() }
    }

    #[test]
    fn a_busy_link_wakes_only_to_acknowledge_data() {
        let mut traffic = open();
        traffic.received(Time::ZERO, BARE_ACK);
        assert_eq!(traffic.sleep(Time::ZERO, ICE_TICK), Some(LONG_DOZE));
        traffic.received(Time::ZERO, DATA);
        assert_eq!(traffic.sleep(Time::ZERO, ICE_TICK), Some(ACK_DELAY));
        traffic.sent(BARE_ACK);
        assert_eq!(traffic.sleep(Time::ZERO, ICE_TICK), Some(LONG_DOZE));
    }

    #[test]
    fn only_data_after_a_silence_is_acknowledged_at_once() {
        let (mut traffic, first) = (open(), Time::ZERO + QUIET);
        traffic.received(first, DATA);
        assert_eq!((traffic.sleep(first, ICE_TICK), traffic.clock(first)), (None, first + ACK_DELAY));
        assert_eq!(traffic.sleep(first, ICE_TICK), Some(LONG_DOZE));

        let second = first + QUIET / 2;
        traffic.received(second, DATA);
        assert_eq!((traffic.sleep(second, ICE_TICK), traffic.clock(second)), (Some(ACK_DELAY), second + ACK_DELAY));
    }

    #[test]
    fn a_link_that_has_sent_reliably_wakes_for_retransmissions() {
        assert_eq!(Traffic { has_sent_reliably: true, ..open() }.sleep(Time::ZERO, ICE_TICK), Some(DOZE));
    }

    #[test]
    fn an_opening_link_keeps_its_timers_and_answers_at_once() {
        let (mut traffic, now) = (Traffic::default(), Time::ZERO + QUIET);
        traffic.received(now, 100);
        assert_eq!(traffic.sleep(now, ICE_TICK), Some(Duration::ZERO));
        assert_eq!((traffic.sleep(now, ICE_TICK), traffic.clock(now)), (Some(ICE_TICK), now));
    }
}
