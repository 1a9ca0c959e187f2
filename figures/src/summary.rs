//! The figures of a run or a window, as `--json` and `/api/worlds/NAME` give them.

use nearmesh_overlay::{Method, Stats};
use serde::{Deserialize, Serialize};

use crate::{Costs, Quantiles, Score, Tally, tally::ratio};

/// What one peer spent while it was measured.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PeerCost {
    /// The links that it held, averaged over time.
    pub mean_links: f64,
    /// The most that it held at any instant.
    pub peak_links: u32,
    /// Its upload in its busiest two seconds.
    pub upload_kbps: f64,
    /// Links that opened at its end.
    pub links_opened: u64,
    /// Overlay messages that it sent.
    pub sent: u64,
    /// Moves that it made.
    pub moves: u64,
    /// Whether it is a supernode at the end.
    pub supernode: bool,
}

impl PeerCost {
    /// The cost between two readings of a peer's counters. Reset its peaks at the first.
    pub fn between(first: &Stats, last: &Stats, mean_links: f64) -> Self {
        Self {
            mean_links,
            peak_links: last.peak_links,
            upload_kbps: last.peak_upload_kbps,
            links_opened: last.links_opened.saturating_sub(first.links_opened),
            sent: last.sent.saturating_sub(first.sent),
            moves: last.moves.saturating_sub(first.moves),
            supernode: last.supernode,
        }
    }
}

/// How a cost is spread over the peers. Every field is `None` if there are none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// The mean.
    pub mean: Option<f64>,
    /// The 99th percentile, by nearest rank.
    pub p99: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
}

/// How well avatars knew the objects near them. The figures are defined as for avatars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ObjectSummary {
    /// See [`Summary::awareness`].
    pub awareness: Option<f64>,
    /// See [`Summary::ghost`].
    pub ghost: Option<f64>,
    /// See [`Summary::staleness_ms`]. It is 0 for an object that lies still.
    pub staleness_ms: Quantiles,
}

impl From<&Tally> for ObjectSummary {
    fn from(tally: &Tally) -> Self {
        let score = tally.scores.first();
        let (awareness, ghost) = (score.and_then(Score::awareness), score.and_then(Score::ghost));
        Self { awareness, ghost, staleness_ms: tally.staleness.quantiles() }
    }
}

/// The means of one period of a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Iteration {
    /// See [`Summary::awareness`].
    pub awareness: Option<f64>,
    /// See [`Summary::asr_ms`].
    pub asr_ms: Option<f64>,
    /// See [`Summary::awareness_delay_ms`].
    pub awareness_delay_ms: Option<f64>,
    /// See [`Summary::discard_rate`].
    pub discard_rate: Option<f64>,
}

impl From<&Tally> for Iteration {
    fn from(tally: &Tally) -> Self {
        let score = tally.scores.first();
        Self {
            awareness: score.and_then(Score::awareness),
            asr_ms: tally.asr.mean_ms(),
            awareness_delay_ms: score.and_then(|score| score.delay.mean_ms()),
            discard_rate: tally.discard_rate(),
        }
    }
}

/// What became of the messages that avatars broadcast.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ChatterSummary {
    /// The share that arrived, of one copy for each avatar that the sender listed.
    pub delivered: Option<f64>,
    /// From the broadcast until a receiver's application has it.
    pub delay_ms: Quantiles,
}

/// The figures of a run or a window, at the first of the graces. A figure is `None` where nothing was measured.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// How many peers took part.
    pub peers: usize,
    /// How they found their neighbours.
    pub method: Method,
    /// The share of due time in which the other avatar was listed.
    pub awareness: Option<f64>,
    /// The share of listed time in which the other avatar should have been dropped.
    pub ghost: Option<f64>,
    /// Updates shed over messages received.
    pub discard_rate: Option<f64>,
    /// The round trip from an update to its acknowledgement.
    pub asr_ms: Quantiles,
    /// From walking into the AOI to being listed.
    pub awareness_delay_ms: Quantiles,
    /// The same after a join or a jump.
    pub arrival_delay_ms: Quantiles,
    /// How long ago an avatar left the position at which it is shown.
    pub staleness_ms: Quantiles,
    /// Links held: the mean over peers and time, and the percentile and maximum of each peer's peak.
    pub links: Spread,
    /// Each peer's busiest two seconds.
    pub upload_kbps: Spread,
    /// Links that opened, each counted once.
    pub links_opened: u64,
    /// Overlay messages sent over moves made.
    pub messages_per_move: Option<f64>,
    /// Only in a run with objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objects: Option<ObjectSummary>,
    /// Peers that serve a region at the end.
    pub supernodes: usize,
    /// Only in a run with chatter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chatter: Option<ChatterSummary>,
    /// One row for each period of a run. A live window has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iterations: Option<Vec<Iteration>>,
}

impl Summary {
    /// The summary of `tally`, with one of `costs` for each peer, and no `iterations` yet.
    pub fn new(method: Method, tally: &Tally, costs: &[PeerCost]) -> Self {
        Self::with_costs(method, tally, &Costs::new(costs))
    }

    /// The same, for costs that are added up already.
    pub fn with_costs(method: Method, tally: &Tally, costs: &Costs) -> Self {
        let score = tally.scores.first();
        Self {
            peers: costs.peers,
            method,
            awareness: score.and_then(Score::awareness),
            ghost: score.and_then(Score::ghost),
            discard_rate: tally.discard_rate(),
            asr_ms: tally.asr.quantiles(),
            awareness_delay_ms: score.map(|score| score.delay.quantiles()).unwrap_or_default(),
            arrival_delay_ms: score.map(|score| score.arrival_delay.quantiles()).unwrap_or_default(),
            staleness_ms: tally.staleness.quantiles(),
            links: costs.links.spread(costs.peers),
            upload_kbps: costs.upload_kbps.spread(costs.peers),
            // Both ends count a link.
            links_opened: costs.links_opened.div_ceil(2),
            messages_per_move: ratio(costs.sent as f64, costs.moves as f64),
            objects: None,
            supernodes: costs.supernodes,
            chatter: None,
            iterations: None,
        }
    }
}
