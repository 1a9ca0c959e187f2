//! Holds the simulator against real WebRTC links, and measures the CPU costs that its model uses.
//!
//! ```sh
//! cargo build --release --example fidelity
//! scripts/isolated target/release/examples/fidelity          # all four methods, or name some
//! scripts/isolated target/release/examples/fidelity costs
//! ```

use std::{
    net::Ipv4Addr,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use glam::{DMat3, DVec3};
use nearmesh_loader::Loader;
use nearmesh_overlay::{Budgets, Method, Settings, World};
use nearmesh_sim::{Config, Cpu, Network, Pattern, Workload};
use nearmesh_swarm::{Driver, Report, Swarm};
use tokio::time::sleep;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const AWARENESS_TOLERANCE: f64 = 0.005;
const MESSAGES_TOLERANCE: f64 = 0.15;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments == ["costs"] {
        return measure_costs().await;
    }
    let named = arguments.iter().map(|name| name.parse().map_err(|error| anyhow!("{name}: {error}")));
    let methods = if arguments.is_empty() { Method::ALL.to_vec() } else { named.collect::<Result<_, _>>()? };
    compare(&methods).await
}

fn world(size: f64, method: Method) -> World {
    let mut world = Config::default().world;
    // The published methods cannot be served with the monitor off.
    (world.size, world.method, world.monitor) = (size, method, method != Method::CoverPlus);
    world
}

async fn serve(world: &World) -> anyhow::Result<Loader> {
    Ok(Loader::start((Ipv4Addr::LOCALHOST, 0).into(), world.clone().into()).await?)
}

async fn run_real(world: &World, workload: Workload, budgets: Budgets) -> anyhow::Result<Report> {
    let loader = serve(world).await?;
    let peer = Settings { budgets, ..Settings::default() };
    // The simulator stands for an application's peers.
    let swarm = Swarm { server: loader.url(), peer, driver: Driver::Crate, ..Swarm::default() };
    let mut report = swarm.run(world.clone(), workload.plan(world), None, |_| ControlFlow::Continue(())).await;
    loader.shutdown().await;
    report.failure.take().map_or(Ok(report), |failure| Err(failure.into()))
}

/// The delay and the set-up time of a link between two peers that have the machine to themselves.
async fn measure_loopback() -> anyhow::Result<Network> {
    let world = world(5.0, Method::CoverPlus);
    let loader = serve(&world).await?;
    let mut setups = Vec::new();
    let host = nearmesh::join(&loader.url(), nearmesh::Options::new()).await?;
    for _ in 0..5 {
        let guest = nearmesh::join(&loader.url(), nearmesh::Options::new()).await?;
        let began = Instant::now();
        while guest.stats().links_opened == 0 {
            ensure!(began.elapsed().as_secs() < 10, "no link opens; run this under scripts/isolated");
            sleep(Duration::from_millis(1)).await;
        }
        setups.push(began.elapsed());
        guest.leave().await;
        sleep(Duration::from_secs(1)).await;
    }
    host.leave().await;
    setups.sort();

    let pair = Workload { peers: 2, period: Duration::from_millis(100), iterations: 30, ..Workload::default() };
    let asr = run_real(&world, pair, Budgets::default()).await?.outcome.summary.asr_ms.p50.context("no ASR")?;
    // The model adds the cost of sending and receiving by itself.
    let latency = Duration::from_secs_f64(asr / 2000.0).saturating_sub(2 * Cpu::default().packet);
    Ok(Network { latency, jitter: Duration::ZERO, link_setup: setups[setups.len() / 2], ..Network::default() })
}

async fn compare(methods: &[Method]) -> anyhow::Result<()> {
    let network = measure_loopback().await?;
    println!("Loopback: latency {:.2?}, link set-up {:.0?}\n", network.latency, network.link_setup);
    println!("| Method | Awareness, real | Simulated | Messages a move, real | Simulated | Cores | Agree |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | --- |");
    let (workload, mut all_agree) = (Workload { iterations: 40, ..Workload::default() }, true);
    for &method in methods {
        let world = world(World::default().size, method);
        let Report { outcome, machine, .. } = run_real(&world, workload, Budgets::default()).await?;
        let cpu = Cpu { peers: workload.peers.div_ceil(machine.cores), ..Cpu::default() };
        let summaries = [outcome.summary, Config { world, workload, network, cpu, ..Config::default() }.run().summary];
        let [real, simulated] = summaries.each_ref().map(|summary| summary.awareness.unwrap_or(f64::NAN));
        let [sent, modelled] = summaries.map(|summary| summary.messages_per_move.unwrap_or(f64::NAN));
        let agree =
            (real - simulated).abs() <= AWARENESS_TOLERANCE && (modelled / sent - 1.0).abs() <= MESSAGES_TOLERANCE;
        let verdict = if agree { "yes" } else { "no" };
        let note = if machine.saturated { ", saturated" } else { "" };
        print!("| `{method}` | {real:.4} | {simulated:.4} | {sent:.1} | {modelled:.1} ");
        println!("| {:.2}{note} | {verdict} |", machine.cores_used);
        all_agree &= agree;
    }
    ensure!(all_agree, "the simulator and the swarm disagree");
    Ok(())
}

/// Three swarms, which mostly send packets, open links and hold links, give three equations for the three costs.
async fn measure_costs() -> anyhow::Result<()> {
    let workload = |peers, millis, step, iterations| Workload {
        peers,
        period: Duration::from_millis(millis),
        step: Some(step),
        iterations,
        pattern: Pattern::Ccp,
        ..Workload::default()
    };
    let runs =
        [(5.0, workload(20, 100, 0.1, 150)), (200.0, workload(60, 1000, 9.0, 15)), (5.0, workload(40, 15_000, 0.1, 1))];
    println!(
        "| Packets a second | Link ends opened a second | Link ends held | Cores |\n| ---: | ---: | ---: | ---: |"
    );
    let (mut work, mut cores) = ([DVec3::ZERO; 3], DVec3::ZERO);
    for (run, (size, workload)) in runs.into_iter().enumerate() {
        let report = run_real(&world(size, Method::CoverPlus), workload, Budgets::UNLIMITED).await?;
        let seconds = (workload.period * workload.iterations).as_secs_f64();
        for cost in &report.outcome.costs {
            work[run] += DVec3::new(cost.sent as f64 / seconds, cost.links_opened as f64 / seconds, cost.mean_links);
        }
        cores[run] = report.machine.cores_used;
        println!("| {:.0} | {:.1} | {:.0} | {:.3} |", work[run].x, work[run].y, work[run].z, cores[run]);
    }
    let micros = DMat3::from_cols(work[0], work[1], work[2]).transpose().inverse() * cores * 1e6;
    let (packet, link, second) = (micros.x / 2.0, micros.y, micros.z);
    println!(
        "\nAt each end: {packet:.0} us a packet, {link:.0} us to open and close a link, {second:.0} us a second to hold it"
    );
    Ok(())
}
