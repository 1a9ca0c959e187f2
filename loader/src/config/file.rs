//! The top level of the configuration file.

use std::{
    collections::{BTreeMap, HashMap},
    num::NonZeroU32,
    path::PathBuf,
};

use axum::http::uri::Authority;
use nearmesh_signaling::{Ice, TurnLogin};
use serde::Deserialize;
use toml::Spanned;

use super::{
    Config, ConfigError, DEFAULT_MAX_PER_ADDRESS, DEFAULT_STORE,
    source::{ConfigText, Setting},
    world::WorldTable,
};
use crate::cluster::is_redis_url;

/// Each has a monitor with a thread of its own.
const MAX_WORLDS: usize = 1000;
/// Of each kind. Every link asks all of them, and they travel in one frame.
const MAX_ICE_URLS: usize = 16;
const MAX_ICE_URL_LENGTH: usize = 300;
/// Every peer holds a credential against which it can test guesses.
const MIN_TURN_SECRET: usize = 16;
/// In bytes. STUN allows no longer user name (RFC 8489, section 14.3).
const MAX_TURN_LOGIN: usize = 508;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    admin_token: Setting<String>,
    key_file: Option<PathBuf>,
    store: Setting<PathBuf>,
    max_per_address: Option<NonZeroU32>,
    stun: Vec<Spanned<String>>,
    turn: Vec<Spanned<String>>,
    turn_secret: Setting<String>,
    turn_username: Setting<String>,
    turn_credential: Setting<String>,
    worlds: BTreeMap<Spanned<String>, WorldTable>,
}

pub(super) fn parse(source: &ConfigText) -> Result<Config, ConfigError> {
    if source.text.trim().is_empty() {
        // After a copy that failed, the defaults would open a guarded world to all.
        return Err(source.error_at(0, "the file is empty"));
    }
    let file: ConfigFile = source.deserialize()?;
    let ice = ice(source, &file)?;
    let admin_token = file.admin_token.map(|token| {
        token.get_ref().parse().map_err(|error| source.error(&token, format_args!("admin_token {error}")))
    });
    if let Some(path) = &file.store {
        Config::check_store(path.get_ref()).map_err(|problem| source.error(path, format_args!("store {problem}")))?;
    }
    let mut tables = Vec::from_iter(file.worlds);
    tables.sort_by_key(|(name, _)| name.span().start);
    if let Some((name, _)) = tables.get(MAX_WORLDS) {
        return Err(source.error(name, format_args!("a loader serves at most {MAX_WORLDS} worlds")));
    }
    let mut issuers = HashMap::new();
    Ok(Config {
        admin_token: admin_token.transpose()?,
        worlds: tables
            .iter()
            .map(|(name, table)| table.resolve(source, name, &mut issuers))
            .collect::<Result<_, _>>()?,
        ice,
        key_file: file.key_file.map(|path| source.resolve(&path)),
        store: file.store.map_or(DEFAULT_STORE.into(), |store| {
            if is_redis_url(store.get_ref()) { store.into_inner() } else { source.resolve(store.get_ref()) }
        }),
        max_per_address: file.max_per_address.unwrap_or(DEFAULT_MAX_PER_ADDRESS),
    })
}

fn ice(source: &ConfigText, file: &ConfigFile) -> Result<Ice, ConfigError> {
    let turn_login = turn_login(source, file)?;
    if let Some(url) = file.turn.first().filter(|_| file.turn_secret.is_none() && turn_login.is_none()) {
        let problem =
            "turn needs turn_secret, which is coturn's static-auth-secret, or turn_username and turn_credential";
        return Err(source.error(url, problem));
    }
    if let Some(secret) = file.turn_secret.as_ref().filter(|secret| secret.get_ref().len() < MIN_TURN_SECRET) {
        let advice = "`openssl rand -hex 32` makes one";
        return Err(source
            .error(secret, format_args!("turn_secret must be at least {MIN_TURN_SECRET} characters long; {advice}")));
    }
    let urls = |kind: &str, urls: &[Spanned<String>], example: &str| {
        if let Some(url) = urls.get(MAX_ICE_URLS) {
            return Err(source.error(url, format_args!("{kind} takes at most {MAX_ICE_URLS} URLs")));
        }
        let read = |url: &Spanned<String>| {
            ice_url(kind, url.get_ref())
                .ok_or_else(|| source.error(url, format_args!("{kind} must list URLs such as \"{example}\"")))
        };
        urls.iter().map(read).collect()
    };
    Ok(Ice {
        stun: urls("stun", &file.stun, "stun:example.com:3478")?,
        turn: urls("turn", &file.turn, "turn:example.com:3478?transport=tcp")?,
        turn_secret: file.turn_secret.clone().map(Spanned::into_inner).unwrap_or_default(),
        turn_login,
    })
}

fn turn_login(source: &ConfigText, file: &ConfigFile) -> Result<Option<TurnLogin>, ConfigError> {
    let read = |key: &str, value: &Spanned<String>| match value.get_ref().len() {
        1..=MAX_TURN_LOGIN => Ok(value.get_ref().clone()),
        _ => Err(source.error(value, format_args!("{key} must be 1 to {MAX_TURN_LOGIN} bytes long"))),
    };
    match (&file.turn_username, &file.turn_credential) {
        (None, None) => Ok(None),
        (Some(value), _) | (_, Some(value)) if file.turn_secret.is_some() => {
            Err(source.error(value, "give turn_secret, or turn_username and turn_credential, not both"))
        }
        (Some(value), None) => Err(source.error(value, "turn_username needs turn_credential")),
        (None, Some(value)) => Err(source.error(value, "turn_credential needs turn_username")),
        (Some(username), Some(credential)) => Ok(Some(TurnLogin {
            username: read("turn_username", username)?,
            credential: read("turn_credential", credential)?,
        })),
    }
}

/// The forms of RFC 7064 and RFC 7065. A browser that is handed any other throws on every link.
fn ice_url(kind: &str, text: &str) -> Option<String> {
    let url = text.trim().to_ascii_lowercase();
    let rest = url.strip_prefix(kind)?;
    let mut server = rest.strip_prefix(':').or(rest.strip_prefix("s:"))?;
    if kind == "turn" {
        server = server.strip_suffix("?transport=udp").or(server.strip_suffix("?transport=tcp")).unwrap_or(server);
    }
    let authority: Authority = server.parse().ok()?;
    let host = authority.host();
    let port = server.strip_prefix(host)?;
    let is_valid_port = port.is_empty() || authority.port_u16().is_some_and(|port| port != 0);
    (!host.is_empty() && is_valid_port && !server.contains('@') && url.len() <= MAX_ICE_URL_LENGTH).then_some(url)
}
