//! Tokio as `webrtc` sees it, made cheap for many quiet links.

use std::{
    io::{self, IoSliceMut},
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::future::BoxFuture;
use nearmesh_overlay::Time;
use tokio::{io::ReadBuf, net::UdpSocket};
use webrtc::runtime::{
    AsyncInterval, AsyncTcpListener, AsyncTcpStream, AsyncUdpSocket, JoinHandle, RecvMeta, Runtime, TokioRuntime,
    Transmit,
};

use super::now;

/// SCTP has sent its delayed acknowledgement by this long after a datagram arrives.
const ACKNOWLEDGED: Duration = Duration::from_millis(200);
/// The shortest sleep of an open link that owes no acknowledgement.
const DOZE: Duration = Duration::from_secs(1);

/// One connection's runtime.
///
/// The ICE agent wakes every 200 ms for life, whatever its settings, and that is most of what an idle link costs. Any
/// packet in or out also serves the timers that are due, so an open link can sleep through those ticks.
#[derive(Debug, Default)]
pub(super) struct LinkRuntime {
    open: AtomicBool,
    /// When a datagram last arrived, in microseconds.
    heard: Arc<AtomicU64>,
}

impl LinkRuntime {
    pub(super) fn link_opened(&self) {
        self.open.store(true, Relaxed);
    }
}

impl Runtime for LinkRuntime {
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let dozing = self.open.load(Relaxed) && now() - Time::from_micros(self.heard.load(Relaxed)) > ACKNOWLEDGED;
        Box::pin(tokio::time::sleep(if dozing { duration.max(DOZE) } else { duration }))
    }

    /// A plain socket: the stock one offloads segmentation, for which each connection keeps 190 KiB of buffers.
    fn wrap_udp_socket(&self, socket: std::net::UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        socket.set_nonblocking(true)?;
        Ok(Arc::new(PlainSocket { socket: UdpSocket::from_std(socket)?, heard: self.heard.clone() }))
    }

    fn spawn(&self, future: BoxFuture<'static, ()>) -> Box<dyn JoinHandle> {
        TokioRuntime.spawn(future)
    }

    fn wrap_tcp_listener(&self, listener: std::net::TcpListener) -> io::Result<Arc<dyn AsyncTcpListener>> {
        TokioRuntime.wrap_tcp_listener(listener)
    }

    fn connect_tcp(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Arc<dyn AsyncTcpStream>>> {
        TokioRuntime.connect_tcp(address)
    }

    fn resolve_host<'a>(&'a self, host: &'a str) -> BoxFuture<'a, io::Result<Vec<SocketAddr>>> {
        TokioRuntime.resolve_host(host)
    }

    fn interval(&self, period: Duration) -> Box<dyn AsyncInterval> {
        TokioRuntime.interval(period)
    }

    fn block_on(&self, future: Pin<Box<dyn Future<Output = ()> + '_>>) {
        TokioRuntime.block_on(future);
    }

    fn yield_now(&self) -> BoxFuture<'static, ()> {
        TokioRuntime.yield_now()
    }
}

#[derive(Debug)]
struct PlainSocket {
    socket: UdpSocket,
    heard: Arc<AtomicU64>,
}

impl AsyncUdpSocket for PlainSocket {
    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn poll_send(&self, cx: &mut Context<'_>, transmit: &Transmit<'_>) -> Poll<io::Result<usize>> {
        self.socket.poll_send_to(cx, transmit.contents, transmit.destination)
    }

    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(&mut buffers[0]);
        meta[0].addr = ready!(self.socket.poll_recv_from(cx, &mut buffer))?;
        meta[0].len = buffer.filled().len();
        meta[0].stride = meta[0].len;
        self.heard.store(now().as_micros(), Relaxed);
        Poll::Ready(Ok(1))
    }
}
