//! Accepts HTTP connections. `axum::serve` would wait for a request's headers for ever.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{Router, extract::ConnectInfo, serve::Listener};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use nearmesh_signaling::{AddressLimiter, Lifetime};
use tokio::{net::TcpListener, time::timeout};

/// How long a connection may idle before a request, or take over its headers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// Other applications' cookies for the same host come along too.
const MAX_HEADERS: usize = 64 * 1024;
/// How long a response that is under way may hold up a shutdown.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

pub(crate) async fn serve(mut listener: TcpListener, app: Router, addresses: Arc<AddressLimiter>, lifetime: Lifetime) {
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADERS);
    while let Some((stream, remote)) = lifetime.stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        let Some(seat) = addresses.seat(remote.ip()) else { continue };
        // Signaling and relayed packets are small and urgent. This fails only on a connection that is already lost.
        let _ = stream.set_nodelay(true);
        let app = TowerToHyperService::new(app.clone());
        let service = service_fn(move |mut request| {
            request.extensions_mut().insert(ConnectInfo(remote));
            app.call(request)
        });
        let connection = protocol.serve_connection(TokioIo::new(stream), service).with_upgrades();
        let stop = lifetime.stop.clone();
        lifetime.tasks.spawn(async move {
            let (_seat, mut connection) = (seat, pin!(connection));
            if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(SHUTDOWN_GRACE, connection).await;
            }
        });
    }
}
