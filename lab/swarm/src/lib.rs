//! Many real nearmesh peers in one process: a measured [`Swarm`], and [`bots`] that populate a world.

mod bots;
mod chatting;
mod lean;
mod machine;
mod member;
mod runner;

use std::{ops::ControlFlow, time::Duration};

use nearmesh::{
    JoinError, MoveError, World,
    internal::{self, stack::LinkStack},
};
use nearmesh_figures::Iteration;
use nearmesh_overlay::{Settings, Time};
use nearmesh_sim::{Chatter, Outcome, Plan, Scoring, TraceSink};

pub use self::{bots::bots, machine::Machine};
use crate::{lean::LeanStack, runner::Runner};

/// A run on real peers, in real time.
#[derive(Debug, Clone, Default)]
pub struct Swarm {
    /// The loader's URL.
    pub server: String,
    /// Every peer's world, token, shedding and budgets. Positions and AOIs come from the scripts.
    pub peer: Settings,
    /// The CPU that the application burns on each position that it is handed.
    pub update_cost: Duration,
    /// Whether its peers link to each other through memory, and use WebRTC only with everyone else.
    pub hybrid: bool,
    /// What carries its WebRTC links.
    pub driver: Driver,
    /// What its avatars broadcast, always unreliably.
    pub chatter: Option<Chatter>,
    /// How the figures are scored.
    pub scoring: Scoring,
}

/// A WebRTC stack. Peers on either link to each other, and to browsers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Driver {
    /// One socket and one task for each peer. It leaves a link that needs STUN, TURN or IPv6 to the other, and says so.
    #[default]
    Lean,
    /// That of the `nearmesh` crate, as an application has it.
    Crate,
}

impl Driver {
    fn stack(self) -> Option<Box<dyn LinkStack>> {
        (self == Self::Lean).then(|| Box::new(LeanStack::default()) as _)
    }
}

/// How far a run has come.
#[derive(Debug, Clone, Copy)]
pub enum Stage {
    /// The peers of a generated workload are coming in.
    Joining {
        /// How many are in.
        joined: usize,
        /// How many there will be.
        peers: usize,
    },
    /// All are in, and are opening their links.
    Settling,
    /// They follow their scripts.
    Moving {
        /// The time since they began.
        now: Time,
        /// When they will stop, or [`Time::NEVER`].
        end: Time,
        /// The newest iteration.
        newest: Option<Iteration>,
    },
}

/// Why a run ended early.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// One of the peers did not get in.
    #[error("avatar {0} could not join: {1}")]
    Join(String, JoinError),
    /// A script does not fit the world.
    #[error("avatar {0} could not move: {1}")]
    Move(String, MoveError),
}

/// The results of a run.
#[derive(Debug)]
pub struct Report {
    /// Its figures, up to where it ended.
    pub outcome: Outcome,
    /// How hard the machine worked while they counted.
    pub machine: Machine,
    /// Whether it reached the end of its plan.
    pub complete: bool,
    /// What went wrong, if that is why it did not.
    pub failure: Option<Failure>,
}

impl Swarm {
    /// Asks the loader for the world, with a peer that joins and leaves again.
    pub async fn world(&self) -> Result<World, JoinError> {
        let scout = nearmesh::join(&self.server, internal::options(self.peer.clone())).await?;
        let world = scout.world();
        scout.leave().await;
        Ok(world)
    }

    /// Follows `plan` in `world`, on threads of its own, and leaves. A generated workload begins once
    /// its peers have joined and settled. `watch` is called ten times a second, and may end the run.
    pub async fn run(
        self,
        world: World,
        plan: Plan,
        trace: Option<TraceSink>,
        watch: impl FnMut(Stage) -> ControlFlow<()> + Send + 'static,
    ) -> Report {
        let has_link_sockets = self.driver == Driver::Crate && !self.hybrid;
        let sockets_each = if has_link_sockets { self.peer.budgets.max_links } else { 0 };
        machine::make_room_for_sockets(plan.scripts.len(), sockets_each);
        // On a thread of its own, so that saturated peers delay neither the moves nor the measuring.
        let run_plan = move || Runner::new(self, world, plan, trace).run(watch);
        tokio::task::spawn_blocking(run_plan).await.expect("the runner does not panic")
    }
}
