//! Keeps the dashboard, its data and the operator's routes from strangers.

use std::{net::IpAddr, str::FromStr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;
use thiserror::Error;

const MIN_LENGTH: usize = 16;
/// A request with one of these has come through a proxy, and so from anywhere.
const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

/// The bearer token that opens the dashboard and its data.
#[derive(Clone)]
pub struct AdminToken(Arc<str>);

/// An admin token could be guessed, or could not travel in a header.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
#[error("must be at least {MIN_LENGTH} ASCII characters with no space; `openssl rand -hex 16` makes one")]
pub struct AdminTokenError;

impl FromStr for AdminToken {
    type Err = AdminTokenError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_valid = text.len() >= MIN_LENGTH && text.bytes().all(|byte| byte.is_ascii_graphic());
        if is_valid { Ok(Self(text.into())) } else { Err(AdminTokenError) }
    }
}

impl AdminToken {
    pub(crate) fn random() -> Self {
        Self(hex::encode(&crate::key::random()[..16]).into())
    }

    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }
}

#[derive(Clone)]
pub(crate) struct Guard {
    pub(crate) token: AdminToken,
    /// The listener is on loopback and the operator chose no token, so this machine's own users need none to read.
    pub(crate) trusts_local: bool,
}

impl Guard {
    /// A change always needs the token, as any web page can make this machine's browser send a request.
    fn allows(&self, request: &Request) -> bool {
        let headers = request.headers();
        let given = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let has_token = given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && token.trim().as_bytes().ct_eq(self.token.0.as_bytes()).into()
        });
        has_token || (self.trusts_local && request.method().is_safe() && is_local(headers))
    }
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Any other `Host` means a proxy, or DNS rebinding by a web page.
fn is_local(headers: &HeaderMap) -> bool {
    let Some(Ok(authority)) = text(headers, header::HOST).map(Authority::from_str) else { return false };
    let host = authority.host().trim_matches(['[', ']']);
    let loopback = host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    loopback && !PROXY_HEADERS.iter().any(|name| headers.contains_key(*name))
}

fn unauthorized(body: impl IntoResponse) -> Response {
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], body).into_response()
}

pub(crate) async fn guard_data(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    if guard.allows(&request) {
        next.run(request).await
    } else {
        unauthorized("This needs the loader's admin token, as `Authorization: Bearer TOKEN`.\n")
    }
}

/// Without the token the page is still sent, with status 401: it holds no data, and it asks the user for the token.
pub(crate) async fn guard_page(State(guard): State<Guard>, mut request: Request, next: Next) -> Response {
    if guard.allows(&request) {
        return next.run(request).await;
    }
    request.headers_mut().remove(header::IF_NONE_MATCH);
    unauthorized(next.run(request).await)
}
