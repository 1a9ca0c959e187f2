//! The monitor, fed made-up reports on a virtual clock.

mod clocks;
mod figures;
mod lies;
mod players;
mod routes;
mod sharing;

use std::time::Duration;

use nearmesh_lobby::{LobbyCounters, LobbyOutput};
use nearmesh_overlay::{PeerId, Position, Time, World, report::Report};
use serde_json::Value;

use super::{
    frame::{Frame, PeerState},
    live::{Live, LiveQuery},
    tracker::Tracker,
};

const START: Time = Time::from_micros(1_800_000_000_000_000);

fn id(number: usize) -> PeerId {
    let [_, _, bytes @ ..] = (number as u64).to_be_bytes();
    PeerId::from_bytes(bytes)
}

/// A report from a peer that stands still and lists these peers.
fn standing(x: f64, y: f64, listed: impl IntoIterator<Item = usize>) -> Report {
    let listing = Some(listed.into_iter().map(id).collect());
    Report { position: Position::new(x, y, 0.0), aoi: 10.0, listing, ..Report::default() }
}

/// Peer `i` sends `reports[i]` every second, unless it is muted.
struct Scene {
    tracker: Tracker,
    now: Time,
    reports: Vec<Report>,
    muted: Vec<usize>,
    /// How long a report seems to take to arrive.
    transit: Duration,
}

impl Scene {
    fn new(reports: Vec<Report>) -> Self {
        Self::in_world(World::default(), reports)
    }

    fn in_world(world: World, reports: Vec<Report>) -> Self {
        let mut tracker = Tracker::new(world);
        assert!(!tracker.tick(START), "the first tick only starts the clock");
        (0..reports.len()).for_each(|number| tracker.handle(START, LobbyOutput::Joined(id(number))));
        Self { tracker, now: START, reports, muted: Vec::new(), transit: Duration::ZERO }
    }

    /// Two peers, five metres apart, that list each other.
    fn pair() -> Self {
        Self::new(vec![standing(50.0, 50.0, [1]), standing(55.0, 50.0, [0])])
    }

    fn tell(&mut self, news: LobbyOutput) {
        self.tracker.handle(self.now, news);
    }

    /// Steps and changes are sent once.
    fn run(&mut self, seconds: u32) -> Frame {
        let second = |_| {
            self.now += Duration::from_secs(1);
            for (number, report) in self.reports.iter_mut().enumerate() {
                (report.sequence, report.clock) = (report.sequence.wrapping_add(1), self.now - self.transit);
                if !self.muted.contains(&number) {
                    self.tracker.handle(self.now, LobbyOutput::Report(id(number), report.encode()));
                }
                (report.steps, report.changes) = (Vec::new(), Vec::new());
            }
            assert!(self.tracker.tick(self.now));
            self.tracker.frame(LobbyCounters::default(), Default::default())
        };
        (0..seconds).map(second).reduce(|_, newer| newer).unwrap()
    }
}

fn live(frame: &Frame, query: Value) -> Value {
    serde_json::to_value(Live::new(frame, &serde_json::from_value::<LiveQuery>(query).unwrap())).unwrap()
}

fn states(frame: &Frame) -> Vec<PeerState> {
    frame.peers.iter().map(|peer| peer.state).collect()
}

#[track_caller]
fn assert_close(value: impl Into<Option<f64>>, expected: f64) {
    let value = value.into().expect("the figure was measured");
    assert!((value - expected).abs() <= 1e-3 * expected.abs() + 1e-9, "{value} is not {expected}");
}
