//! A world as the monitor publishes it, once a second.

use std::{ops::AddAssign, sync::Arc};

use nearmesh_figures::Summary;
use nearmesh_lobby::LobbyCounters;
use nearmesh_overlay::{
    PeerId, World,
    report::{Report, Routes},
};
use serde::{Deserialize, Serialize};

use super::{
    trouble::Trouble,
    window::{RecentMiss, Ring},
};

/// What the loader keeps for a world, as part of its status.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Holdings {
    pub(crate) stored_objects: usize,
    pub(crate) max_stored_objects: u32,
    /// Since the start.
    pub(crate) object_writes: u64,
    pub(crate) failed_object_writes: u64,
    pub(crate) bans: usize,
    pub(crate) orders: usize,
    pub(crate) needs_token: bool,
    pub(crate) store_error: Option<String>,
}

pub(super) struct Frame {
    /// Counts the frames. Among several loaders it is the second of Unix time, so that a page can ask any of them.
    pub(super) number: u64,
    pub(super) world: Arc<World>,
    pub(super) status: WorldStatus,
    pub(super) peers: Vec<PeerFrame>,
    /// Whether the siblings' peers are listed too. They are sent only while the dashboard is in use.
    pub(super) is_whole: bool,
    /// Those that went in the last minutes, the latest first. They count in no figure.
    pub(super) departed: Vec<PeerFrame>,
    pub(super) misses: Vec<RecentMiss>,
    pub(super) rings: Vec<Option<Ring>>,
    /// Oldest first.
    pub(super) history: Vec<Point>,
    pub(super) totals: Totals,
    pub(super) lobby: LobbyCounters,
}

impl Frame {
    /// The peers, and then those that are gone.
    pub(super) fn everyone(&self) -> impl Iterator<Item = &PeerFrame> {
        self.peers.iter().chain(&self.departed)
    }
}

/// What `/api/worlds/NAME` answers.
#[derive(Debug, Clone, Serialize)]
pub(super) struct WorldStatus {
    pub(super) name: String,
    pub(super) monitor: bool,
    pub(super) loaders: usize,
    #[serde(flatten)]
    pub(super) summary: Summary,
    pub(super) silent: usize,
    pub(super) scored: usize,
    pub(super) saturated: usize,
    pub(super) missed_pairs: usize,
    pub(super) routes: RouteCounts,
    #[serde(flatten)]
    pub(super) holdings: Holdings,
}

/// How many nearby avatars are known by each kind of route, over all peers that report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct RouteCounts {
    pub(super) direct: u64,
    pub(super) opening: u64,
    pub(super) budget: u64,
    pub(super) blocked: u64,
    pub(super) loader: u64,
}

impl RouteCounts {
    pub(super) fn of(report: &Report) -> Self {
        let Routes { direct, opening, budget, blocked, loader } = report.routes;
        let [direct, opening, budget, blocked, loader] = [direct, opening, budget, blocked, loader].map(u64::from);
        Self { direct, opening, budget, blocked, loader }
    }

    pub(super) fn by_name(self) -> [(&'static str, u64); 5] {
        let Self { direct, opening, budget, blocked, loader } = self;
        [("direct", direct), ("opening", opening), ("budget", budget), ("blocked", blocked), ("loader", loader)]
    }
}

impl AddAssign for RouteCounts {
    fn add_assign(&mut self, other: Self) {
        self.direct += other.direct;
        self.opening += other.opening;
        self.budget += other.budget;
        self.blocked += other.blocked;
        self.loader += other.loader;
    }
}

/// What the monitor can say of a peer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum PeerState {
    /// It lists everyone who is due.
    Aware,
    /// It reports, but has only just come or is not in the sample.
    Unscored,
    /// Its reports have stopped, come too late or are not believed.
    Silent,
    /// It does not list someone who is due.
    Missing,
    /// It said goodbye.
    Left,
    /// Its connection broke, and it has not come back.
    Lost,
}

#[derive(Clone)]
pub(super) struct PeerFrame {
    pub(super) id: PeerId,
    pub(super) subject: Option<Arc<str>>,
    pub(super) state: PeerState,
    /// The worst first.
    pub(super) troubles: Vec<Trouble>,
    /// Seconds since its newest report, or else since it joined.
    pub(super) age: f64,
    /// Along the world's two ground axes. `None` until its first report.
    pub(super) ground: Option<[f64; 2]>,
    pub(super) misses: u32,
    pub(super) discard_rate: Option<f64>,
    pub(super) report: Option<Arc<Report>>,
}

impl PeerFrame {
    /// Its newest report, unless that is out of date.
    pub(super) fn current(&self) -> Option<&Report> {
        self.report.as_deref().filter(|_| self.state != PeerState::Silent && !self.is_gone())
    }

    pub(super) fn is_gone(&self) -> bool {
        matches!(self.state, PeerState::Left | PeerState::Lost)
    }
}

/// Counters that run from the loader's start.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) due_seconds: f64,
    pub(super) missed_seconds: f64,
    pub(super) reports: u64,
    pub(super) refused_reports: u64,
    pub(super) dropped_reports: u64,
}

/// Those that loaders add up. New ones go at the end, as loaders of two releases meet during an upgrade.
pub(super) fn counters<'a>(
    totals: &'a mut Totals,
    lobby: &'a mut LobbyCounters,
    holdings: &'a mut Holdings,
) -> [&'a mut u64; 10] {
    let Totals { reports, refused_reports, dropped_reports, .. } = totals;
    let LobbyCounters { refused, throttled, forwarded, relayed_bytes, far_bytes, .. } = lobby;
    let Holdings { object_writes: writes, failed_object_writes: failed, .. } = holdings;
    [reports, refused_reports, dropped_reports, refused, throttled, forwarded, relayed_bytes, far_bytes, writes, failed]
}

/// One frame's figures, as the charts draw them.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Point {
    pub(super) frame: u64,
    /// In seconds.
    t: f64,
    awareness: Option<f64>,
    discard_rate: Option<f64>,
    /// These two are each a median and a 95th percentile.
    delay: [Option<f32>; 2],
    asr: [Option<f32>; 2],
    /// The mean and the 99th percentile.
    staleness: [Option<f32>; 2],
    /// The mean and the most.
    links: [Option<f32>; 2],
    /// All, and those in trouble.
    peers: [usize; 2],
}

impl Point {
    pub(super) fn new(frame: u64, t: f64, summary: &Summary, in_trouble: usize) -> Self {
        let short = |pair: [Option<f64>; 2]| pair.map(|value| value.map(|value| value as f32));
        let staleness = short([summary.staleness_ms.mean, summary.staleness_ms.p99]);
        let [delay, asr] =
            [summary.awareness_delay_ms, summary.asr_ms].map(|quantiles| short([quantiles.p50, quantiles.p95]));
        let links = short([summary.links.mean, summary.links.max]);
        Self {
            frame,
            t,
            awareness: summary.awareness,
            discard_rate: summary.discard_rate,
            delay,
            asr,
            staleness,
            links,
            peers: [summary.peers, in_trouble],
        }
    }
}
