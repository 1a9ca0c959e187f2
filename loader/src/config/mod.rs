//! What a loader serves, and to whom.

mod file;
mod source;
mod world;

use std::{
    fs, io,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use nearmesh_lobby::LobbyLimits;
use nearmesh_overlay::{World, store::ObjectRules};
use nearmesh_signaling::{Admission, Ice, Jwks};
use thiserror::Error;

use crate::{
    AdminToken,
    cluster::{Redis, is_redis_url},
};

/// A school or an office has one address.
const DEFAULT_MAX_PER_ADDRESS: NonZeroU32 = NonZeroU32::new(1000).unwrap();
const DEFAULT_STORE: &str = "nearmesh.db";

/// A loader's settings. The default has no world, and names no STUN or TURN server.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The worlds, each under a name of its own.
    pub worlds: Vec<WorldConfig>,
    /// The STUN and TURN servers of every world.
    pub ice: Ice,
    /// Without one the loader makes one up, which a loopback listener asks of this machine's users only for changes.
    pub admin_token: Option<AdminToken>,
    /// Where the key that signs tickets is kept. Without one, each start has a new key. `nearmesh serve` has a default.
    pub key_file: Option<PathBuf>,
    /// The SQLite file for bans and objects, made at the first write. Default `nearmesh.db` in the working directory.
    /// Or a `redis://` or `rediss://` URL: the loaders that share it are one.
    pub store: PathBuf,
    /// The most connections from one address other than loopback. Default 1000.
    pub max_per_address: NonZeroU32,
}

/// One world, and what only the loader knows of it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct WorldConfig {
    /// What peers are told.
    pub world: World,
    /// Its population and relay quotas.
    pub limits: LobbyLimits,
    /// How many objects it stores, and who may change them.
    pub objects: ObjectRules,
    /// Without one, anyone may enter.
    pub admission: Option<Admission>,
    /// Refreshes the keys of `admission`, if their issuer publishes them.
    pub jwks: Option<Jwks>,
}

/// Why a configuration file was refused.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// It is missing, unreadable or not UTF-8.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    /// It has bad syntax, an unknown key or a bad value.
    #[error("{}, line {line}: {problem}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
        /// What is wrong there. It never repeats the line, which may hold a secret.
        problem: String,
    },
}

impl Config {
    /// Reads a TOML file. Paths in it are relative to its folder.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = fs::read_to_string(path).map_err(|error| ConfigError::Unreadable(path.into(), error))?;
        file::parse(&source::ConfigText { path, text: &text })
    }

    /// Checks that `path` can name a store. The error completes a sentence that starts with the setting's name.
    pub fn check_store(path: &Path) -> Result<(), &'static str> {
        if is_redis_url(path) {
            let advice = "must be a URL such as redis://:PASSWORD@HOST:6379/0, with the password percent-encoded";
            return Redis::at(path).map(drop).ok_or(advice);
        }
        let is_file = path.file_name().is_some() && !path.to_string_lossy().contains("://");
        is_file
            .then_some(())
            .ok_or("must be the path of a SQLite file, such as nearmesh.db, or a redis:// or rediss:// URL")
    }

    /// The world that peers join unless they name one. It is added if there is none.
    pub fn main_world(&mut self) -> &mut WorldConfig {
        let main = WorldConfig::default();
        let place = self.worlds.iter().position(|entry| entry.world.name == main.world.name);
        if place.is_none() {
            self.worlds.insert(0, main);
        }
        &mut self.worlds[place.unwrap_or(0)]
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            worlds: Vec::new(),
            ice: Ice::default(),
            admin_token: None,
            key_file: None,
            store: DEFAULT_STORE.into(),
            max_per_address: DEFAULT_MAX_PER_ADDRESS,
        }
    }
}

impl From<World> for Config {
    /// One world that is open to all.
    fn from(world: World) -> Self {
        Self { worlds: vec![WorldConfig { world, ..WorldConfig::default() }], ..Self::default() }
    }
}
