//! The WORKLOAD flags.

use std::{fs::File, path::PathBuf, time::Duration};

use nearmesh_overlay::{World, limits::MAX_EXTENT};
use nearmesh_sim::{Chatter, Columns, Distribution, MAX_AVATARS, Pattern, Plan, Recording, Workload};
use tracing::warn;

use super::values::{chatter, period, within};
use crate::WrongCall;

#[derive(clap::Args)]
#[command(next_help_heading = "Workload")]
pub(crate) struct WorkloadFlags {
    /// How many avatars
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = within(1..=MAX_AVATARS))]
    peers: usize,
    /// Where they start: uniform, skewed or clustered
    #[arg(long, value_name = "NAME", default_value_t)]
    distribution: Distribution,
    /// How they move: ccp (in circles), hpa (all to one hot point) or hpn (some to three hot points)
    #[arg(long, value_name = "NAME", default_value_t)]
    pattern: Pattern,
    /// Time between an avatar's moves
    #[arg(long, value_name = "D", default_value = "500ms", value_parser = period)]
    period: Duration,
    /// Length of a move [default: size/141]
    #[arg(long, value_name = "M", value_parser = within(0.0..=MAX_EXTENT))]
    step: Option<f64>,
    /// Moves per avatar; 0 runs until Ctrl-C
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = within(0..=u32::MAX))]
    iterations: u32,
    /// Decides all that is drawn at random
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = within(0..=u64::MAX))]
    seed: u64,
    /// Each avatar broadcasts this many unreliable messages a second, of this size, such as 5@200
    #[arg(long, value_name = "HZ@BYTES", value_parser = chatter)]
    pub(crate) chatter: Option<Chatter>,
    /// Replay a table with the columns t, id, x, y and perhaps z and aoi. An avatar joins at its first row, moves at
    /// each later one and quits after its last
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["peers", "distribution", "pattern", "period", "step", "iterations"])]
    pub(crate) movement: Option<PathBuf>,
    /// The columns of a file with no header, such as t,id,x,y; _ skips one
    #[arg(long, value_name = "NAMES", requires = "movement")]
    columns: Option<Columns>,
    /// Seconds in one unit of the file's t, such as 0.04 for 25 frames a second [default: 1]
    #[arg(long, value_name = "F", requires = "movement", value_parser = within(1e-9..=1e9))]
    time_scale: Option<f64>,
}

impl WorkloadFlags {
    pub(crate) fn workload(&self) -> Workload {
        let &Self { peers, distribution, pattern, period, step, iterations, seed, .. } = self;
        Workload { peers, distribution, pattern, period, step, iterations, seed }
    }

    /// Reads the movement file, if there is one.
    pub(crate) fn recording(&self) -> Result<Option<Recording>, WrongCall> {
        let Some(path) = &self.movement else { return Ok(None) };
        let file = File::open(path).map_err(|error| self.blame_file(error))?;
        let recording =
            Recording::read(file, self.columns.as_ref(), self.time_scale).map_err(|error| self.blame_file(error))?;
        if let Some([one, other]) = recording.lookalikes() {
            warn!("{}: {one:?} and {other:?} count as two avatars", path.display());
        }
        Ok(Some(recording))
    }

    /// The scripts of the recording, or else of the workload.
    pub(crate) fn plan(&self, recording: Option<&Recording>, world: &World) -> Result<Plan, WrongCall> {
        match recording {
            Some(recording) => recording.plan(world).map_err(|error| self.blame_file(error)),
            None => Ok(self.workload().plan(world)),
        }
    }

    fn blame_file(&self, error: impl std::fmt::Display) -> WrongCall {
        WrongCall(format!("{}: {error}", self.movement.clone().unwrap_or_default().display()))
    }
}
