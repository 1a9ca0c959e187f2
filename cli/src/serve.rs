//! `nearmesh serve`.

use std::{
    fs,
    io::ErrorKind,
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::{Context, bail};
use nearmesh_loader::{Config, Loader, StartError};
use tracing::{info, warn};

use crate::{
    WrongCall,
    flags::{WorldFlags, values::within},
    stop,
};

#[derive(clap::Args)]
pub(crate) struct ServeArgs {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = socket_address)]
    listen: SocketAddr,
    /// Native peers that stroll about in the world `main`
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = within(0..=1000_usize))]
    bots: usize,
    /// A TOML file with named worlds, admission, STUN and TURN. The World flags change its world `main`
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The SQLite file for bans and objects, made at the first write, or a redis:// or rediss:// URL that makes the loaders
    /// which share it one [default: nearmesh.db]
    #[arg(long, value_name = "FILE|URL")]
    store: Option<PathBuf>,
    /// The most persistent objects in the world `main` [default: 0]
    #[arg(long, value_name = "N", value_parser = within(0..=u32::MAX))]
    max_stored_objects: Option<u32>,
    /// Let the members of the world `main` list, find and write to those far away
    #[arg(long)]
    directory: bool,
    #[command(flatten)]
    world: WorldFlags,
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("expected a host and a port, such as 127.0.0.1:8080 or 0.0.0.0:8080")
}

#[tokio::main]
pub(crate) async fn run(args: ServeArgs) -> anyhow::Result<()> {
    let mut config = configure(&args)?;
    let bots_world = (args.bots > 0).then(|| config.main_world().world.clone());
    // Each peer holds a descriptor, and the usual soft limit is 1024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let stop = stop::requested()?;
    let loader = match start(args.listen, config).await {
        Err(StartError::Listen(address, error)) if error.kind() == ErrorKind::AddrInUse => {
            bail!("{address} is already in use; stop what listens there, or choose another port with --listen")
        }
        Err(StartError::World(error)) => bail!(WrongCall(error.to_string())),
        Err(error @ StartError::Disagreement(_)) => bail!(WrongCall(error.to_string())),
        started => started?,
    };
    println!("{}", loader.url());
    match loader.made_admin_token() {
        Some(token) => {
            info!("no admin_token is configured, so this run's dashboard is {}/dashboard#token={token}", loader.url());
        }
        None => info!("the dashboard is {}/dashboard", loader.url()),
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

/// Unless the configuration names a key file, the key is kept in the user's state folder, or failing that in memory.
async fn start(listen: SocketAddr, config: Config) -> Result<Loader, StartError> {
    if config.key_file.is_none() {
        match start_with_default_key_file(listen, config.clone()).await {
            Ok(started) => return started,
            Err(error) => warn!(
                "{error:#}. After a restart, peers whose tokens have expired cannot get back in; \
                 set key_file to a path that the loader can write"
            ),
        }
    }
    Loader::start(listen, config).await
}

/// The outer error is about the key file.
async fn start_with_default_key_file(
    listen: SocketAddr,
    mut config: Config,
) -> anyhow::Result<Result<Loader, StartError>> {
    let folder = dirs::state_dir().or_else(dirs::data_local_dir).context("there is no home folder for the key file")?;
    let folder = folder.join("nearmesh");
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {} for the key file", folder.display()))?;
    config.key_file = Some(folder.join("loader.key"));
    match Loader::start(listen, config).await {
        Err(error @ StartError::KeyFile(..)) => Err(error.into()),
        started => Ok(started),
    }
}

fn configure(args: &ServeArgs) -> Result<Config, WrongCall> {
    let mut config = match &args.config {
        Some(path) => Config::read(path).map_err(|error| WrongCall(error.to_string()))?,
        None => Config::default(),
    };
    // Not left to clap, which would repeat a URL's password.
    if let Some(Err(problem)) = args.store.as_deref().map(Config::check_store) {
        return Err(WrongCall(format!("--store {problem}")));
    }
    config.store = args.store.clone().unwrap_or(config.store);
    let changes_main = args.world != WorldFlags::default() || args.max_stored_objects.is_some() || args.directory;
    if config.worlds.is_empty() || changes_main {
        let main = config.main_world();
        main.objects.max_stored = args.max_stored_objects.unwrap_or(main.objects.max_stored);
        main.limits.directory |= args.directory;
        main.world = args.world.applied_to(main.world.clone())?;
    }
    if args.bots > 0 && config.main_world().admission.is_some() {
        return Err(WrongCall("--bots cannot enter the world main, which needs a token".into()));
    }
    Ok(config)
}
