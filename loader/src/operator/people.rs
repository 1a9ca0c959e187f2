//! Who is connected; kicks, bans and announcements.

use std::time::{Duration, SystemTime};

use axum::{
    Json,
    body::Body,
    extract::{Path, Query, rejection::QueryRejection},
    http::StatusCode,
};
use nearmesh_lobby::{Command, OperatorError};
use nearmesh_overlay::{
    PeerId, Time,
    limits::{MAX_ANNOUNCEMENT, MAX_PAGE},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tracing::info;

use super::{ApiError, Named, read_body};
use crate::persistence::Failure;

/// The start of the year 9999. RFC 3339 has no later years.
const LAST_DATE: Duration = Duration::from_secs(253_370_764_800);

type Answer = Result<Json<Value>, ApiError>;

#[derive(Deserialize)]
pub(super) struct Page<T> {
    after: Option<T>,
    limit: Option<usize>,
}

impl<T> Page<T> {
    fn size(&self) -> usize {
        self.limit.map_or(MAX_PAGE, |limit| limit.min(MAX_PAGE))
    }
}

#[derive(Deserialize)]
pub(super) struct KickOptions {
    /// Kicks a peer that is not connected, as one may stay with its neighbours without the loader.
    #[serde(default)]
    absent: bool,
}

pub(super) async fn peers(Named(persistence): Named, page: Result<Query<Page<PeerId>>, QueryRejection>) -> Answer {
    let Query(page) = page?;
    let peers: Vec<_> = persistence.door.with_lobby(|lobby, _| lobby.connected(page.after).take(page.size()).collect());
    let rows = peers.iter().map(|peer| json!({ "id": peer.id, "subject": peer.subject, "since": date(peer.since) }));
    Ok(Json(rows.collect()))
}

pub(super) async fn kick(
    Named(persistence): Named,
    Path((world, id)): Path<(String, String)>,
    options: Result<Query<KickOptions>, QueryRejection>,
) -> Answer {
    let id: PeerId = id.parse().map_err(ApiError::bad_request)?;
    if !options?.absent && persistence.door.with_lobby(|lobby, _| lobby.capabilities_of(id)).is_none() {
        let problem = format!("the peer {id} is not connected; add ?absent=true to shut it out all the same");
        return Err(ApiError(StatusCode::NOT_FOUND, problem));
    }
    let outcome = persistence.command(Command::Kick(id)).await;
    conclude(outcome, "the peer is kicked", || info!(world, peer = %id, "kicked"))?;
    Ok(Json(json!({ "kicked": id })))
}

pub(super) async fn bans(Named(persistence): Named, page: Result<Query<Page<String>>, QueryRejection>) -> Answer {
    let Query(page) = page?;
    persistence.refresh().await?;
    let bans: Vec<_> =
        persistence.door.with_lobby(|lobby, _| lobby.bans(page.after.as_deref()).take(page.size()).collect());
    Ok(Json(bans.iter().map(|ban| json!({ "subject": ban.subject, "since": date(ban.since) })).collect()))
}

pub(super) async fn ban(Named(persistence): Named, Path((world, subject)): Path<(String, String)>) -> Answer {
    if !persistence.needs_token {
        let problem = "a ban needs a subject, and this world asks for no token; set jwt_secret or the like, or kick";
        return Err(ApiError(StatusCode::CONFLICT, problem.into()));
    }
    let outcome = persistence.command(Command::Ban(subject.clone())).await;
    conclude(outcome, "the subject is banned", || info!(world, ?subject, "banned"))?;
    Ok(Json(json!({ "banned": subject })))
}

/// It writes even if the lobby has no such ban, as an earlier attempt may have failed at the store.
pub(super) async fn unban(Named(persistence): Named, Path((world, subject)): Path<(String, String)>) -> Answer {
    let outcome = persistence.command(Command::Unban(subject.clone())).await;
    conclude(outcome, "the subject may join", || info!(world, ?subject, "unbanned"))?;
    Ok(Json(json!({ "unbanned": subject })))
}

pub(super) async fn announce(Named(persistence): Named, body: Body) -> Answer {
    let body = read_body(body, MAX_ANNOUNCEMENT, "an announcement").await?;
    let json: &RawValue = serde_json::from_slice(&body).map_err(|error| {
        ApiError::bad_request(format_args!("an announcement must be JSON, such as {{\"text\": \"Hello\"}}: {error}"))
    })?;
    let outcome = persistence.command(Command::Announce(json.get().into())).await;
    let peers = persistence.door.with_lobby(|lobby, _| lobby.audience());
    conclude(outcome, "it is announced", || info!(world = persistence.world.name, peers, "announced"))?;
    Ok(Json(json!({ "peers": peers })))
}

/// Calls `log` if the command is in force. `done` says what that means.
fn conclude(outcome: Result<(), Failure<OperatorError>>, done: &str, log: impl FnOnce()) -> Result<(), ApiError> {
    if let Ok(()) | Err(Failure::NotLasting(_)) = outcome {
        log();
    }
    outcome.map_err(|failure| match failure {
        Failure::Refused(error) => error.into(),
        Failure::Store(error) => error.into(),
        Failure::NotLasting(error) => {
            let ApiError(status, problem) = error.into();
            ApiError(status, format!("{done}, but only until the loader restarts: {problem}"))
        }
    })
}

fn date(time: Time) -> String {
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + (time - Time::ZERO).min(LAST_DATE)).to_string()
}
