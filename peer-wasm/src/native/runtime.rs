//! Tokio as `webrtc` sees it, made cheap for many quiet links.

use std::{
    io::{self, IoSliceMut},
    net::SocketAddr,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use futures::future::BoxFuture;
use nearmesh_overlay::Time;
use tokio::{io::ReadBuf, net::UdpSocket, sync::Notify};
use webrtc::runtime::{
    AsyncInterval, AsyncTcpListener, AsyncTcpStream, AsyncUdpSocket, JoinHandle, RecvMeta, Runtime, TokioRuntime,
    Transmit,
};

use super::{EPOCH, now, traffic::Traffic};

/// One connection's runtime, whose clock and timers follow its [`Traffic`].
#[derive(Debug, Clone, Default)]
pub(super) struct LinkRuntime(Arc<Timing>);

#[derive(Debug, Default)]
struct Timing {
    traffic: Mutex<Traffic>,
    restarted: Notify,
}

impl LinkRuntime {
    pub(super) fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.0.traffic.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn restart_clock(&self) {
        self.traffic().restart_clock(now());
        self.0.restarted.notify_one();
    }
}

impl Runtime for LinkRuntime {
    fn now(&self) -> Instant {
        *EPOCH + (self.traffic().clock(now()) - Time::ZERO)
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let mut traffic = self.traffic();
        if traffic.note_turn() {
            return Box::pin(async {});
        }
        if traffic.is_clock_stopped() {
            let timing = self.0.clone();
            return Box::pin(async move { timing.restarted.notified().await });
        }
        match traffic.sleep(now(), duration) {
            Some(duration) => Box::pin(tokio::time::sleep(duration)),
            None => Box::pin(async {}),
        }
    }

    /// A plain socket: the stock one offloads segmentation, for which each connection keeps 190 KiB of buffers.
    fn wrap_udp_socket(&self, socket: std::net::UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        socket.set_nonblocking(true)?;
        Ok(Arc::new(PlainSocket { socket: UdpSocket::from_std(socket)?, runtime: self.clone() }))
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
    runtime: LinkRuntime,
}

impl AsyncUdpSocket for PlainSocket {
    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn poll_send(&self, cx: &mut Context<'_>, transmit: &Transmit<'_>) -> Poll<io::Result<usize>> {
        self.runtime.traffic().sent(transmit.contents.len());
        self.socket.poll_send_to(cx, transmit.contents, transmit.destination)
    }

    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        if !self.runtime.traffic().may_receive() {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let mut buffer = ReadBuf::new(&mut buffers[0]);
        meta[0].addr = ready!(self.socket.poll_recv_from(cx, &mut buffer))?;
        meta[0].len = buffer.filled().len();
        meta[0].stride = meta[0].len;
        self.runtime.traffic().received(now(), meta[0].len);
        Poll::Ready(Ok(1))
    }
}
