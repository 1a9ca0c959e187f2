//! When a link between two native peers can do without `webrtc`'s timers.
//!
//! While it rests, both ends' clocks stand still. SCTP then acknowledges only every second packet, however far apart,
//! and ICE leaves the path to the overlay's probes. A rest begins as the link opens, and ends for good before a timer
//! could matter: with any reliable packet, or before lost packets fill SCTP's window.

use std::time::Duration;

use nearmesh_overlay::IceServer;
use rtc::ice::rand::generate_ufrag;

/// An end whose ICE name starts with this is willing to rest. A browser would take the held acknowledgements for losses.
const MARK: &str = "nearmesh";
/// Unconfirmed bytes are counted after this many more. Without a timeout SCTP's window is 4380 bytes or more.
const COUNT_AFTER: usize = 1000;
const MOST_UNCONFIRMED: usize = 2000;
/// A handshake this long may have lost SCTP's last packet. `webrtc` then sends in order, and needs timers to mend a gap.
pub(super) const SLOW_HANDSHAKE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Rest {
    /// Neither end has anything against it so far.
    is_possible: bool,
    uncounted: usize,
}

impl Rest {
    /// An allocation on a TURN server has to be refreshed in time.
    pub(super) fn new(servers: &[IceServer]) -> Self {
        let is_possible = servers.iter().flat_map(|server| &server.urls).all(|url| url.starts_with("stun"));
        Self { is_possible, uncounted: 0 }
    }

    pub(super) fn own_ice_name(&self) -> String {
        [if self.is_possible { MARK } else { "" }, &generate_ufrag()].concat()
    }

    pub(super) fn note_ice_name(&mut self, other_ends: &str) {
        self.is_possible &= other_ends.starts_with(MARK);
    }

    pub(super) fn is_possible(&self) -> bool {
        self.is_possible
    }

    pub(super) fn end(&mut self) {
        self.is_possible = false;
    }

    /// Whether to count the unconfirmed bytes, now that `size` more are sent.
    pub(super) fn is_count_due(&mut self, size: usize) -> bool {
        let sent = self.uncounted + size;
        self.uncounted = if sent < COUNT_AFTER { sent } else { 0 };
        self.is_possible && sent >= COUNT_AFTER
    }

    pub(super) fn allows(unconfirmed: usize) -> bool {
        unconfirmed <= MOST_UNCONFIRMED
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(url: &str) -> Rest {
        Rest::new(&[IceServer { urls: vec![url.into()], username: String::new(), credential: String::new() }])
    }

    #[test]
    fn both_ends_agree_on_whether_to_rest() {
        let [stun, turn] = ["stun:example.org", "turn:example.org"];
        for (one, other, rests) in [(stun, stun, true), (stun, turn, false), (turn, turn, false)] {
            let (mut one, mut other) = (with(one), with(other));
            let names = [one.own_ice_name(), other.own_ice_name()];
            one.note_ice_name(&names[1]);
            other.note_ice_name(&names[0]);
            assert_eq!([one.is_possible(), other.is_possible()], [rests; 2]);
        }
    }

    #[test]
    fn a_link_to_a_browser_does_not_rest() {
        let mut rest = Rest::new(&[]);
        rest.note_ice_name("kP3x");
        assert!(!rest.is_possible());
    }

    #[test]
    fn it_ends_before_lost_packets_fill_the_window() {
        for size in 20..1200 {
            let (mut rest, mut lost) = (Rest::new(&[]), size);
            while !rest.is_count_due(size) || Rest::allows(lost) {
                lost += size;
            }
            assert!(lost < 4380, "{lost} bytes in packets of {size}");
        }
    }
}
