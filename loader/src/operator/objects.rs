//! Export and import of the stored objects, and their places for the dashboard.

use axum::{
    Json,
    body::Body,
    extract::{Query, rejection::QueryRejection},
    http::{StatusCode, header},
    response::IntoResponse,
};
use nearmesh_lobby::ImportError;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tracing::info;

use super::{ApiError, Named, lines, read_body};
use crate::persistence::Failure;

const MAX_IMPORT: usize = 1 << 30;
/// The dashboard gets an even sample of more objects than this.
const MAX_DRAWN: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ImportOptions {
    /// Removes the objects that the file does not have.
    #[serde(default)]
    replace: bool,
}

pub(super) async fn export(Named(persistence): Named) -> Result<impl IntoResponse, ApiError> {
    // An empty answer would pass for a good backup.
    persistence.refresh().await?;
    let mut objects: Vec<_> = persistence.door.with_lobby(|lobby, _| lobby.objects().objects().cloned().collect());
    let text = off_thread(move || {
        objects.sort_unstable_by(|one, other| one.id.cmp(&other.id));
        lines::write(objects.iter().map(AsRef::as_ref))
    });
    let headers = [(header::CONTENT_TYPE, "application/x-ndjson"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, text.await?))
}

pub(super) async fn import(
    Named(persistence): Named,
    options: Result<Query<ImportOptions>, QueryRejection>,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    let body = read_body(body, MAX_IMPORT, "an import").await?;
    let (Query(ImportOptions { replace }), up) = (options?, persistence.world.up);
    persistence.refresh().await?;
    let numbered = off_thread(move || lines::read(&body, up)).await?.map_err(ApiError::bad_request)?;
    let (numbers, objects): (Vec<_>, Vec<_>) = numbered.into_iter().unzip();
    persistence.import(objects, replace).await.map_err(|failure| match failure {
        Failure::Refused(ImportError::Invalid(index, problem)) => {
            ApiError::bad_request(format_args!("line {}: {problem}", numbers[index]))
        }
        Failure::Refused(error) => ApiError(StatusCode::CONFLICT, error.to_string()),
        Failure::Store(error) | Failure::NotLasting(error) => error.into(),
    })?;
    info!(world = persistence.world.name, objects = numbers.len(), replace, "imported");
    Ok(Json(json!({ "imported": numbers.len() })))
}

pub(super) async fn map(Named(persistence): Named) -> Json<Value> {
    let (total, sample): (_, Vec<_>) = persistence.door.with_lobby(|lobby, _| {
        let objects = lobby.objects().objects();
        let total = objects.len();
        (total, objects.step_by(total.div_ceil(MAX_DRAWN).max(1)).cloned().collect())
    });
    let drawn = sample.iter().map(|object| {
        let [first, second, _] = persistence.world.to_local(object.position);
        let ground = [first + persistence.world.origin[0], second + persistence.world.origin[1]];
        json!({ "id": *object.id, "creator": *object.creator, "ground": ground })
    });
    Json(json!({ "total": total, "objects": drawn.collect::<Value>() }))
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, ApiError> {
    spawn_blocking(work).await.map_err(|error| ApiError(StatusCode::SERVICE_UNAVAILABLE, error.to_string()))
}
