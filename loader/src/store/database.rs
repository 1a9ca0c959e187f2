//! The file: whose it is, its schema version, and transactions.
//!
//! It has a rollback journal and no write-ahead log, so between transactions the one file holds everything.

use std::{collections::HashMap, fs, io::ErrorKind, path::PathBuf, time::Duration};

use rusqlite::{Connection, OpenFlags, TransactionBehavior, config::DbConfig};

use super::{Change, Problem, Saved};

pub(super) const SCHEMA_VERSION: i64 = 1;
const APPLICATION_ID: i64 = i32::from_be_bytes(*b"nmsh") as i64;
/// How long a write waits for a reader, such as a backup.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// SQLite would take the very shortest files for empty ones, and overwrite them.
const HEADER_SIZE: u64 = 100;

pub(super) struct Database {
    path: PathBuf,
    /// `None` until the first write, if there was no file.
    connection: Option<Connection>,
    /// The file's count of transactions as this loader last saw it.
    writes: i64,
}

impl Database {
    /// Reads the file if there is one, and makes none.
    pub(super) fn load(path: PathBuf, worlds: Vec<String>) -> Result<(Self, HashMap<String, Saved>), Problem> {
        let (mut database, mut saved) = (Self { path, connection: None, writes: 0 }, HashMap::new());
        if !database.has_file()? {
            return Ok((database, saved));
        }
        let mut connection = database.connect()?;
        let snapshot = connection.transaction()?;
        if has_schema(&snapshot)? {
            let report: String = snapshot.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
            if report != "ok" {
                return Err(Problem::Damaged(report.replace('\n', " ")));
            }
            database.writes = snapshot.query_row("SELECT count FROM writes", [], |row| row.get(0))?;
            for world in worlds {
                let contents = Saved::read(&snapshot, &world)?;
                saved.insert(world, contents);
            }
        }
        drop(snapshot);
        database.connection = Some(connection);
        Ok((database, saved))
    }

    pub(super) fn write(&mut self, world: &str, change: &Change) -> Result<(), Problem> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            None => {
                self.has_file()?;
                self.connection.insert(self.connect()?)
            }
        };
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if !has_schema(&transaction)? {
            if self.writes > 0 {
                return Err(Problem::Damaged("it has been emptied".into()));
            }
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", SCHEMA_VERSION)?;
            transaction.execute_batch(include_str!("schema.sql"))?;
        }
        if transaction.execute("UPDATE writes SET count = count + 1 WHERE count = ?", [self.writes])? != 1 {
            return Err(Problem::Shared);
        }
        change.write(&transaction, world)?;
        transaction.commit()?;
        self.writes += 1;
        Ok(())
    }

    fn has_file(&self) -> Result<bool, Problem> {
        match fs::metadata(&self.path) {
            Ok(file) if !file.is_file() => Err(Problem::Unusable("it is not a file".into())),
            Ok(file) if (1..HEADER_SIZE).contains(&file.len()) => {
                Err(Problem::Damaged("file is not a database".into()))
            }
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(Problem::Unusable(error.to_string())),
        }
    }

    fn connect(&self) -> Result<Connection, Problem> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        // Closing another program's database must not change it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // A commit is the removal of the journal, so that is synced too. On macOS only `fullfsync` reaches the disk.
        connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")?;
        Ok(connection)
    }
}

/// False for an empty database, which is what a crash in the first write leaves.
fn has_schema(connection: &Connection) -> Result<bool, Problem> {
    let number = |query| connection.query_row(query, [], |row| row.get::<_, i64>(0));
    match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (APPLICATION_ID, SCHEMA_VERSION) => Ok(true),
        (APPLICATION_ID, version) if version > SCHEMA_VERSION => Err(Problem::Newer(version)),
        (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(false),
        _ => Err(Problem::Foreign),
    }
}

#[cfg(test)]
impl Database {
    /// Makes SQLite find the disk full beyond this many pages.
    pub(super) fn limit_pages(&self, pages: u32) {
        self.connection.as_ref().unwrap().pragma_update(None, "max_page_count", pages).unwrap();
    }
}
