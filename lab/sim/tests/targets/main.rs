//! The figures that `cover-plus` promises, in the simulator.
//!
//! By default each test takes a quick sample of its cases. `NEARMESH_FULL=1` runs them all, as docs/benchmarks.md does,
//! and `--nocapture` prints the worst figures. `NEARMESH_NO_HINTS=1` turns arrival hints off, except in the benchmark's rows.

mod arrivals;
mod chatter;
mod crowd;
mod geometry;
mod mixed_faults;
mod recovery;
mod roaming;
mod scale;
mod shedding;
mod upload;
mod workloads;

use std::time::Duration;

use nearmesh_overlay::Budgets;
use nearmesh_sim::{Config, Figures};

const MOST_GHOST: f64 = 0.002;

fn is_full() -> bool {
    std::env::var_os("NEARMESH_FULL").is_some()
}

fn base_config() -> Config {
    Config { arrival_hints: std::env::var_os("NEARMESH_NO_HINTS").is_none(), ..Config::default() }
}

fn seeds() -> impl Iterator<Item = u64> + Clone {
    1..=if is_full() { 3 } else { 1 }
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The saturation study's world.
fn first_world() -> Config {
    let mut config = base_config();
    (config.world.size, config.workload.peers, config.workload.period) = (100.0, 100, ms(150));
    config
}

/// The comparative study's world.
fn second_world() -> Config {
    let mut config = base_config();
    (config.world.size, config.workload.peers, config.workload.period) = (200.0, 220, ms(2100));
    config
}

fn unlimited(mut config: Config) -> Config {
    config.peer.budgets = Budgets::UNLIMITED;
    config
}

/// The worst awareness and ghost of many cases. All are run before a test fails, so that it names every miss.
struct Worst {
    grace: f64,
    target: f64,
    awareness: f64,
    ghost: f64,
    misses: Vec<String>,
}

impl Worst {
    fn new(grace: f64, target: f64) -> Self {
        Self { grace, target, awareness: f64::INFINITY, ghost: 0.0, misses: Vec::new() }
    }

    fn add(&mut self, figures: &Figures, case: &str) {
        let (awareness, ghost) = (figures.awareness_at(self.grace), figures.ghost_at(self.grace));
        (self.awareness, self.ghost) = (self.awareness.min(awareness), self.ghost.max(ghost));
        if !(awareness >= self.target && ghost <= MOST_GHOST) {
            self.misses.push(format!("awareness {awareness:.6}, ghost {ghost:.6}: {case}"));
        }
    }

    fn check(&self, what: &str) {
        println!("{what}, grace {} s: awareness {:.6}, ghost {:.6}", self.grace, self.awareness, self.ghost);
        assert!(self.awareness <= 1.0, "no case was run");
        assert!(self.misses.is_empty(), "{what}, under {}:\n{}", self.target, self.misses.join("\n"));
    }
}
