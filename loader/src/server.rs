//! Puts the worlds, the monitor and the pages behind one listener.

use std::{collections::HashMap, io, net::SocketAddr, path::PathBuf, sync::Arc};

use axum::{
    Router,
    http::{HeaderValue, header},
    middleware::from_fn_with_state,
    response::Redirect,
    routing::get,
};
use nearmesh_overlay::WorldError;
use nearmesh_signaling::{AddressLimiter, Lifetime};
use thiserror::Error;
use tower_http::{CompressionLevel, compression::CompressionLayer, set_header::SetResponseHeaderLayer};
use tracing::info;

use crate::{
    AdminToken, Config,
    admin::{self, Guard},
    cluster::{Redis, is_redis_url},
    http, key,
    monitor::{self, Monitor},
    operator, pages,
    persistence::Persistence,
    store::StoreError,
    worlds::{self, OpenWorld},
};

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
    /// The store is a Redis that cannot be reached or read. The text never holds its password.
    #[error("{0}")]
    Store(String),
    /// A loader on the same Redis serves a world with another geometry or method.
    #[error("{0}. Give this loader the same, or the changed world a new name")]
    Disagreement(String),
}

impl From<StoreError> for StartError {
    fn from(error: StoreError) -> Self {
        Self::Store(error.to_string())
    }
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
        let loader_key = match config.key_file.clone() {
            Some(path) => key::load_or_create(&path).map_err(|error| StartError::KeyFile(path, error))?,
            None => key::random(),
        };
        let lifetime = Lifetime::default();
        let stop_on_error = lifetime.stop.clone().drop_guard();
        let worlds = if is_redis_url(&config.store) {
            let redis =
                Redis::at(&config.store).ok_or_else(|| StartError::Store("the store's URL is malformed".into()))?;
            worlds::open_shared(&config, redis, (address, loader_key), &lifetime).await?
        } else {
            worlds::open_alone(&config, loader_key, &lifetime).await
        };
        stop_on_error.disarm();
        let (mut doors, mut persisted, mut monitors) = (HashMap::new(), HashMap::new(), Vec::new());
        for OpenWorld { persistence, monitor } in worlds {
            doors.insert(persistence.world.name.clone(), persistence.door.clone());
            persisted.insert(persistence.world.name.clone(), persistence);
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
