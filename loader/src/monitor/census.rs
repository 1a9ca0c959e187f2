//! The peers at one moment: counted, and listed.

use std::ops::AddAssign;

use nearmesh_figures::{Costs, PeerCost};
use serde::{Deserialize, Serialize};

use super::{
    frame::{PeerFrame, PeerState, RouteCounts},
    window::RecentMiss,
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Census {
    pub(super) peers: usize,
    pub(super) in_trouble: usize,
    pub(super) silent: usize,
    pub(super) scored: usize,
    pub(super) saturated: usize,
    pub(super) missed_pairs: usize,
    pub(super) routes: RouteCounts,
    pub(super) costs: Costs,
}

/// What only the dashboard needs.
#[derive(Default)]
pub(super) struct Roll {
    pub(super) peers: Vec<PeerFrame>,
    pub(super) departed: Vec<PeerFrame>,
    pub(super) misses: Vec<RecentMiss>,
}

impl Census {
    pub(super) fn new(peers: &[PeerFrame], costs: &[PeerCost]) -> Self {
        let count = |state| peers.iter().filter(|peer| peer.state == state).count();
        let reports = || peers.iter().filter_map(PeerFrame::current);
        let mut routes = RouteCounts::default();
        reports().for_each(|report| routes += RouteCounts::of(report));
        Self {
            peers: peers.len(),
            in_trouble: peers.iter().filter(|peer| !peer.troubles.is_empty()).count(),
            silent: count(PeerState::Silent),
            scored: count(PeerState::Aware) + count(PeerState::Missing),
            saturated: reports().filter(|report| report.stats.saturated).count(),
            missed_pairs: peers.iter().map(|peer| peer.misses as usize).sum(),
            routes,
            costs: Costs::new(costs),
        }
    }
}

impl AddAssign<&Self> for Census {
    fn add_assign(&mut self, other: &Self) {
        self.peers += other.peers;
        self.in_trouble += other.in_trouble;
        self.silent += other.silent;
        self.scored += other.scored;
        self.saturated += other.saturated;
        self.missed_pairs += other.missed_pairs;
        self.routes += other.routes;
        self.costs += &other.costs;
    }
}
