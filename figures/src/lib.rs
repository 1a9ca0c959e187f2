//! Awareness, staleness and cost figures for the monitor, the simulator and the swarm.
//!
//! Feed [`Event`]s to a [`Scorer`], [cut](Scorer::cut) a [`Tally`] at the end of each interval, add the tallies up and
//! make a [`Summary`] of them. `docs/figures.md` has the definitions.

mod costs;
mod event;
mod grid;
mod ledger;
mod path;
mod samples;
mod scorer;
mod summary;
mod tally;
mod trace;

pub use costs::Costs;
pub use event::{AvatarId, Event, EventKind};
pub use samples::{Quantiles, Samples};
pub use scorer::{Rules, Scorer};
pub use summary::{ChatterSummary, Iteration, ObjectSummary, PeerCost, Spread, Summary};
pub use tally::{Miss, Score, Tally};
pub use trace::TraceWriter;

/// Seeded at random, as the monitor's keys come from the network. No result depends on the order of a map.
type FastMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;
