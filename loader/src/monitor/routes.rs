//! The HTTP routes over the monitors' frames.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::json;

use super::{
    Monitor, MonitorInput,
    frame::{Frame, WorldStatus},
    live::{Live, LiveQuery},
    metrics,
};

/// Frames come every second. A page that waits longer gets the old one again.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const OPEN_METRICS: &str = "application/openmetrics-text";

type Monitors = State<Arc<[Monitor]>>;

/// `/api/worlds`, what lies under it, and `/metrics`. They give away positions, and check no token themselves.
pub(crate) fn routes(monitors: Vec<Monitor>) -> Router {
    Router::new()
        .route("/api/worlds", get(worlds))
        .route("/api/worlds/{name}", get(world))
        .route("/api/worlds/{name}/live", get(live))
        .route("/metrics", get(metrics))
        .with_state(monitors.into())
}

struct NoSuchWorld(String);

impl IntoResponse for NoSuchWorld {
    fn into_response(self) -> Response {
        let error = format!("there is no world named {:?}", self.0);
        (StatusCode::NOT_FOUND, Json(json!({ "error": error }))).into_response()
    }
}

fn find(monitors: &[Monitor], name: String) -> Result<&Monitor, NoSuchWorld> {
    monitors.iter().find(|monitor| monitor.frame().world.name == name).ok_or(NoSuchWorld(name))
}

async fn worlds(State(monitors): Monitors) -> Json<Vec<WorldStatus>> {
    Json(monitors.iter().map(|monitor| monitor.frame().status.clone()).collect())
}

async fn world(State(monitors): Monitors, Path(name): Path<String>) -> Result<Json<WorldStatus>, NoSuchWorld> {
    Ok(Json(find(&monitors, name)?.frame().status.clone()))
}

async fn live(
    State(monitors): Monitors,
    Path(name): Path<String>,
    Query(query): Query<LiveQuery>,
) -> Result<Response, NoSuchWorld> {
    let monitor = find(&monitors, name)?;
    monitor.send(nearmesh_signaling::now(), MonitorInput::Watch);
    // A page that is one frame ahead got that from a sibling. One that is further ahead saw a loader before a restart.
    let is_new = |frame: &Frame| frame.number != query.after && frame.number + 1 != query.after;
    let mut frames = monitor.frames.clone();
    _ = tokio::time::timeout(LONGEST_WAIT, frames.wait_for(|frame| frame.is_whole && (!query.wait || is_new(frame))))
        .await;
    let frame = monitor.frame();
    let answer = tokio::task::spawn_blocking(move || Json(Live::new(&frame, &query)).into_response());
    Ok(answer.await.unwrap_or_else(|_| StatusCode::SERVICE_UNAVAILABLE.into_response()))
}

/// The text is valid in both formats, and a browser shows it only as `text/plain`.
async fn metrics(State(monitors): Monitors, headers: HeaderMap) -> Response {
    let accept = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default();
    let format = if accept.contains(OPEN_METRICS) {
        format!("{OPEN_METRICS}; version=1.0.0; charset=utf-8")
    } else {
        "text/plain; version=0.0.4; charset=utf-8".into()
    };
    ([(header::CONTENT_TYPE, format)], metrics::encode(monitors.iter().map(Monitor::frame).collect())).into_response()
}
