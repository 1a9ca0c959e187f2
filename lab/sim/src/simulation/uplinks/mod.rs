//! Slow uplinks: which peers have one, and what it does to their traffic. Every other peer's packets leave at once.

mod sizes;
mod slow_uplink;
#[cfg(test)]
mod tests;

use nearmesh_overlay::{LinkId, Time};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

pub(super) use self::slow_uplink::Flow;
use self::slow_uplink::{Release, SlowUplink};
use super::loader::SocketId;
use crate::{Uplink, streams};

/// What a slow uplink has been given since the run began, headers, acknowledgements and keep-alives included.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct UplinkUsage {
    /// Its rate in kbit/s.
    pub kbps: f64,
    /// Bytes that its queue took.
    pub sent_bytes: u64,
    /// Bytes that its queue dropped.
    pub dropped_bytes: u64,
}

/// What became of the reliable messages that waited on one flow.
#[derive(Default)]
pub(super) struct Flushed {
    /// Each with the time by which it has left. `None` closes a WebSocket.
    pub(super) sent: Vec<(Time, Option<Vec<u8>>)>,
    /// If a packet was dropped, how often it had been before. The rest waits for [`Uplinks::flush`].
    pub(super) dropped: Option<u32>,
}

/// How far a link's handshake has come through the uplinks of its two ends.
#[derive(Default)]
pub(super) struct Flights(usize);

/// The result of [`Uplinks::send_flight`].
pub(super) enum FlightOutcome {
    Done,
    NextAt(Time),
    Dropped,
}

pub(super) struct Uplinks {
    classes: Vec<Uplink>,
    rng: ChaCha8Rng,
    /// By peer number.
    by_peer: Vec<Option<Box<SlowUplink>>>,
}

impl Uplinks {
    /// Deals the uplinks out among the first `peers`, in their exact shares.
    pub(super) fn new(classes: Vec<Uplink>, peers: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(streams::UPLINKS);
        let mut by_peer: Vec<_> =
            (0..peers).map(|rank| pick_uplink(&classes, (rank as f64 + 0.5) / peers as f64)).collect();
        by_peer.shuffle(&mut rng);
        Self { classes, rng, by_peer }
    }

    /// Draws the uplink of a peer that is not among the first.
    pub(super) fn add(&mut self, number: usize) {
        if number == self.by_peer.len() {
            self.by_peer.push(pick_uplink(&self.classes, self.rng.random()));
        }
    }

    pub(super) fn is_slow(&self, number: usize) -> bool {
        self.by_peer[number].is_some()
    }

    pub(super) fn usage(&mut self, number: usize, now: Time) -> Option<UplinkUsage> {
        Some(self.by_peer.get_mut(number)?.as_mut()?.usage(now))
    }

    pub(super) fn set_rate(&mut self, number: usize, now: Time, kbps: f64) {
        self.by_peer[number].as_mut().expect("only an uplink of the config has a rate").set_rate(now, kbps);
    }

    /// Sends the next flight of a handshake from both ends.
    pub(super) fn send_flight(&mut self, now: Time, ends: [usize; 2], flights: &mut Flights) -> FlightOutcome {
        let slow = ends.iter().any(|&number| self.is_slow(number));
        let Some(&bytes) = sizes::HANDSHAKE_FLIGHTS.get(flights.0).filter(|_| slow) else { return FlightOutcome::Done };
        match ends
            .map(|number| self.by_peer[number].as_mut().map_or(Some(now), |uplink| uplink.send_flight(now, bytes)))
        {
            [Some(one), Some(other)] => {
                flights.0 += 1;
                FlightOutcome::NextAt(one.max(other))
            }
            _ => FlightOutcome::Dropped,
        }
    }

    pub(super) fn open_link(&mut self, number: usize, now: Time, link: LinkId) {
        if let Some(uplink) = &mut self.by_peer[number] {
            uplink.open_link(now, link);
        }
    }

    /// The link has no path, and this end looks for one until that time.
    pub(super) fn search(&mut self, number: usize, now: Time, link: LinkId, until: Time) {
        if let Some(uplink) = &mut self.by_peer[number] {
            uplink.search(now, link, until);
        }
    }

    pub(super) fn close_link(&mut self, number: usize, now: Time, link: LinkId) {
        if let Some(uplink) = &mut self.by_peer[number] {
            uplink.close_link(now, link);
        }
    }

    /// Returns when the WebSocket's handshake has left.
    pub(super) fn open_socket(&mut self, number: usize, now: Time, socket: SocketId) -> Time {
        self.by_peer[number].as_mut().map_or(now, |uplink| uplink.open_socket(now, socket))
    }

    /// A message of this length will reach the peer at that time, and cost it an acknowledgement.
    pub(super) fn expect(&mut self, number: usize, at: Time, flow: Flow, length: usize) {
        if let Some(uplink) = &mut self.by_peer[number] {
            uplink.expect(at, flow, length);
        }
    }

    /// Returns when the message has left, unless it is dropped.
    pub(super) fn send_unreliable(&mut self, number: usize, now: Time, link: LinkId, length: usize) -> Option<Time> {
        self.by_peer[number].as_mut().map_or(Some(now), |uplink| uplink.send_unreliable(now, link, length))
    }

    /// Sends a message after those that wait on its flow.
    pub(super) fn send_reliable(&mut self, number: usize, now: Time, flow: Flow, message: Option<Vec<u8>>) -> Flushed {
        let Some(uplink) = &mut self.by_peer[number] else {
            return Flushed { sent: vec![(now, message)], dropped: None };
        };
        if uplink.enqueue(flow, message) { self.flush(number, now, flow) } else { Flushed::default() }
    }

    /// Sends what waits on a flow, up to the first packet that is dropped.
    pub(super) fn flush(&mut self, number: usize, now: Time, flow: Flow) -> Flushed {
        let mut flushed = Flushed::default();
        while flushed.dropped.is_none()
            && let Some(release) = self.by_peer[number].as_mut().and_then(|uplink| uplink.release(now, flow))
        {
            match release {
                Release::Sent(at, message) => flushed.sent.push((at, message)),
                Release::Dropped(before) => flushed.dropped = Some(before),
            }
        }
        flushed
    }

    /// The reliable bytes that wait on a flow.
    pub(super) fn backlog_bytes(&self, number: usize, flow: Flow) -> usize {
        self.by_peer[number].as_ref().map_or(0, |uplink| uplink.backlog_bytes(flow))
    }
}

/// The classes lie side by side on the interval from 0 to 1, and `point` picks one or none.
fn pick_uplink(classes: &[Uplink], mut point: f64) -> Option<Box<SlowUplink>> {
    let class = classes.iter().find(|class| {
        point -= class.share;
        point < 0.0
    });
    class.map(|class| Box::new(SlowUplink::new(class.kbps)))
}
