//! The same movement through nearmesh and through a `matchbox_socket` full mesh, at growing populations.
//!
//! Each population runs in a fresh process, with its rendezvous server in another. Linux only.

mod mesh;
mod player;

use std::{
    fs,
    io::{BufRead, BufReader},
    net::Ipv4Addr,
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::{Parser, ValueEnum};
use matchbox_signaling::SignalingServer;
use serde_json::Value;

// As in the nearmesh binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LEAST_AWARENESS: f64 = 0.999;
const MOST_GHOST: f64 = 0.002;
const MOST_ASR_P95_MS: f64 = 100.0;

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
enum System {
    Matchbox,
    Nearmesh,
}

/// Prints a Markdown table. A system goes on to the next population as long as it holds awareness 0.999 and an ASR
/// under 100 ms at p95.
#[derive(Parser)]
struct Args {
    /// The populations
    #[arg(long, value_delimiter = ',', default_value = "30,40,50,60,70,100,200,300,400,500,600,700,800,1000")]
    peers: Vec<usize>,
    /// Time between an avatar's moves
    #[arg(long, default_value = "2.1s")]
    period: humantime::Duration,
    /// Moves per avatar
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    iterations: u32,
    /// What to measure
    #[arg(long, value_enum, value_delimiter = ',', default_value = "matchbox,nearmesh")]
    systems: Vec<System>,
    /// The nearmesh binary
    #[arg(long, default_value = "target/release/nearmesh")]
    nearmesh: PathBuf,
    /// Be the mesh of one population, with this signaling server
    #[arg(long, hide = true)]
    room: Option<String>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    rlimit::increase_nofile_limit(u64::MAX)?;
    if let Some(room) = &args.room {
        println!("{}", mesh::run(room, args.peers[0], *args.period, args.iterations).await);
        // Thousands of connections would take long to close one by one.
        std::process::exit(0);
    }

    println!("| System | Peers | Awareness | ASR p95, ms | Cores | Memory, MB | Upload, kbit/s | Links | Holds |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | --- |");
    let mut largest = Vec::new();
    for &system in &args.systems {
        let mut held = 0;
        for &peers in &args.peers {
            let (summary, megabytes) = match system {
                System::Matchbox => measure_matchbox(&args, peers)?,
                System::Nearmesh => measure_nearmesh(&args, peers)?,
            };
            if !print_row(system, peers, &summary, megabytes) {
                break;
            }
            held = peers;
        }
        largest.push(format!("{system:?} {held}").to_lowercase());
    }
    println!("\nThe largest population that held: {}.", largest.join(", "));
    Ok(())
}

/// Returns whether the run held.
fn print_row(system: System, peers: usize, summary: &Value, megabytes: f64) -> bool {
    let paths = ["/awareness", "/ghost", "/asr_ms/p95", "/machine/cores_used", "/upload_kbps/mean", "/links/mean"];
    let [awareness, ghost, asr, cores, upload, links] =
        paths.map(|path| summary.pointer(path).and_then(Value::as_f64).unwrap_or(f64::NAN));
    let holds = awareness >= LEAST_AWARENESS && ghost <= MOST_GHOST && asr < MOST_ASR_P95_MS;
    let (name, verdict) = (format!("{system:?}").to_lowercase(), if holds { "yes" } else { "no" });
    print!("| {name} | {peers} | {awareness:.4} | {asr:.1} | {cores:.2} ");
    println!("| {megabytes:.0} | {upload:.0} | {links:.1} | {verdict} |");
    holds
}

fn measure_matchbox(args: &Args, peers: usize) -> anyhow::Result<(Value, f64)> {
    let mut server = SignalingServer::full_mesh_builder((Ipv4Addr::LOCALHOST, 0)).build();
    let room = format!("ws://{}/", server.bind()?);
    let server = tokio::spawn(server.serve());
    let mut mesh = Command::new(std::env::current_exe()?);
    // matchbox runs its connections on smol's global executor, which has one thread unless told otherwise.
    mesh.args(["--room", &room]).env("SMOL_THREADS", thread::available_parallelism()?.to_string());
    let measured = measure(mesh, args, peers);
    server.abort();
    measured
}

fn measure_nearmesh(args: &Args, peers: usize) -> anyhow::Result<(Value, f64)> {
    let serve = ["serve", "--listen", "127.0.0.1:0"];
    let started =
        Command::new(&args.nearmesh).args(serve).env("RUST_LOG", "nearmesh=warn").stdout(Stdio::piped()).spawn();
    let mut loader = Process(started.with_context(|| format!("cannot run {}", args.nearmesh.display()))?);
    let url = BufReader::new(loader.0.stdout.take().context("no stdout")?).lines().next().context("no loader")??;
    let mut swarm = Command::new(&args.nearmesh);
    swarm.args(["swarm", "--server", &url, "--json", "-"]).env("RUST_LOG", "nearmesh=warn");
    measure(swarm, args, peers)
}

/// Runs one population. Returns its summary and its peak memory in MB.
fn measure(mut command: Command, args: &Args, peers: usize) -> anyhow::Result<(Value, f64)> {
    command.args(["--peers", &peers.to_string(), "--period", &args.period.to_string()]);
    command.args(["--iterations", &args.iterations.to_string()]);
    let mut process = Process(command.stdout(Stdio::piped()).spawn()?);
    let stdout = process.0.stdout.take().context("no stdout")?;
    let reader = thread::spawn(move || serde_json::from_reader::<_, Value>(BufReader::new(stdout)));
    let mut megabytes = 0.0;
    while !reader.is_finished() {
        megabytes = process.peak_megabytes().unwrap_or(megabytes);
        thread::sleep(Duration::from_millis(200));
    }
    ensure!(process.0.wait()?.success(), "{command:?} failed");
    Ok((reader.join().expect("parsing does not panic")?, megabytes))
}

struct Process(Child);

impl Process {
    fn peak_megabytes(&self) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
        Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
