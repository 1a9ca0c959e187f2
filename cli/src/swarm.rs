//! `nearmesh swarm`.

use std::ops::ControlFlow;

use anyhow::bail;
use nearmesh_overlay::{JoinError, Settings, World};
use nearmesh_swarm::{Driver, Report, Stage, Swarm};
use tracing::warn;

use crate::{
    WrongCall,
    flags::{OutputFlags, PeerFlags, WorkloadFlags},
    progress::Progress,
    results::{Results, TransportKind},
    stop,
};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Args {
    /// The loader, as `nearmesh serve` prints it
    #[arg(long, value_name = "URL")]
    server: String,
    /// The world to join
    #[arg(long, value_name = "NAME", default_value = "main")]
    world: String,
    /// A JWT for every peer, if the world asks for one
    #[arg(long, value_name = "JWT", env = "NEARMESH_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// How the swarm's peers reach each other. With everyone else they use WebRTC
    #[arg(long, value_enum, default_value_t = TransportKind::Webrtc)]
    transport: TransportKind,
    /// What carries their WebRTC links
    #[arg(long, value_enum, default_value_t = DriverKind::Lean)]
    driver: DriverKind,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    peer: PeerFlags,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DriverKind {
    /// One socket for each peer. In a world with STUN or TURN servers it gives way to the other
    Lean,
    /// The nearmesh crate's, as an application has it
    Crate,
}

#[tokio::main]
pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let Args { server, world, token, transport, driver, workload, peer, output } = args;
    output.check(workload.movement.as_deref())?;
    let recording = workload.recording()?;
    let swarm = Swarm {
        server,
        peer: Settings { world, token, ..peer.settings() },
        update_cost: peer.update_cost,
        hybrid: transport == TransportKind::Hybrid,
        driver: match driver {
            DriverKind::Lean => Driver::Lean,
            DriverKind::Crate => Driver::Crate,
        },
        chatter: workload.chatter,
        scoring: output.scoring(),
    };
    let mut stop = tokio::spawn(stop::requested()?);
    let world = tokio::select! {
        world = find_world(&swarm) => world?,
        _ = &mut stop => bail!("interrupted before the loader answered"),
    };
    let (plan, grace) = (workload.plan(recording.as_ref(), &world)?, swarm.scoring.graces[0]);

    let progress = Progress::new();
    let watch = move |stage| {
        match stage {
            Stage::Joining { joined, peers } => progress.show_count(joined, peers, "peers have joined"),
            Stage::Settling => progress.show_message("the peers settle"),
            Stage::Moving { now, end, newest } => progress.show(now, end, newest.as_ref()),
        }
        if stop.is_finished() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let Report { outcome, machine, complete, failure } = swarm.run(world, plan, output.open_trace()?, watch).await;

    if machine.saturated {
        warn!(
            "this machine is saturated, so the figures show its limit and not the protocol's; \
             try fewer --peers, a longer --period or --transport hybrid"
        );
    }
    if failure.is_none() || !outcome.costs.is_empty() {
        output.write(Results { outcome, transport, grace, interrupted: !complete, machine: Some(machine) })?;
    }
    failure.map_or(Ok(()), |failure| Err(failure.into()))
}

async fn find_world(swarm: &Swarm) -> anyhow::Result<World> {
    let Swarm { server, peer, .. } = swarm;
    match swarm.world().await {
        Ok(world) => Ok(world),
        Err(error @ JoinError::BadAddress(_)) => bail!(WrongCall(format!("--server {error}"))),
        Err(JoinError::LoaderUnreachable) => bail!("no loader answers at {server}; start one with `nearmesh serve`"),
        Err(error) => bail!("cannot join the world {:?} at {server}: {error}", peer.world),
    }
}
