//! Puts the worlds, the monitor and the pages behind one listener.

use std::{collections::HashMap, io, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use axum::{
    Router,
    http::{HeaderValue, header},
    middleware::from_fn_with_state,
    response::Redirect,
    routing::get,
};
use nearmesh_lobby::{Lobby, ObjectStore};
use nearmesh_overlay::WorldError;
use nearmesh_signaling::{AddressLimiter, Door, Ice, Lifetime, Policy};
use thiserror::Error;
use tower_http::{CompressionLevel, compression::CompressionLayer, set_header::SetResponseHeaderLayer};
use tracing::info;

use crate::{
    AdminToken, Config, WorldConfig,
    admin::{self, Guard},
    http, key,
    monitor::{self, Holdings, Monitor},
    operator, pages,
    persistence::Persistence,
    store::{Saved, Store},
};

/// The lobby and the monitor each act once a second, so they are called more often than that.
const SWEEP_PERIOD: Duration = Duration::from_millis(250);

/// Why a loader did not start.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum StartError {
    /// The port is in use, or the address is not this machine's.
    #[error("cannot listen on {0}")]
    Listen(SocketAddr, #[source] io::Error),
    /// The key file cannot be read or made.
    #[error("cannot use the key file {}", .0.display())]
    KeyFile(PathBuf, #[source] io::Error),
    /// A world's settings are out of range.
    #[error(transparent)]
    World(#[from] WorldError),
}

/// A running loader. Dropping it stops it, without waiting.
pub struct Loader {
    address: SocketAddr,
    made_token: Option<AdminToken>,
    lifetime: Lifetime,
}

impl Loader {
    /// Starts to serve on the current tokio runtime. Port 0 picks a free one.
    pub async fn start(listen: SocketAddr, config: Config) -> Result<Self, StartError> {
        config.worlds.iter().try_for_each(|entry| entry.world.check_for_serving())?;
        let (listener, address) = http::bind(listen).map_err(|error| StartError::Listen(listen, error))?;
        let loader_key = match config.key_file {
            Some(path) => key::load_or_create(&path).map_err(|error| StartError::KeyFile(path, error))?,
            None => key::random(),
        };
        let lifetime = Lifetime::default();
        let names = config.worlds.iter().map(|entry| entry.world.name.clone()).collect();
        let (store, mut saved) = Store::open(&config.store, names).await;
        let (mut doors, mut persisted, mut monitors) = (HashMap::new(), HashMap::new(), Vec::new());
        for entry in config.worlds {
            let name = entry.world.name.clone();
            let saved = saved.remove(&name).unwrap_or_default();
            let (persistence, monitor) = open_world(entry, saved, &store, &config.ice, loader_key, &lifetime);
            doors.insert(name.clone(), persistence.door.clone());
            persisted.insert(name, persistence);
            monitors.push(monitor);
        }

        let made_token = config.admin_token.is_none().then(AdminToken::random);
        let guard = Guard {
            trusts_local: made_token.is_some() && address.ip().is_loopback(),
            token: config.admin_token.or(made_token.clone()).expect("one was given or made"),
        };
        let sockets = nearmesh_signaling::routes(doors, config.max_per_address, lifetime.clone());
        let app = routes(monitors, persisted, guard).merge(sockets);
        let addresses = AddressLimiter::new(config.max_per_address);
        lifetime.tasks.spawn(http::serve(listener, app, addresses, lifetime.clone()));
        info!(%address, "listening");
        Ok(Self { address, made_token, lifetime })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// `http://HOST:PORT`, which peers join by.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The admin token that it made up, if the configuration has none.
    pub fn made_admin_token(&self) -> Option<&str> {
        self.made_token.as_ref().map(AdminToken::reveal)
    }

    /// Closes the listener and every connection, within about two seconds. Peers keep their links to each other.
    pub async fn shutdown(self) {
        self.lifetime.stop.cancel();
        self.lifetime.tasks.close();
        self.lifetime.tasks.wait().await;
        info!("stopped");
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        self.lifetime.stop.cancel();
    }
}

fn open_world(
    entry: WorldConfig,
    saved: Saved,
    store: &Store,
    ice: &Ice,
    loader_key: [u8; 32],
    lifetime: &Lifetime,
) -> (Arc<Persistence>, Monitor) {
    let WorldConfig { world, limits, objects, admission, jwks } = entry;
    let needs_token = admission.is_some();
    info!(world = world.name, size = world.size, method = %world.method, needs_token, "world open");
    let policy = Policy { admission, ice: ice.clone() };
    let objects = ObjectStore::new(world.clone(), objects, store.check_readable().ok().map(|()| saved.objects));
    let mut lobby = Lobby::new(world.clone(), policy.ticket_key(loader_key), key::random())
        .with_limits(limits)
        .with_host(policy)
        .with_objects(objects);
    lobby.restore(nearmesh_signaling::now(), saved.bans, saved.orders);
    let monitor = Monitor::new(world.clone(), Holdings::of(&lobby, store, needs_token));
    let listener = monitor.clone();
    let door = Door::new(lobby, move |now, event| listener.handle(now, event)).with_jwks(jwks.clone());
    if let Some(jwks) = jwks {
        // So that a wrong URL is in the log before anyone tries to join.
        lifetime.tasks.spawn(lifetime.stop.clone().run_until_cancelled_owned(async move { jwks.refresh().await }));
    }
    let persistence = Persistence::start(world, needs_token, door, store.clone(), lifetime.clone());
    lifetime.tasks.spawn(lifetime.stop.clone().run_until_cancelled_owned(sweep(persistence.clone(), monitor.clone())));
    (persistence, monitor)
}

async fn sweep(persistence: Arc<Persistence>, monitor: Monitor) {
    loop {
        tokio::time::sleep(SWEEP_PERIOD).await;
        persistence.door.sweep();
        monitor.handle_tick(nearmesh_signaling::now(), persistence.door.counters(), persistence.holdings());
    }
}

/// No page or redirect names an absolute path, so a proxy can serve all of this under any prefix.
fn routes(monitors: Vec<Monitor>, persisted: HashMap<String, Arc<Persistence>>, guard: Guard) -> Router {
    let data = monitor::routes(monitors)
        .merge(operator::routes(persisted))
        .route_layer(SetResponseHeaderLayer::overriding(header::CACHE_CONTROL, HeaderValue::from_static("no-store")))
        .route_layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .route_layer(from_fn_with_state(guard.clone(), admin::guard_data));
    data.route("/dashboard", get(pages::serve).layer(from_fn_with_state(guard, admin::guard_page)))
        .route("/dashboard/", get(Redirect::temporary("../dashboard")))
        .route("/healthz", get("ok\n"))
        .fallback(get(pages::serve))
}
