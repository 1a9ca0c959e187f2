//! One sorted page of the table of peers.

use nearmesh_overlay::{PeerId, PeerKind, Position, Stats, report::Routes};
use serde::{Deserialize, Serialize};

use super::LiveQuery;
use crate::monitor::frame::{Frame, PeerFrame, PeerState};

const PAGE: usize = 25;

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Column {
    #[default]
    Id,
    Kind,
    State,
    Role,
    Nearby,
    Relayed,
    Links,
    Lag,
    Saturated,
    Asr,
    Discards,
    Upload,
}

impl Column {
    /// `None` sorts last in either direction.
    fn key(self, peer: &PeerFrame) -> Option<f64> {
        let stats = || peer.current().map(|report| &report.stats);
        let routes = || peer.current().map(|report| report.routes);
        Some(match self {
            Self::Id => peer.id.to_u64() as f64,
            Self::Kind => (peer.report.as_ref()?.kind as u8).into(),
            Self::State => f64::from(peer.state as u8) + f64::from(peer.misses),
            Self::Role => (2 * u8::from(stats()?.supernode) + u8::from(!stats()?.covered)).into(),
            Self::Nearby => routes()?.total().into(),
            Self::Relayed => (routes()?.total() - u32::from(routes()?.direct)).into(),
            Self::Links => stats()?.links.into(),
            Self::Lag => stats()?.lag_ms,
            Self::Saturated => stats()?.saturated.into(),
            Self::Asr => stats()?.asr_ms,
            Self::Discards => peer.current().and(peer.discard_rate)?,
            Self::Upload => stats()?.upload_kbps,
        })
    }
}

#[derive(Serialize)]
pub(super) struct Row<'a> {
    id: PeerId,
    state: PeerState,
    misses: u32,
    kind: Option<PeerKind>,
    /// `None` while it is silent.
    health: Option<Health<'a>>,
}

#[derive(Serialize)]
struct Health<'a> {
    position: Position,
    aoi: f64,
    routes: Routes,
    discard_rate: Option<f64>,
    stats: &'a Stats,
}

impl<'a> Row<'a> {
    pub(super) fn new(peer: &'a PeerFrame) -> Self {
        let health = peer.current().map(|report| Health {
            position: report.position,
            aoi: report.aoi,
            routes: report.routes,
            discard_rate: peer.discard_rate,
            stats: &report.stats,
        });
        let kind = peer.report.as_ref().map(|report| report.kind);
        Self { id: peer.id, state: peer.state, misses: peer.misses, kind, health }
    }
}

#[derive(Serialize)]
pub(super) struct Table<'a> {
    rows: Vec<Row<'a>>,
    page: usize,
    page_size: usize,
    /// How many peers there are on all pages.
    found: usize,
}

impl<'a> Table<'a> {
    pub(super) fn new(frame: &'a Frame, query: &LiveQuery) -> Self {
        let find = query.find.trim().to_lowercase();
        let found = frame.peers.iter().filter(|peer| find.is_empty() || peer.id.to_string().contains(&find));
        let sign = if query.descending { -1.0 } else { 1.0 };
        let key = |peer| query.sort.key(peer).map_or(f64::INFINITY, |key| sign * key);
        let mut peers: Vec<_> = found.map(|peer| (key(peer), peer)).collect();
        peers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let page = query.page.min(peers.len().saturating_sub(1) / PAGE);
        let rows = peers.iter().skip(page * PAGE).take(PAGE).map(|(_, peer)| Row::new(peer)).collect();
        Self { rows, page, page_size: PAGE, found: peers.len() }
    }
}
