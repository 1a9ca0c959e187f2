//! `nearmesh sim`.

use std::time::Duration;

use anyhow::bail;
use nearmesh_overlay::{Method, Time};
use nearmesh_sim::{Config, Cpu, Simulation};
use tracing::{info, warn};

use crate::{
    WrongCall,
    flags::{FaultFlags, NetworkFlags, OutputFlags, PeerFlags, WorkloadFlags, WorldFlags, values::within},
    progress::Progress,
    results::{Results, TransportKind},
    stop,
};

/// The virtual time between two looks at Ctrl-C and the progress bar.
const STRIDE: Duration = Duration::from_millis(100);

const MAX_OBJECTS: usize = 1_000_000;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Args {
    #[command(flatten)]
    world: WorldFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
    /// Stored objects, spread evenly. Whoever owns one of every tenth moves it along with each move of its own
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Workload")]
    #[arg(value_parser = within(0..=MAX_OBJECTS))]
    objects: usize,
    #[command(flatten)]
    peer: PeerFlags,
    #[command(flatten)]
    network: NetworkFlags,
    #[command(flatten)]
    faults: FaultFlags,
    #[command(flatten)]
    output: OutputFlags,
}

#[tokio::main(worker_threads = 1)]
pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    args.output.check(args.workload.movement.as_deref())?;
    let config = configure(&args)?;
    let (grace, schedule) = (config.scoring.graces[0], config.schedule());
    let stop = tokio::spawn(stop::requested()?);
    let mut simulation = Simulation::with_trace(config, args.output.open_trace()?);
    let end = simulation.end();
    for (at, fault) in schedule {
        if at >= end {
            warn!("the run ends at {} s, before {fault:?} at {} s", end.as_secs_f64(), at.as_secs_f64());
        } else if args.faults.mixed_faults.is_some() {
            info!("{fault:?} at {} s", at.as_secs_f64());
        }
    }

    let progress = Progress::new();
    while simulation.now() < end && !stop.is_finished() && !simulation.trace_failed() {
        simulation.run_until(end.min(simulation.now() + STRIDE));
        progress.show(simulation.now(), end, simulation.iterations().last());
    }
    drop(progress);

    let (interrupted, failed_joins) = (simulation.now() < end, simulation.traffic().failed_joins);
    if failed_joins > 0 {
        warn!("{failed_joins} attempts to join failed; an avatar counts as missed until it gets in");
    }
    let outcome = simulation.finish();
    args.output.write(Results { outcome, transport: TransportKind::Simulated, grace, interrupted, machine: None })
}

fn configure(args: &Args) -> anyhow::Result<Config> {
    let mut world = args.world.world()?;
    world.monitor = false;
    let recording = args.workload.recording()?;
    if let Some(recording) = &recording {
        if args.world.size.is_none() {
            recording.fit(&mut world);
        }
        if args.world.max_aoi.is_none() {
            world.max_aoi = world.max_aoi.max(recording.largest_aoi());
        }
    }
    world.check().map_err(|error| WrongCall(format!("the world's {error}")))?;
    if args.objects > 0 && world.method != Method::CoverPlus {
        bail!(WrongCall(format!("--objects needs cover-plus, as {} has no objects", world.method)));
    }
    let (plan, scoring) = (args.workload.plan(recording.as_ref(), &world)?, args.output.scoring());
    if plan.end != Time::NEVER && scoring.after.is_some_and(|after| after >= plan.end) {
        bail!(WrongCall(format!("--after leaves nothing to measure: the run ends at {} s", plan.end.as_secs_f64())));
    }
    Ok(Config {
        world,
        arrival_hints: !args.network.no_arrival_hints,
        workload: args.workload.workload(),
        plan: Some(plan),
        chatter: args.workload.chatter,
        peer: args.peer.settings(),
        objects: args.objects,
        object_rules: Default::default(),
        network: args.network.network(),
        uplinks: args.network.uplinks()?,
        cpu: Cpu { peers: args.network.peers_per_cpu, update: args.peer.update_cost, ..Cpu::default() },
        faults: args.faults.faults(),
        mixed_faults: args.faults.mixed_faults.clone(),
        scoring,
    })
}
