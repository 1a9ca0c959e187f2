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
/// The turns of its loop that `webrtc` needs to act on a datagram of a handshake. With fewer, its first DTLS flight waits
/// for a timer, and data that follows SCTP's handshake makes the unreliable channel an ordered, reliable one.
const HANDSHAKE_TURNS: u8 = 2;

#[derive(Debug, Default)]
pub(super) struct Traffic {
    pub(super) open: bool,
    pub(super) has_sent_reliably: bool,
    turns_owed: u8,
    data_heard_at: Time,
    ack_due: Option<Time>,
    /// The acknowledgement that is owed had better leave now, while both ends' state is in the cache.
    is_ack_lonely: bool,
    /// `webrtc` has no setting for the delay of acknowledgements, so the connection's clock skips it.
    skipped: Duration,
    /// The clock stands still during a [rest](super::rest).
    stopped_at: Option<Time>,
    stood: Duration,
}

impl Traffic {
    pub(super) fn received(&mut self, now: Time, size: usize) {
        self.turns_owed = if self.open { 0 } else { HANDSHAKE_TURNS };
        if size > BARE_ACK {
            self.ack_due.get_or_insert(now + ACK_DELAY);
            self.is_ack_lonely = now >= mem::replace(&mut self.data_heard_at, now) + QUIET;
        }
    }

    pub(super) fn may_receive(&self) -> bool {
        self.turns_owed == 0
    }

    /// The loop has made a turn. True if it is to make another at once.
    pub(super) fn note_turn(&mut self) -> bool {
        self.turns_owed = self.turns_owed.saturating_sub(1);
        self.turns_owed > 0
    }

    pub(super) fn sent(&mut self, size: usize) {
        if size == BARE_ACK {
            self.ack_due = None;
        }
    }

    /// The time on the connection's clock, which never runs back.
    pub(super) fn clock(&self, now: Time) -> Time {
        Time::ZERO + (self.stopped_at.unwrap_or(now) + self.skipped - (Time::ZERO + self.stood))
    }

    pub(super) fn stop_clock(&mut self, now: Time) {
        self.stopped_at = Some(now);
    }

    pub(super) fn is_clock_stopped(&self) -> bool {
        self.stopped_at.is_some()
    }

    /// It goes on from where it stood, and any acknowledgement that was held is due.
    pub(super) fn restart_clock(&mut self, now: Time) {
        if let Some(stopped_at) = self.stopped_at.take() {
            (self.stood, self.skipped, self.ack_due) =
                (self.stood + (now - stopped_at), self.skipped + ACK_DELAY, None);
        }
    }

    /// How long to sleep when `webrtc` asks for `wanted`, if at all. Whatever wakes it serves all timers that are due.
    pub(super) fn sleep(&mut self, now: Time, wanted: Duration) -> Option<Duration> {
        let is_ack_lonely = mem::take(&mut self.is_ack_lonely);
        self.ack_due = self.ack_due.filter(|&due| due > now);
        match self.ack_due {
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
    fn a_stopped_clock_goes_on_from_where_it_stood() {
        let (mut traffic, at) = (open(), |seconds| Time::ZERO + Duration::from_secs(seconds));
        traffic.stop_clock(at(5));
        assert_eq!(traffic.clock(at(500)), at(5));
        traffic.restart_clock(at(500));
        traffic.restart_clock(at(501));
        assert_eq!(traffic.clock(at(502)), at(7) + ACK_DELAY);
    }

    #[test]
    fn a_link_that_has_sent_reliably_wakes_for_retransmissions() {
        assert_eq!(Traffic { has_sent_reliably: true, ..open() }.sleep(Time::ZERO, ICE_TICK), Some(DOZE));
    }

    #[test]
    fn an_opening_link_keeps_its_timers_and_acts_on_each_datagram_before_the_next() {
        let (mut traffic, now) = (Traffic::default(), Time::ZERO + QUIET);
        traffic.received(now, 100);
        assert!(traffic.note_turn() && !traffic.may_receive());
        assert!(!traffic.note_turn() && traffic.may_receive());
        assert_eq!((traffic.sleep(now, ICE_TICK), traffic.clock(now)), (Some(ICE_TICK), now));
    }
}
