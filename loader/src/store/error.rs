//! Why the store cannot be used.

use std::{path::Path, sync::Arc};

use rusqlite::ErrorCode;
use thiserror::Error;
use tokio::task::JoinError;

use super::database::SCHEMA_VERSION;

#[derive(Debug, Clone, PartialEq, Error)]
#[error("the store {} {problem}", path.display())]
pub(crate) struct StoreError {
    /// Or a URL, without its password.
    pub(crate) path: Arc<Path>,
    pub(crate) problem: Problem,
}

#[derive(Debug, Clone, PartialEq, Error)]
pub(crate) enum Problem {
    #[error("cannot be written, as the disk is full")]
    Full,
    #[error("is damaged ({0}) and is left as it is; restore a backup, or move it away")]
    Damaged(String),
    #[error("is another program's database and is left as it is; set `store` to another file")]
    Foreign,
    #[error("has schema version {0} and this release knows {SCHEMA_VERSION}; run the later release that wrote it")]
    Newer(i64),
    #[error("has been written by another loader since this one read it; give each loader a store of its own")]
    Shared,
    #[error(
        "cannot be used ({0}); check that the loader can write the file and its folder, and that the disk has room"
    )]
    Unusable(String),
    #[error("cannot be reached ({0})")]
    Unreachable(String),
    #[error("is out of memory; raise its `maxmemory`")]
    OutOfMemory,
    #[error("refuses a command ({0})")]
    Refuses(String),
    #[error("holds {0:?} in a form that this release cannot read, and is left as it is; run the release that wrote it")]
    Unreadable(String),
}

impl StoreError {
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self.problem, Problem::Unreachable(_))
    }
}

impl Problem {
    pub(crate) fn silence() -> Self {
        Self::Unreachable("it does not answer".into())
    }

    pub(super) fn of_task<T>(error: JoinError) -> Result<T, Self> {
        Err(Self::Unusable(error.to_string()))
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            // Without a code, a row does not hold what its column should. `Unknown` is a missing table or column.
            None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
                Self::Damaged(error.to_string())
            }
            Some(_) => Self::Unusable(error.to_string()),
        }
    }
}
