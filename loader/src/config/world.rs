//! A `[worlds.NAME]` table of the configuration file.

use std::{collections::HashMap, fs, num::NonZeroU32, path::PathBuf};

use nearmesh_lobby::LobbyLimits;
use nearmesh_overlay::{Axis, World, store::ObjectRules};
use nearmesh_signaling::{Admission, Jwks};
use serde::Deserialize;
use toml::Spanned;

use super::{
    ConfigError, WorldConfig,
    source::{ConfigText, Setting},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a world's table, such as [worlds.main]")]
pub(super) struct WorldTable {
    size: Setting<f64>,
    origin: Setting<Vec<f64>>,
    up: Setting<String>,
    aoi: Setting<f64>,
    max_aoi: Setting<f64>,
    method: Setting<String>,
    mnua: Setting<u32>,
    monitor: Setting<bool>,
    arrival_hints: Setting<bool>,
    max_peers: Option<NonZeroU32>,
    relay_kbps: Option<u32>,
    total_relay_kbps: Option<u32>,
    directory: Option<bool>,
    refuse_older_peers: Option<bool>,
    max_stored_objects: Option<u32>,
    max_objects_each: Option<u32>,
    objects_open: Option<bool>,
    jwt_secret: Setting<String>,
    jwt_public_key: Setting<PathBuf>,
    jwt_jwks_url: Setting<String>,
    jwt_audience: Setting<String>,
    jwt_issuer: Setting<String>,
    jwt_claims: Setting<Vec<String>>,
}

fn value<T: Copy>(key: &Setting<T>) -> Option<T> {
    key.as_ref().map(|value| *value.get_ref())
}

fn offset<T>(key: &Setting<T>) -> Option<usize> {
    key.as_ref().map(|value| value.span().start)
}

impl WorldTable {
    /// `issuers` lets the worlds that name one URL share its keys.
    pub(super) fn resolve(
        &self,
        source: &ConfigText,
        name: &Spanned<String>,
        issuers: &mut HashMap<String, Jwks>,
    ) -> Result<WorldConfig, ConfigError> {
        let mut limits = LobbyLimits::default();
        limits.max_peers = self.max_peers.map_or(limits.max_peers, |most| most.get() as usize);
        limits.relay_kbps = self.relay_kbps.unwrap_or(limits.relay_kbps);
        limits.total_relay_kbps = self.total_relay_kbps.unwrap_or(limits.total_relay_kbps);
        limits.directory = self.directory.unwrap_or(limits.directory);
        limits.refuse_older_peers = self.refuse_older_peers.unwrap_or(limits.refuse_older_peers);
        limits.arrival_hints = value(&self.arrival_hints);
        if let (Some(hints), Some(false)) =
            (self.arrival_hints.as_ref().filter(|on| *on.get_ref()), value(&self.monitor))
        {
            return Err(source.error(hints, "arrival_hints tell the loader positions, which monitor = false rules out"));
        }
        let world = self.world(source, name)?;
        let jwks = self.jwks(source)?.map(|jwks| issuers.entry(jwks.url().to_string()).or_insert(jwks).clone());
        Ok(WorldConfig {
            admission: self.admission(source, &world.name, jwks.as_ref())?,
            world,
            limits,
            objects: self.object_rules(),
            jwks,
        })
    }

    fn object_rules(&self) -> ObjectRules {
        let default = ObjectRules::default();
        ObjectRules {
            max_stored: self.max_stored_objects.unwrap_or(default.max_stored),
            max_each: self.max_objects_each.unwrap_or(default.max_each),
            open: self.objects_open.unwrap_or(default.open),
        }
    }

    fn jwks(&self, source: &ConfigText) -> Result<Option<Jwks>, ConfigError> {
        let Some(url) = &self.jwt_jwks_url else { return Ok(None) };
        if self.jwt_secret.is_some() || self.jwt_public_key.is_some() {
            return Err(source.error(url, "give only one of jwt_secret, jwt_public_key and jwt_jwks_url"));
        }
        url.get_ref().parse().map(Some).map_err(|error| source.error(url, format_args!("jwt_jwks_url {error}")))
    }

    fn world(&self, source: &ConfigText, name: &Spanned<String>) -> Result<World, ConfigError> {
        let mut world = World::default();
        world.name.clone_from(name.get_ref());
        world.size = value(&self.size).unwrap_or(world.size);
        world.aoi = value(&self.aoi).unwrap_or(value(&self.max_aoi).map_or(world.aoi, |most| most.min(world.aoi)));
        world.max_aoi = value(&self.max_aoi).unwrap_or(world.max_aoi.max(world.aoi));
        world.mnua = value(&self.mnua).unwrap_or(world.mnua);
        world.monitor = value(&self.monitor).unwrap_or(world.monitor);
        if let Some(origin) = &self.origin {
            let problem = "origin must be two numbers, the least corner on the ground, such as [-100, -100]";
            world.origin = origin.get_ref()[..].try_into().map_err(|_| source.error(origin, problem))?;
        }
        if let Some(up) = &self.up {
            world.up = match up.get_ref().trim() {
                "y" | "Y" => Axis::Y,
                "z" | "Z" => Axis::Z,
                _ => return Err(source.error(up, "up must be \"y\" or \"z\"")),
            };
        }
        if let Some(method) = &self.method {
            let parsed = method.get_ref().trim().parse();
            world.method =
                parsed.map_err(|expected| source.error(method, format_args!("unknown method, {expected}")))?;
        }
        let Err(mut error) = world.check_for_serving() else { return Ok(world) };
        if error.key == "max_aoi" && self.max_aoi.is_none() {
            error.key = "aoi";
        }
        let place = match error.key {
            "size" => offset(&self.size),
            "origin" => offset(&self.origin),
            "aoi" => offset(&self.aoi),
            "max_aoi" => offset(&self.max_aoi),
            "mnua" => offset(&self.mnua),
            "monitor" => offset(&self.monitor),
            _ => None,
        };
        Err(source.error_at(place.unwrap_or(name.span().start), error))
    }

    fn admission(
        &self,
        source: &ConfigText,
        world: &str,
        jwks: Option<&Jwks>,
    ) -> Result<Option<Admission>, ConfigError> {
        let mut admission = match (&self.jwt_secret, &self.jwt_public_key, jwks) {
            (_, _, Some(jwks)) => Admission::with_published_keys(world, &jwks.url().to_string(), jwks.keys()),
            (Some(_), Some(file), _) => return Err(source.error(file, "give jwt_secret or jwt_public_key, not both")),
            (Some(secret), None, _) => Admission::with_secret(world, secret.get_ref())
                .map_err(|error| source.error(secret, format_args!("jwt_secret {error}")))?,
            (None, Some(file), _) => {
                let path = source.resolve(file.get_ref());
                let pem = fs::read_to_string(&path)
                    .map_err(|error| source.error(file, format_args!("cannot read {}: {error}", path.display())))?;
                Admission::with_public_key(world, &pem)
                    .map_err(|error| source.error(file, format_args!("jwt_public_key {error}")))?
            }
            (None, None, None) => {
                // The operator means to check tokens, and would get a world that is open to all.
                let problem = "jwt_audience, jwt_issuer and jwt_claims need jwt_secret, jwt_public_key or jwt_jwks_url";
                let stray = offset(&self.jwt_audience).or(offset(&self.jwt_issuer)).or(offset(&self.jwt_claims));
                return stray.map_or(Ok(None), |place| Err(source.error_at(place, problem)));
            }
        };
        if let Some(audience) = &self.jwt_audience {
            admission.require_audience(audience.get_ref());
        }
        if let Some(issuer) = &self.jwt_issuer {
            admission.require_issuer(issuer.get_ref());
        }
        if let Some(claims) = &self.jwt_claims {
            admission.share_claims(claims.get_ref().iter().map(|name| name.trim().into()).collect());
        }
        Ok(Some(admission))
    }
}
