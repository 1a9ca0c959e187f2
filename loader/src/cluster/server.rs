//! The Redis server: its address, a connection for commands, and the ticket key.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use redis::{
    AsyncConnectionConfig, Client, Cmd, FromRedisValue, IntoConnectionInfo, RedisError, RedisResult,
    aio::{MultiplexedConnection, PubSub},
    cmd,
    io::tcp::TcpSettings,
};
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};
use tracing::warn;

use crate::store::{Problem, StoreError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// For a command that carries little.
pub(super) const COMMAND_TIMEOUT: Duration = Duration::from_secs(3);
/// The least time between two attempts to connect.
pub(super) const RETRY_PERIOD: Duration = Duration::from_millis(250);
const KEY_NAME: &str = "nearmesh:key";
/// Without these, Redis can forget a save that it has confirmed.
const LASTING_SETTINGS: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), ("maxmemory-policy", "noeviction")];

pub(crate) fn is_redis_url(store: &Path) -> bool {
    let scheme = store.to_str().and_then(|text| text.split_once("://")).map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("redis" | "rediss"))
}

/// Clones share one connection for commands.
#[derive(Clone)]
pub(crate) struct Redis {
    client: Client,
    /// The URL without its user and password.
    name: Arc<Path>,
    link: Arc<Mutex<Link>>,
}

#[derive(Default)]
struct Link {
    connection: Option<MultiplexedConnection>,
    made: u64,
    last_failure: Option<(Instant, StoreError)>,
}

pub(super) struct Connection {
    /// After a new connection, the server may be another.
    pub(super) number: u64,
    inner: MultiplexedConnection,
}

impl Redis {
    /// Connects to nothing yet. `None` unless `url` is well formed.
    pub(crate) fn at(url: &Path) -> Option<Self> {
        let url = url.to_str().filter(|_| is_redis_url(url))?;
        let info = url.into_connection_info().ok()?.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let name =
            PathBuf::from(format!("{}://{}/{}", url.split_once("://")?.0, info.addr(), info.redis_settings().db()));
        Some(Self { client: Client::open(info).ok()?, name: name.into(), link: Arc::default() })
    }

    /// The key that all loaders sign with. It is `own` if there was none.
    pub(crate) async fn agree_on_key(&self, own: [u8; 32]) -> Result<[u8; 32], StoreError> {
        let mut connection = self.connection().await?;
        let mut stored: Option<String> = self.run(&mut connection, cmd("GET").arg(KEY_NAME), COMMAND_TIMEOUT).await?;
        if stored.is_none() {
            let mut offer = cmd("SET");
            self.run::<()>(&mut connection, offer.arg(KEY_NAME).arg(hex::encode(own)).arg("NX"), COMMAND_TIMEOUT)
                .await?;
            stored = self.run(&mut connection, cmd("GET").arg(KEY_NAME), COMMAND_TIMEOUT).await?;
        }
        hex::FromHex::from_hex(stored.unwrap_or_default()).map_err(|_| self.error(Problem::Unreadable(KEY_NAME.into())))
    }

    /// Hosted services often refuse `CONFIG`, and then nothing is said.
    pub(crate) async fn warn_unless_lasting(&self) {
        let Ok(mut connection) = self.connection().await else { return };
        for (setting, needed) in LASTING_SETTINGS {
            let found = self.run(&mut connection, cmd("CONFIG").arg("GET").arg(setting), COMMAND_TIMEOUT).await;
            let found: HashMap<String, String> = found.unwrap_or_default();
            if let Some(value) = found.get(setting).filter(|value| *value != needed) {
                warn!("Redis has `{setting} {value}`, so it may lose saves and bans; set `{setting} {needed}`");
            }
        }
    }

    /// Channels belong to the server and not to one of its databases, so their names tell those apart.
    pub(super) fn channel(&self, world: &str) -> String {
        format!("nearmesh:{}:{world}", self.client.get_connection_info().redis_settings().db())
    }

    /// The shared connection, which is made if there is none.
    pub(super) async fn connection(&self) -> Result<Connection, StoreError> {
        let mut link = self.link.lock().await;
        let inner = match (&link.connection, &link.last_failure) {
            (Some(connection), _) => connection.clone(),
            (None, Some((at, failure))) if at.elapsed() < RETRY_PERIOD => return Err(failure.clone()),
            (None, _) => {
                let made = self.connect().await;
                link.last_failure = made.as_ref().err().map(|failure| (Instant::now(), failure.clone()));
                link.made += 1;
                link.connection.insert(made?).clone()
            }
        };
        Ok(Connection { number: link.made, inner })
    }

    pub(super) async fn run<T: FromRedisValue>(
        &self,
        connection: &mut Connection,
        command: &Cmd,
        patience: Duration,
    ) -> Result<T, StoreError> {
        let outcome = self.within(patience, command.query_async(&mut connection.inner)).await;
        if let Err(StoreError { problem: Problem::Unreachable(_), .. }) = outcome {
            let mut link = self.link.lock().await;
            if link.made == connection.number {
                link.connection = None;
            }
        }
        outcome
    }

    /// A connection of the caller's own.
    pub(super) async fn connect(&self) -> Result<MultiplexedConnection, StoreError> {
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        self.within(CONNECT_TIMEOUT, self.client.get_multiplexed_async_connection_with_config(&config)).await
    }

    pub(super) async fn subscribe(&self, channels: Vec<&String>) -> Result<PubSub, StoreError> {
        let subscribed = async {
            let mut subscriber = self.client.get_async_pubsub().await?;
            for channel in channels {
                subscriber.subscribe(channel).await?;
            }
            Ok(subscriber)
        };
        self.within(CONNECT_TIMEOUT + COMMAND_TIMEOUT, subscribed).await
    }

    pub(super) fn error(&self, problem: Problem) -> StoreError {
        StoreError { path: self.name.clone(), problem }
    }

    pub(super) fn explain(&self, error: &RedisError) -> StoreError {
        self.error(match error.code() {
            Some("OOM") => Problem::OutOfMemory,
            // After a failover, the next connection may lead to the new primary.
            None | Some("LOADING" | "BUSY" | "READONLY" | "MASTERDOWN") => Problem::Unreachable(error.to_string()),
            Some(_) => Problem::Refuses(error.to_string()),
        })
    }

    async fn within<T>(&self, patience: Duration, work: impl Future<Output = RedisResult<T>>) -> Result<T, StoreError> {
        let outcome = timeout(patience, work).await.map_err(|_| self.error(Problem::silence()))?;
        outcome.map_err(|error| self.explain(&error))
    }
}
