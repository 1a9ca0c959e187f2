//! Keeps one world's lobby a copy of what Redis holds for it.
//!
//! The world has a version. A write names the version that it was judged against, and Redis takes it only if that is
//! still the newest. So each lobby decides as a single one would, and no rule is written a second time in Lua.

use std::{
    collections::{HashMap, HashSet},
    sync::Mutex,
    time::Duration,
};

use nearmesh_lobby::{Decree, Lobby, ObjectWrite};
use nearmesh_overlay::Time;
use nearmesh_signaling::{Door, now};
use redis::{Cmd, cmd};
use tokio::time::{Instant, sleep};
use tracing::{error, warn};

use super::{Line, Message, Redis, Row, server::COMMAND_TIMEOUT};
use crate::{
    key,
    store::{Problem, StoreError},
};

const WHOLE_READ_TIMEOUT: Duration = Duration::from_secs(60);
/// How long the next turn is kept for a loader that was overtaken.
const TURN: Duration = Duration::from_millis(500);
/// A write's timeout and its turn are longer by this for each row, and by as much for each kilobyte.
const TIME_PER_ROW: Duration = Duration::from_micros(50);
const OVERTAKEN_PAUSE: Duration = Duration::from_millis(1);
/// How long a write may go on being overtaken.
const CONTENTION_TIMEOUT: Duration = Duration::from_secs(10);
const YIELD_TURN: &str = "if redis.call('GET', KEYS[3]) == ARGV[1] then redis.call('DEL', KEYS[3]) end";

pub(crate) enum Commit {
    Stored,
    /// Another loader wrote first. Catch up, and judge again.
    Overtaken,
}

pub(crate) struct Replica {
    redis: Redis,
    door: Door,
    line: Line,
    /// The rows, the version at which each last changed, and whose turn it is.
    keys: [String; 3],
    writer: String,
    cursor: tokio::sync::Mutex<Cursor>,
    failures: Mutex<Failures>,
}

#[derive(Default)]
struct Cursor {
    version: u64,
    /// The connection on which all rows were last read.
    connection: Option<u64>,
    /// Of the rows that expire, by name.
    expiries: HashMap<String, Time>,
}

#[derive(Default)]
struct Failures {
    read: Option<StoreError>,
    write: Option<StoreError>,
}

/// The sole use of a replica. End it with [`Self::finish`].
pub(crate) struct Transaction<'a> {
    replica: &'a Replica,
    cursor: tokio::sync::MutexGuard<'a, Cursor>,
    /// Since when it has lost every attempt.
    overtaken_at: Option<Instant>,
}

impl Replica {
    pub(crate) fn new(redis: Redis, world: &str, door: Door, line: Line) -> Self {
        let keys = ["rows", "changes", "turn"].map(|part| format!("nearmesh:world:{world}:{part}"));
        let (cursor, failures) = Default::default();
        Self { redis, door, line, keys, writer: hex::encode(&key::random()[..8]), cursor, failures }
    }

    pub(crate) async fn begin(&self) -> Transaction<'_> {
        Transaction { replica: self, cursor: self.cursor.lock().await, overtaken_at: None }
    }

    /// Waits until a sibling says that it has written. One that crashes just then does not.
    pub(crate) async fn sibling_wrote(&self) {
        self.line.written.notified().await;
    }

    pub(crate) fn failure(&self) -> Option<String> {
        let failures = self.failures.lock().expect("noting one does not panic");
        self.line.failure().or_else(|| failures.read.as_ref().or(failures.write.as_ref()).map(ToString::to_string))
    }

    fn script(&self, text: &str) -> Cmd {
        let mut script = cmd("EVAL");
        script.arg(text).arg(self.keys.len()).arg(&self.keys);
        script
    }

    /// Logs it once, and not at all while Redis is out of reach, which the bus reports.
    fn note(&self, slot: fn(&mut Failures) -> &mut Option<StoreError>, failure: Option<&StoreError>) {
        let earlier =
            std::mem::replace(slot(&mut self.failures.lock().expect("noting one does not panic")), failure.cloned());
        if let Some(failure) = failure.filter(|&failure| earlier.as_ref() != Some(failure) && !failure.is_outage()) {
            error!("{failure}");
        }
    }
}

