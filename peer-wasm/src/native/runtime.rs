//! Tokio as `webrtc` sees it, made cheap for many quiet links.

use std::{
    io::{self, IoSliceMut},
    mem,
    net::SocketAddr,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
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

/// When SCTP's delayed acknowledgement is due after data arrives, with a margin for its own reading of the clock.
const ACK_DELAY: Duration = Duration::from_millis(205);
/// The size of a datagram that holds only an acknowledgement: 28 bytes of SCTP in 37 of DTLS. Data is longer.
const BARE_ACK: usize = 65;
/// The shortest sleep of an open link that owes no acknowledgement. A retransmission may be this much later for it.
const DOZE: Duration = Duration::from_secs(1);

/// What a connection's sockets have seen, from which its next wake-up follows.
#[derive(Debug, Default)]
struct Traffic {
    open: bool,
    just_heard: bool,
    ack_due: Option<Time>,
}

impl Traffic {
    fn received(&mut self, now: Time, size: usize) {
        self.just_heard = true;
        if size > BARE_ACK {
            self.ack_due.get_or_insert(now + ACK_DELAY);
        }
    }

    fn sent(&mut self, size: usize) {
        if size == BARE_ACK {
            self.ack_due = None;
        }
    }

    /// How long to sleep when `webrtc` asks for `wanted`. Whatever wakes it serves all the timers that are due.
    fn sleep(&mut self, now: Time, wanted: Duration) -> Duration {
        let just_heard = mem::take(&mut self.just_heard);
        self.ack_due = self.ack_due.filter(|&due| due > now);
        match self.ack_due {
            // `webrtc` sends its first DTLS flight only on the wake-up after the datagram that completes ICE.
            _ if !self.open && just_heard => Duration::ZERO,
            _ if !self.open => wanted,
            Some(due) => wanted.max(due - now),
            None => wanted.max(DOZE),
        }
    }
}

/// One connection's runtime.
///
/// Each wake-up finds the connection's state out of the cache, so their number is what a link costs. The ICE agent
/// asks for one every 200 ms for life, whatever its settings, and an open link sleeps through those.
#[derive(Debug, Clone, Default)]
pub(super) struct LinkRuntime(Arc<Mutex<Traffic>>);

impl LinkRuntime {
    pub(super) fn link_opened(&self) {
        self.traffic().open = true;
    }

    fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Runtime for LinkRuntime {
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(self.traffic().sleep(now(), duration)))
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
        let mut buffer = ReadBuf::new(&mut buffers[0]);
        meta[0].addr = ready!(self.socket.poll_recv_from(cx, &mut buffer))?;
        meta[0].len = buffer.filled().len();
        meta[0].stride = meta[0].len;
        self.runtime.traffic().received(now(), meta[0].len);
        Poll::Ready(Ok(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ICE_TICK: Duration = Duration::from_millis(70);

    #[test]
    fn an_open_link_wakes_only_to_acknowledge_data() {
        let mut traffic = Traffic { open: true, ..Traffic::default() };
        traffic.received(Time::ZERO, BARE_ACK);
        assert_eq!(traffic.sleep(Time::ZERO, ICE_TICK), DOZE);
        traffic.received(Time::ZERO, BARE_ACK + 4);
        assert_eq!(traffic.sleep(Time::ZERO, ICE_TICK), ACK_DELAY);
        traffic.sent(BARE_ACK);
        assert_eq!(traffic.sleep(Time::ZERO, ICE_TICK), DOZE);
    }

    #[test]
    fn an_opening_link_keeps_its_timers_and_answers_at_once() {
        let mut traffic = Traffic::default();
        traffic.received(Time::ZERO, 100);
        assert_eq!(traffic.sleep(Time::ZERO, ICE_TICK), Duration::ZERO);
        assert_eq!(traffic.sleep(Time::ZERO, ICE_TICK), ICE_TICK);
    }
}
