//! What many peers spent, in a form that adds up.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{PeerCost, Spread, tally::ratio};

/// The costs of any number of peers.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Costs {
    pub(crate) peers: usize,
    pub(crate) links: Peaks,
    pub(crate) upload_kbps: Peaks,
    pub(crate) links_opened: u64,
    pub(crate) sent: u64,
    pub(crate) moves: u64,
    pub(crate) supernodes: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Peaks {
    /// Of each peer's usual value.
    sum: f64,
    /// Each peak and how many peers had it, the least first.
    counts: Vec<(f64, usize)>,
}

impl Costs {
    /// Of one peer for each of `costs`.
    pub fn new(costs: &[PeerCost]) -> Self {
        let total = |count: fn(&PeerCost) -> u64| costs.iter().map(count).fold(0, u64::saturating_add);
        let peaks = |usual: fn(&PeerCost) -> f64, peak: fn(&PeerCost) -> f64| {
            let counts = costs.iter().map(|cost| (peak(cost), 1)).collect();
            Peaks { sum: costs.iter().map(usual).sum(), counts }.sorted()
        };
        Self {
            peers: costs.len(),
            links: peaks(|cost| cost.mean_links, |cost| cost.peak_links.into()),
            upload_kbps: peaks(|cost| cost.upload_kbps, |cost| cost.upload_kbps),
            links_opened: total(|cost| cost.links_opened),
            sent: total(|cost| cost.sent),
            moves: total(|cost| cost.moves),
            supernodes: costs.iter().filter(|cost| cost.supernode).count(),
        }
    }

    /// With peak uploads in whole kbit/s, so that its size does not grow with the peers.
    pub fn rounded(mut self) -> Self {
        self.upload_kbps.counts.iter_mut().for_each(|(peak, _)| *peak = peak.round());
        Self { upload_kbps: self.upload_kbps.sorted(), ..self }
    }
}

impl Peaks {
    pub(crate) fn spread(&self, peers: usize) -> Spread {
        let (rank, mut seen) = (peers.saturating_mul(99).div_ceil(100), 0_usize);
        let p99 = self.counts.iter().find(|&&(_, count)| {
            seen = seen.saturating_add(count);
            seen >= rank
        });
        let [p99, max] = [p99, self.counts.last()].map(|found| found.map(|&(peak, _)| peak));
        Spread { mean: ratio(self.sum, peers as f64), p99, max }
    }

    fn sorted(mut self) -> Self {
        self.counts.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        self.counts.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 = kept.1.saturating_add(if is_same { next.1 } else { 0 });
            is_same
        });
        self
    }

    fn merged(&self, other: &Self) -> Self {
        Self { sum: self.sum + other.sum, counts: [&self.counts[..], &other.counts].concat() }.sorted()
    }
}

impl AddAssign<&Self> for Costs {
    fn add_assign(&mut self, other: &Self) {
        *self = Self {
            peers: self.peers.saturating_add(other.peers),
            links: self.links.merged(&other.links),
            upload_kbps: self.upload_kbps.merged(&other.upload_kbps),
            links_opened: self.links_opened.saturating_add(other.links_opened),
            sent: self.sent.saturating_add(other.sent),
            moves: self.moves.saturating_add(other.moves),
            supernodes: self.supernodes.saturating_add(other.supernodes),
        };
    }
}
