//! Opens the worlds, on a file of this loader's own or on a Redis that makes it one of several.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use nearmesh_lobby::{Lobby, LobbyOutput, ObjectStore};
use nearmesh_signaling::{Door, Ice, Lifetime, Policy, now};
use tracing::info;

use crate::{
    Config, StartError, WorldConfig,
    cluster::{self, Circle, Message, Outbox, Redis, Replica},
    key,
    monitor::{Holdings, Monitor},
    persistence::{Backing, OwnStore, Persistence, SharedStore},
    store::Store,
};

/// The lobby and the monitor each act once a second, so they are called more often than that.
const SWEEP_PERIOD: Duration = Duration::from_millis(250);

pub(crate) struct OpenWorld {
    pub(crate) persistence: Arc<Persistence>,
    pub(crate) monitor: Monitor,
}

pub(crate) async fn open_alone(config: &Config, loader_key: [u8; 32], lifetime: &Lifetime) -> Vec<OpenWorld> {
    let names = config.worlds.iter().map(|entry| entry.world.name.clone()).collect();
    let (store, mut saved) = Store::open(&config.store, names).await;
    let open = |entry: &WorldConfig| {
        let (world, saved) = (&entry.world, saved.remove(&entry.world.name).unwrap_or_default());
        let objects =
            ObjectStore::new(world.clone(), entry.objects, store.check_readable().ok().map(|()| saved.objects));
        let mut lobby = lobby(entry, &config.ice, loader_key).with_objects(objects);
        lobby.restore(now(), saved.bans, saved.orders);
        let own = OwnStore::new(store.clone(), &world.name);
        let monitor = Monitor::new(world.clone(), Holdings::of(&lobby, entry.admission.is_some(), own.failure()));
        let listener = monitor.clone();
        let door = Door::new(lobby, move |now, event| listener.handle(now, event));
        start(entry, door, monitor, Backing::Own(own), lifetime)
    };
    config.worlds.iter().map(open).collect()
}

/// `own_key` becomes that of all loaders if Redis has none yet.
pub(crate) async fn open_shared(
    config: &Config,
    redis: Redis,
    (address, own_key): (SocketAddr, [u8; 32]),
    lifetime: &Lifetime,
) -> Result<Vec<OpenWorld>, StartError> {
    let loader_key = redis.agree_on_key(own_key).await?;
    redis.warn_unless_lasting().await;
    let outbox = Arc::new(Outbox::default());
    let (mut worlds, mut circles) = (Vec::new(), Vec::new());
    for (index, entry) in config.worlds.iter().enumerate() {
        let (world, line) = (&entry.world, outbox.line(index));
        let objects = ObjectStore::new(world.clone(), entry.objects, Some(Vec::new())).shared();
        let lobby = lobby(entry, &config.ice, loader_key).with_objects(objects).with_siblings();
        let (posts, holdings) = (line.clone(), Holdings::of(&lobby, entry.admission.is_some(), None));
        let post = move |to, bytes: Vec<u8>| posts.send(to, Message::Monitor(bytes.into()), true);
        let monitor = Monitor::with_siblings(world.clone(), holdings, post);
        let (notes, listener) = (line.clone(), monitor.clone());
        let door = Door::new(lobby, move |now, event| match event {
            LobbyOutput::Note { to, bytes, droppable } => notes.send(to, Message::Lobby(bytes.into()), droppable),
            news => listener.handle(now, news),
        });
        let shared = SharedStore(Replica::new(redis.clone(), &world.name, door.clone(), line.clone()));
        circles.push(Circle::new(world.clone(), door.clone(), monitor.clone(), line));
        let open = start(entry, door, monitor, Backing::Shared(Box::new(shared)), lifetime);
        open.persistence.refresh().await?;
        open.monitor.handle_tick(now(), open.persistence.door.counters(), open.persistence.holdings());
        worlds.push(open);
    }
    cluster::join(redis, outbox, circles, (address, loader_key), lifetime).await?;
    Ok(worlds)
}

fn lobby(entry: &WorldConfig, ice: &Ice, loader_key: [u8; 32]) -> Lobby {
    let policy = Policy { admission: entry.admission.clone(), ice: ice.clone() };
    Lobby::new(entry.world.clone(), policy.ticket_key(loader_key), key::random())
        .with_limits(entry.limits)
        .with_host(policy)
}

fn start(entry: &WorldConfig, door: Door, monitor: Monitor, backing: Backing, lifetime: &Lifetime) -> OpenWorld {
    let (world, needs_token) = (entry.world.clone(), entry.admission.is_some());
    info!(world = world.name, size = world.size, method = %world.method, needs_token, "world open");
    if let Some(jwks) = entry.jwks.clone() {
        // So that a wrong URL is in the log before anyone tries to join.
        lifetime.tasks.spawn(lifetime.stop.clone().run_until_cancelled_owned(async move { jwks.refresh().await }));
    }
    let persistence =
        Persistence::start(world, needs_token, door.with_jwks(entry.jwks.clone()), backing, lifetime.clone());
    lifetime.tasks.spawn(lifetime.stop.clone().run_until_cancelled_owned(sweep(persistence.clone(), monitor.clone())));
    OpenWorld { persistence, monitor }
}

async fn sweep(persistence: Arc<Persistence>, monitor: Monitor) {
    loop {
        tokio::time::sleep(SWEEP_PERIOD).await;
        persistence.door.sweep();
        monitor.handle_tick(now(), persistence.door.counters(), persistence.holdings());
    }
}
