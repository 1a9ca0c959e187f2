//! The routes by which an operator runs a world: its peers, bans, announcements and objects.

mod error;
mod lines;
mod objects;
mod people;

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    extract::{FromRequestParts, Path},
    http::{StatusCode, request::Parts},
    routing::{delete, get, post, put},
};
use serde::Deserialize;

use self::error::ApiError;
use crate::persistence::Persistence;

/// Windows tools put it at the start of a UTF-8 file.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

type Worlds = Arc<HashMap<String, Arc<Persistence>>>;

/// They check no token themselves.
pub(crate) fn routes(persisted: HashMap<String, Arc<Persistence>>) -> Router {
    Router::new()
        .route("/api/worlds/{name}/peers", get(people::peers))
        .route("/api/worlds/{name}/peers/{id}", delete(people::kick))
        .route("/api/worlds/{name}/bans", get(people::bans))
        // A subject may hold slashes, and a proxy may decode them.
        .route("/api/worlds/{name}/bans/{*subject}", put(people::ban).delete(people::unban))
        .route("/api/worlds/{name}/announcements", post(people::announce))
        .route("/api/worlds/{name}/objects", get(objects::export).put(objects::import))
        .route("/api/worlds/{name}/objects/map", get(objects::map))
        .with_state(Arc::new(persisted))
}

/// The world that the path names.
struct Named(Arc<Persistence>);

impl FromRequestParts<Worlds> for Named {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, persisted: &Worlds) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct Segments {
            name: String,
        }
        let Path(Segments { name }) = Path::from_request_parts(parts, persisted).await?;
        let missing = || ApiError(StatusCode::NOT_FOUND, format!("there is no world named {name:?}"));
        persisted.get(&name).cloned().map(Self).ok_or_else(missing)
    }
}

/// A request's body, without any byte order mark.
async fn read_body(body: Body, limit: usize, what: &str) -> Result<Bytes, ApiError> {
    let too_large = |_| ApiError(StatusCode::PAYLOAD_TOO_LARGE, format!("{what} is at most {limit} bytes long"));
    let bytes = to_bytes(body, limit).await.map_err(too_large)?;
    Ok(bytes.slice_ref(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes)))
}
