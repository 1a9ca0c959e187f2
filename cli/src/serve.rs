//! `nearmesh serve`.

use std::{
    io::ErrorKind,
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::bail;
use nearmesh_loader::{Config, Loader, StartError};
use tracing::info;

use crate::{WrongCall, flags::WorldFlags};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = socket_address)]
    listen: SocketAddr,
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
    let config = configure(&args)?;
    // Each peer holds a descriptor, and the usual soft limit is 1024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let stop = stop_signal()?;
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
    stop.await;
    loader.shutdown().await;
    Ok(())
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
    Ok(config)
}

/// Ctrl-C, or a service manager's request. Both are caught from this call on.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
