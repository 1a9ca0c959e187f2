//! `nearmesh serve`.

use std::{
    io::ErrorKind,
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::{Context, bail};
use nearmesh_loader::{Config, Loader, StartError};
use tracing::info;

use crate::{
    WrongCall,
    flags::{WorldFlags, values::within},
    stop,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = socket_address)]
    listen: SocketAddr,
    /// Native peers that stroll about in the world `main`
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = within(0..=1000_usize))]
    bots: usize,
    /// A TOML file with named worlds, admission, STUN and TURN. The World flags change its world `main`
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    world: WorldFlags,
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("expected a host and a port, such as 127.0.0.1:8080 or 0.0.0.0:8080")
}

#[tokio::main]
pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let mut config = configure(&args)?;
    let bots_world = (args.bots > 0).then(|| config.main_world().world.clone());
    // Each peer holds a descriptor, and the usual soft limit is 1024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let stop = stop::requested()?;
    let loader = match Loader::start(args.listen, config).await {
        Err(StartError::Listen(address, error)) if error.kind() == ErrorKind::AddrInUse => {
            bail!("{address} is already in use; stop what listens there, or choose another port with --listen")
        }
        Err(StartError::World(error)) => bail!(WrongCall(error.to_string())),
        started => started?,
    };
    println!("{}", loader.url());
    match loader.made_admin_token() {
        Some(token) if !loader.address().ip().is_loopback() => {
            info!("no admin_token is configured, so this run's dashboard is {}/dashboard#token={token}", loader.url());
        }
        _ => info!("the dashboard is {}/dashboard", loader.url()),
    }
    let outcome = match bots_world {
        Some(world) => nearmesh_swarm::bots(loader.url(), world, args.bots, stop).await,
        None => {
            stop.await;
            Ok(())
        }
    };
    loader.shutdown().await;
    outcome.context("the bots could not join")
}

fn configure(args: &Args) -> Result<Config, WrongCall> {
    let mut config = match &args.config {
        Some(path) => Config::read(path).map_err(|error| WrongCall(error.to_string()))?,
        None => Config::default(),
    };
    if config.worlds.is_empty() || args.world != WorldFlags::default() {
        let main = config.main_world();
        main.world = args.world.applied_to(main.world.clone())?;
    }
    if args.bots > 0 && config.main_world().admission.is_some() {
        return Err(WrongCall("--bots cannot enter the world main, which needs a token".into()));
    }
    Ok(config)
}
