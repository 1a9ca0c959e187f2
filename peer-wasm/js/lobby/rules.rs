//! The options of `createWorld`, and the tokens that `testing/tokens.js` makes.

use nearmesh_lobby::{Admitted, Host, Lobby, LobbyLimits, ObjectStore};
use nearmesh_overlay::{Axis, World, store::ObjectRules};
use serde::Deserialize;

const MAX_STORED_OBJECTS: u32 = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Rules {
    name: Option<String>,
    size: Option<f64>,
    origin: Option<[f64; 2]>,
    up: Option<Axis>,
    aoi: Option<f64>,
    max_aoi: Option<f64>,
    max_peers: Option<usize>,
    directory: Option<bool>,
    max_stored_objects: Option<u32>,
    max_objects_each: Option<u32>,
    objects_open: Option<bool>,
}

impl Rules {
    pub(crate) fn parse(json: &str) -> Result<Self, String> {
        // By way of a value, so that an error names no line and column.
        serde_json::from_str(json).and_then(serde_json::from_value).map_err(|error| format!("createWorld: {error}"))
    }

    pub(crate) fn lobby(self, seed: [u8; 32]) -> Result<Lobby, String> {
        let mut world = World::default();
        world.name = self.name.unwrap_or(world.name);
        world.size = self.size.unwrap_or(world.size);
        world.origin = self.origin.unwrap_or(world.origin);
        world.up = self.up.unwrap_or(world.up);
        world.aoi = self.aoi.unwrap_or(self.max_aoi.map_or(world.aoi, |most| most.min(world.aoi)));
        world.max_aoi = self.max_aoi.unwrap_or(world.max_aoi.max(world.aoi));
        world.check().map_err(|error| format!("createWorld: {error}").replace("max_aoi", "maxAoi"))?;

        let mut limits = LobbyLimits::default();
        limits.max_peers = self.max_peers.unwrap_or(limits.max_peers);
        limits.directory = self.directory.unwrap_or(true);
        let default = ObjectRules::default();
        let objects = ObjectRules {
            max_stored: self.max_stored_objects.unwrap_or(MAX_STORED_OBJECTS),
            max_each: self.max_objects_each.unwrap_or(default.max_each),
            open: self.objects_open.unwrap_or(default.open),
        };
        let store = ObjectStore::new(world.clone(), objects, Some(Vec::new()));
        Ok(Lobby::new(world, seed, seed).with_limits(limits).with_objects(store).with_host(Trusting))
    }
}

#[derive(Deserialize)]
struct Verdict {
    subject: Option<String>,
    claims: Option<String>,
    refusal: Option<String>,
}

/// Takes each token for its own verdict, and admits a peer that has none.
struct Trusting;

impl Host for Trusting {
    fn admit(&self, token: Option<&str>) -> Result<Admitted, String> {
        let Some(token) = token.filter(|token| !token.is_empty()) else { return Ok(Admitted::default()) };
        let Verdict { subject, claims, refusal } = serde_json::from_str(token).map_err(|_| "the token is malformed")?;
        refusal.map_or(Ok(Admitted { subject, claims }), Err)
    }
}
