//! The live awareness monitor: the figures of a running world, from its peers' reports.
//!
//! Reports become dated deeds (`timeline`), which are scored in order a few seconds behind the present (`replay`).
//! Once a second the last ten seconds (`window`) are published as a `frame`, which is all that the routes read.

mod departures;
mod frame;
mod live;
mod member;
mod metrics;
mod replay;
mod routes;
#[cfg(test)]
mod tests;
mod timeline;
mod tracker;
mod trouble;
mod window;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

use nearmesh_lobby::{LobbyCounters, LobbyOutput};
use nearmesh_overlay::{Time, World};
use tokio::sync::watch;

use self::{frame::Frame, tracker::Tracker};
pub(crate) use self::{frame::Holdings, routes::routes};

/// With this many bytes waiting, reports are dropped. Large ones already are at half of it.
const MAX_BACKLOG: usize = 32 << 20;
const LARGE_REPORT: usize = 2048;

enum MonitorInput {
    News(LobbyOutput),
    Tick(LobbyCounters, Box<Holdings>),
}

/// What waits for the monitor's thread.
#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    dropped_reports: AtomicU64,
}

/// One world's monitor. It works on a thread of its own, which ends with the last clone, so it never holds up a lobby.
#[derive(Clone)]
pub(crate) struct Monitor {
    inputs: mpsc::Sender<(Time, MonitorInput)>,
    backlog: Arc<Backlog>,
    frames: watch::Receiver<Arc<Frame>>,
}

impl Monitor {
    /// The monitor of `world`, with nobody in it yet.
    ///
    /// # Panics
    /// If the system cannot start a thread.
    pub(crate) fn new(world: World, holdings: Holdings) -> Self {
        let mut tracker = Tracker::new(world);
        let (inputs, waiting) = mpsc::channel::<(Time, MonitorInput)>();
        let (publisher, frames) = watch::channel(Arc::new(tracker.frame(LobbyCounters::default(), holdings)));
        let backlog = Arc::new(Backlog::default());
        let monitor = Self { inputs, backlog: backlog.clone(), frames };
        let work = move || {
            for (now, input) in waiting {
                match input {
                    MonitorInput::News(news) => {
                        backlog.bytes.fetch_sub(size(&news), Relaxed);
                        tracker.handle(now, news);
                    }
                    MonitorInput::Tick(counters, holdings) if tracker.tick(now) => {
                        tracker.totals.dropped_reports += backlog.dropped_reports.swap(0, Relaxed);
                        publisher.send_replace(Arc::new(tracker.frame(counters, *holdings)));
                    }
                    MonitorInput::Tick(..) => {}
                }
            }
        };
        thread::Builder::new().name("monitor".into()).spawn(work).expect("the system can start a thread");
        monitor
    }

    /// Takes in a lobby's news, at the lobby's `now`. Outputs that are work for its driver are ignored.
    pub(crate) fn handle(&self, now: Time, output: LobbyOutput) {
        let size = size(&output);
        let limit = if size > LARGE_REPORT { MAX_BACKLOG / 2 } else { MAX_BACKLOG };
        match output {
            LobbyOutput::Send { .. } | LobbyOutput::Close(_) => {}
            LobbyOutput::Report(..) if self.backlog.bytes.load(Relaxed) > limit => {
                self.backlog.dropped_reports.fetch_add(1, Relaxed);
            }
            news => {
                self.backlog.bytes.fetch_add(size, Relaxed);
                _ = self.inputs.send((now, MonitorInput::News(news)));
            }
        }
    }

    /// Publishes new figures. Call it at least once a second.
    pub(crate) fn handle_tick(&self, now: Time, counters: LobbyCounters, holdings: Holdings) {
        _ = self.inputs.send((now, MonitorInput::Tick(counters, Box::new(holdings))));
    }

    fn frame(&self) -> Arc<Frame> {
        self.frames.borrow().clone()
    }
}

fn size(news: &LobbyOutput) -> usize {
    size_of::<(Time, MonitorInput)>() + if let LobbyOutput::Report(_, bytes) = news { bytes.len() } else { 0 }
}
