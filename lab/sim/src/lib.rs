//! Workloads and the seeded network simulator.
//!
//! A [`Config`] describes a run, and [`Config::run`] gives its [`Outcome`]. A [`Simulation`] is the same run in steps,
//! with every peer in reach.
//!
//! ```no_run
//! use nearmesh_sim::{Config, Fault, Simulation, seconds};
//!
//! let mut config = Config::default();
//! config.workload.peers = 300;
//! config.faults.push((seconds(30.0), Fault::Crash(0.3)));
//!
//! let mut simulation = Simulation::new(config);
//! simulation.run_until(seconds(40.0));
//! assert!(simulation.measure_until(seconds(50.0)).awareness() > 0.999);
//! ```

pub mod benchmark;
mod chatter;
mod config;
mod fault;
mod movement;
mod queue;
mod record;
mod script;
mod simulation;
mod streams;
mod workload;

pub use chatter::Chatter;
pub use config::{Config, Cpu, Network, Uplink};
pub use fault::Fault;
pub use movement::{Columns, MovementError, Recording};
pub use record::{ChatterFigures, ChatterLedger, Figures, Outcome, Recorder, Scoring, TraceSink};
pub use script::{MAX_AVATARS, Plan, Script, Waypoint, seconds};
pub use simulation::{Simulation, Traffic, UplinkUsage};
pub use workload::{Distribution, Pattern, Workload};
