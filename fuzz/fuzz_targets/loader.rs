//! Everything that the loader reads from peers: frames into a lobby, and the reports in them on into the monitor.
#![no_main]

use std::time::Duration;

use nearmesh_fuzz::{Outcome, Victim, play};
use nearmesh_overlay::Time;

// The monitor without its thread and routes. Much of it is read only by those.
#[allow(dead_code)]
#[path = "../../loader/src/monitor"]
mod monitor {
    pub(crate) fn watch(super::Outcome { world, news }: super::Outcome) {
        let mut tracker = tracker::Tracker::new(world);
        let mut now = super::Time::ZERO;
        for (time, output) in news {
            now = time;
            tracker.handle(now, output);
            tracker.tick(now);
        }
        // Scoring runs a few seconds behind.
        for _ in 0..4 {
            now += super::Duration::from_secs(1);
            tracker.tick(now);
            tracker.frame(Default::default(), Default::default());
        }
    }

    mod census;
    mod departures;
    mod frame;
    mod member;
    mod replay;
    mod sharing;
    mod timeline;
    mod tracker;
    mod trouble;
    mod window;
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| monitor::watch(play(input, Victim::Loader)));
