//! What is wrong with a peer, as an operator would look for it.

use serde::{Deserialize, Serialize};

use super::{frame::PeerState, member::MonitoredPeer};

/// Lag that a player feels, whether or not it has lasted long enough to saturate the peer.
const LAG_MS: f64 = 100.0;
/// Well above a round trip around the globe.
const SLOW_ASR_MS: f64 = 500.0;

/// The mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Trouble {
    /// No WebRTC link opens for it.
    Unlinked,
    /// Its uplink carries less than its budget.
    Throttled,
    /// Its updates take long to be acknowledged.
    Slow,
    /// Its event loop lags.
    Lagging,
    /// Its reports have stopped or come too late.
    Silent,
    /// Its connection to the loader ended with no goodbye.
    Disconnected,
    /// Its reports cost too much to score.
    SetAside,
    /// It does not list someone who is due.
    Missing,
}

/// The worst first. Those of a peer that no longer reports include what its last report showed.
pub(super) fn troubles(state: PeerState, member: &MonitoredPeer, set_aside: bool) -> Vec<Trouble> {
    let of_state = match state {
        PeerState::Missing => Some(Trouble::Missing),
        PeerState::Silent if set_aside => Some(Trouble::SetAside),
        PeerState::Silent | PeerState::Lost if member.dropped.is_some() => Some(Trouble::Disconnected),
        PeerState::Silent => Some(Trouble::Silent),
        _ => None,
    };
    let reported = member.report.iter().flat_map(|report| {
        let stats = &report.stats;
        let has_tried = !report.links.is_empty() || report.routes.blocked > 0;
        [
            (stats.saturated || stats.lag_ms >= LAG_MS).then_some(Trouble::Lagging),
            (stats.asr_ms >= SLOW_ASR_MS && member.times_round_trips()).then_some(Trouble::Slow),
            stats.uplink_kbps.map(|_| Trouble::Throttled),
            (has_tried && report.links.iter().all(|link| link.via_loader)).then_some(Trouble::Unlinked),
        ]
    });
    of_state.into_iter().chain(reported.flatten()).collect()
}