impl Transaction<'_> {
    /// Gives the lobby all that was stored before this call.
    pub(crate) async fn catch_up(&mut self) -> Result<(), StoreError> {
        let outcome = self.read().await;
        self.replica.note(|failures| &mut failures.read, outcome.as_ref().err());
        outcome
    }

    /// Stores all of `rows` or none, and leaves it to the caller to tell the lobby. After an error they may be stored,
    /// which the next [`Self::catch_up`] shows.
    pub(crate) async fn commit(&mut self, mut rows: Vec<Row>) -> Result<Commit, StoreError> {
        let (now, version) = (now(), self.cursor.version);
        let expired = self.cursor.expiries.iter().filter(|&(_, &expiry)| expiry < now);
        rows.splice(..0, expired.map(|(name, _)| Row::Expired(name.clone())));
        let outcome = self.write(&rows, [version, version + 1], false).await;
        self.replica.note(|failures| &mut failures.write, outcome.as_ref().err().filter(|error| !error.is_outage()));
        if let Ok(Commit::Stored) = outcome {
            self.cursor.version += 1;
            self.note_expiries(&rows);
        }
        outcome
    }

    /// Gives up a turn that it has no more use for.
    pub(crate) async fn finish(self) {
        let Replica { redis, writer, .. } = self.replica;
        if self.overtaken_at.is_some()
            && let Ok(mut connection) = redis.connection().await
        {
            // It runs out anyway.
            _ = redis.run::<()>(&mut connection, self.replica.script(YIELD_TURN).arg(writer), COMMAND_TIMEOUT).await;
        }
    }

    async fn read(&mut self) -> Result<(), StoreError> {
        let Replica { redis, door, .. } = self.replica;
        loop {
            let (mut connection, mut script) =
                (redis.connection().await?, self.replica.script(include_str!("read.lua")));
            let is_same_server = self.cursor.connection == Some(connection.number);
            let (since, patience) = if is_same_server {
                (self.cursor.version.cast_signed(), COMMAND_TIMEOUT)
            } else {
                (-1, WHOLE_READ_TIMEOUT)
            };
            let (version, is_whole, fields): (u64, bool, Vec<Vec<u8>>) =
                redis.run(&mut connection, script.arg(since), patience).await?;
            if version < self.cursor.version {
                self.restore(version).await?;
                self.cursor.connection = None;
                continue;
            }
            let mut rows = read_rows(&fields).map_err(|name| redis.error(Problem::Unreadable(name)))?;
            rows.sort_by_key(Row::rank);
            if is_whole {
                self.cursor.expiries.clear();
            }
            self.note_expiries(&rows);
            (self.cursor.version, self.cursor.connection) = (version, Some(connection.number));
            if is_whole || !rows.is_empty() {
                door.with_lobby(|lobby, now| adopt(lobby, now, &rows, is_whole));
            }
            return Ok(());
        }
    }

    /// Redis has come back without its last writes, or with none. To follow it would remove what peers have saved.
    async fn restore(&mut self, its_version: u64) -> Result<(), StoreError> {
        let (world, rows) = self.replica.door.with_lobby(|lobby, _| {
            let objects = lobby.objects().objects().map(|object| Row::Object(ObjectWrite::Put(object.clone())));
            let decrees = lobby.bans(None).map(Decree::Ban).chain(lobby.orders().cloned().map(Decree::Order));
            (lobby.world().name.clone(), objects.chain(decrees.map(Row::Decree)).collect::<Vec<_>>())
        });
        if let Commit::Stored = self.write(&rows, [its_version, self.cursor.version], true).await? {
            warn!(world, rows = rows.len(), "the store had lost writes, and has been given this loader's copy");
        }
        Ok(())
    }

    async fn write(&mut self, rows: &[Row], versions: [u64; 2], replaces_all: bool) -> Result<Commit, StoreError> {
        let Replica { redis, line, writer, .. } = self.replica;
        let fields: Vec<_> = rows.iter().map(|row| (row.name(), row.value())).collect();
        let extra = TIME_PER_ROW * fields.iter().map(|(_, value)| 1 + value.len() as u32 / 1000).sum();
        let mut script = self.replica.script(include_str!("write.lua"));
        script.arg(writer).arg((TURN + extra).as_millis() as u64).arg(&versions).arg(replaces_all).arg(fields);
        let mut connection = redis.connection().await?;
        if redis.run(&mut connection, &script, COMMAND_TIMEOUT + extra).await? {
            self.overtaken_at = None;
            line.send(None, Message::Written, true);
            return Ok(Commit::Stored);
        }
        if self.overtaken_at.get_or_insert_with(Instant::now).elapsed() > CONTENTION_TIMEOUT + extra {
            return Err(redis.error(Problem::Unreachable("other loaders keep it busy".into())));
        }
        sleep(OVERTAKEN_PAUSE).await;
        Ok(Commit::Overtaken)
    }

    fn note_expiries(&mut self, rows: &[Row]) {
        for row in rows {
            match row {
                Row::Decree(decree) if decree.expiry() < Time::NEVER => {
                    self.cursor.expiries.insert(row.name(), decree.expiry());
                }
                Row::Expired(name) => _ = self.cursor.expiries.remove(name),
                _ => {}
            }
        }
    }
}

/// The error is the name of a field that cannot be read.
fn read_rows(fields: &[Vec<u8>]) -> Result<Vec<Row>, String> {
    let pairs = fields.as_chunks().0.iter().map(|[name, value]| (String::from_utf8_lossy(name), value));
    let rows = pairs.filter(|(name, _)| name != "version" && name != "floor");
    rows.map(|(name, value)| Row::read(&name, value).ok_or_else(|| name.into())).collect()
}

/// If the rows are all there are, the lobby loses the objects and bans that are not among them.
fn adopt(lobby: &mut Lobby, now: Time, rows: &[Row], are_all: bool) {
    let mut absent = Vec::new();
    if are_all {
        let names: HashSet<_> = rows.iter().map(Row::name).collect();
        let objects = lobby.objects().objects().map(|object| Row::Object(ObjectWrite::Delete(object.id.clone())));
        let bans = lobby.bans(None).map(|ban| Row::Decree(Decree::Unban(ban.subject)));
        absent.extend(objects.chain(bans).filter(|row| !names.contains(&row.name())));
    }
    for row in absent.iter().chain(rows) {
        match row {
            Row::Object(write) => lobby.objects_mut().adopt(now, write),
            Row::Decree(decree) => lobby.enact(now, decree),
            Row::Expired(_) => {}
        }
    }
}
