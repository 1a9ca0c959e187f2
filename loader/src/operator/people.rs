//! Who is connected; kicks, bans and announcements.

use std::time::{Duration, SystemTime};

use axum::{
    Json,
    body::Body,
    extract::{Path, Query, rejection::QueryRejection},
    http::StatusCode,
};
use nearmesh_lobby::OperatorError;
use nearmesh_overlay::{
    PeerId, Time,
    limits::{MAX_ANNOUNCEMENT, MAX_PAGE},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tracing::info;

use super::{ApiError, Named, read_body};
use crate::{persistence::Failure, store::Change};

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
    let outcome = persistence
        .rule(move |lobby, now| lobby.kick(now, id).map(Change::Kick).inspect(|_| info!(world, peer = %id, "kicked")));
    outcome.await.map_err(|failure| explain(failure, "the peer is kicked"))?;
    Ok(Json(json!({ "kicked": id })))
}

pub(super) async fn bans(Named(persistence): Named, page: Result<Query<Page<String>>, QueryRejection>) -> Answer {
    let Query(page) = page?;
    persistence.store.check_readable()?;
    let bans: Vec<_> =
        persistence.door.with_lobby(|lobby, _| lobby.bans(page.after.as_deref()).take(page.size()).collect());
    Ok(Json(bans.iter().map(|ban| json!({ "subject": ban.subject, "since": date(ban.since) })).collect()))
}

pub(super) async fn ban(Named(persistence): Named, Path((world, subject)): Path<(String, String)>) -> Answer {
    if !persistence.needs_token {
        let problem = "a ban needs a subject, and this world asks for no token; set jwt_secret or the like, or kick";
        return Err(ApiError(StatusCode::CONFLICT, problem.into()));
    }
    let answer = json!({ "banned": subject });
    let outcome = persistence.rule(move |lobby, now| {
        let (ban, order) = lobby.ban(now, &subject)?;
        info!(world, ?subject, "banned");
        Ok(Change::Ban(ban, order))
    });
    outcome.await.map_err(|failure| explain(failure, "the subject is banned"))?;
    Ok(Json(answer))
}

/// It writes even if the lobby has no such ban, as an earlier attempt may have failed at the store.
pub(super) async fn unban(Named(persistence): Named, Path((world, subject)): Path<(String, String)>) -> Answer {
    let answer = json!({ "unbanned": subject });
    let outcome = persistence.rule(move |lobby, now| {
        let order = lobby.unban(now, &subject);
        info!(world, ?subject, "unbanned");
        Ok(Change::Unban(subject, order))
    });
    outcome.await.map_err(|failure| explain(failure, "the subject may join"))?;
    Ok(Json(answer))
}

pub(super) async fn announce(Named(persistence): Named, body: Body) -> Answer {
    let body = read_body(body, MAX_ANNOUNCEMENT, "an announcement").await?;
    let json: &RawValue = serde_json::from_slice(&body).map_err(|error| {
        ApiError::bad_request(format_args!("an announcement must be JSON, such as {{\"text\": \"Hello\"}}: {error}"))
    })?;
    let peers = persistence.door.with_lobby(|lobby, now| lobby.announce(now, json.get().as_bytes()))?;
    info!(world = persistence.world.name, peers, "announced");
    Ok(Json(json!({ "peers": peers })))
}

fn explain(failure: Failure<OperatorError>, done: &str) -> ApiError {
    match failure {
        Failure::Refused(error) => error.into(),
        Failure::Store(error) => {
            let ApiError(status, problem) = error.into();
            ApiError(status, format!("{done}, but only until the loader restarts: {problem}"))
        }
    }
}

fn date(time: Time) -> String {
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + (time - Time::ZERO).min(LAST_DATE)).to_string()
}
