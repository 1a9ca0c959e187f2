//! The live awareness monitor: the figures of a running world, from its peers' reports.
//!
//! Reports become dated deeds (`timeline`), which are scored in order a few seconds behind the present (`replay`).
//! Once a second the last ten seconds (`window`) are published as a `frame`, which is all that the routes read.
//! Several loaders divide the scoring between them (`sharing`).

mod census;
mod departures;
mod frame;
mod live;
mod member;
mod metrics;
mod replay;
mod routes;
mod sharing;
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

use nearmesh_lobby::{LoaderId, LobbyCounters, LobbyOutput};
use nearmesh_overlay::{Time, World};
use tokio::sync::watch;

use self::{frame::Frame, sharing::Sharing, tracker::Tracker};
pub(crate) use self::{frame::Holdings, routes::routes, sharing::Company};

/// With this many bytes waiting, reports are dropped. Large ones already are at half of it.
const MAX_BACKLOG: usize = 32 << 20;
const LARGE_REPORT: usize = 2048;

enum MonitorInput {
    News(LobbyOutput),
    Tick(LobbyCounters, Box<Holdings>),
    Post(LoaderId, Vec<u8>),
    Regroup(Box<Company>),
    Watch,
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
        Self::start(Tracker::new(world), holdings, |_, _| {})
    }

    /// One of several. `post` sends bytes to the [`Self::handle_post`] of one sibling or of all, and may lose them.
    pub(crate) fn with_siblings(
        world: World,
        holdings: Holdings,
        post: impl Fn(Option<LoaderId>, Vec<u8>) + Send + 'static,
    ) -> Self {
        Self::start(Tracker::new(world).with_siblings(), holdings, post)
    }

    fn start(
        mut tracker: Tracker,
        holdings: Holdings,
        post: impl Fn(Option<LoaderId>, Vec<u8>) + Send + 'static,
    ) -> Self {
        let (inputs, waiting) = mpsc::channel::<(Time, MonitorInput)>();
        let (publisher, frames) = watch::channel(Arc::new(tracker.frame(LobbyCounters::default(), holdings)));
        let backlog = Arc::new(Backlog::default());
        let monitor = Self { inputs, backlog: backlog.clone(), frames };
        let work = move || {
            for (now, input) in waiting {
                backlog.bytes.fetch_sub(input.size(), Relaxed);
                match input {
                    MonitorInput::News(news) => tracker.handle(now, news),
                    MonitorInput::Tick(counters, holdings) => {
                        tracker.sharing.iter_mut().for_each(Sharing::flush);
                        if tracker.tick(now) {
                            tracker.totals.dropped_reports += backlog.dropped_reports.swap(0, Relaxed);
                            publisher.send_replace(Arc::new(tracker.frame(counters, *holdings)));
                        }
                    }
                    MonitorInput::Post(from, bytes) => tracker.handle_post(now, from, &bytes),
                    MonitorInput::Regroup(company) => {
                        if let Some(sharing) = &mut tracker.sharing {
                            sharing.regroup(now, *company);
                        }
                    }
                    MonitorInput::Watch => tracker.sharing.iter_mut().for_each(|sharing| sharing.watch(now)),
                }
                tracker.sharing.iter_mut().flat_map(Sharing::take_posts).for_each(|(to, bytes)| post(to, bytes));
            }
        };
        thread::Builder::new().name("monitor".into()).spawn(work).expect("the system can start a thread");
        monitor
    }

    /// Takes in a lobby's news, at the lobby's `now`. Outputs that are work for its driver are ignored.
    pub(crate) fn handle(&self, now: Time, output: LobbyOutput) {
        match &output {
            LobbyOutput::Send { .. } | LobbyOutput::Close(_) | LobbyOutput::Note { .. } => {}
            LobbyOutput::Report(_, bytes) if !self.has_room_for(bytes) => {
                self.backlog.dropped_reports.fetch_add(1, Relaxed);
            }
            _ => self.send(now, MonitorInput::News(output)),
        }
    }

    /// Publishes new figures. Call it at least once a second, and with siblings four times.
    pub(crate) fn handle_tick(&self, now: Time, counters: LobbyCounters, holdings: Holdings) {
        self.send(now, MonitorInput::Tick(counters, Box::new(holdings)));
    }

    pub(crate) fn handle_post(&self, now: Time, from: LoaderId, bytes: Vec<u8>) {
        if self.has_room_for(&bytes) {
            self.send(now, MonitorInput::Post(from, bytes));
        }
    }

    pub(crate) fn handle_company(&self, now: Time, company: Company) {
        self.send(now, MonitorInput::Regroup(Box::new(company)));
    }

    fn has_room_for(&self, bytes: &[u8]) -> bool {
        self.backlog.bytes.load(Relaxed) <= if bytes.len() > LARGE_REPORT { MAX_BACKLOG / 2 } else { MAX_BACKLOG }
    }

    fn send(&self, now: Time, input: MonitorInput) {
        self.backlog.bytes.fetch_add(input.size(), Relaxed);
        _ = self.inputs.send((now, input));
    }

    fn frame(&self) -> Arc<Frame> {
        self.frames.borrow().clone()
    }
}

impl MonitorInput {
    fn size(&self) -> usize {
        let bytes = match self {
            Self::News(LobbyOutput::Report(_, bytes)) | Self::Post(_, bytes) => bytes.len(),
            _ => 0,
        };
        size_of::<(Time, Self)>() + bytes
    }
}
