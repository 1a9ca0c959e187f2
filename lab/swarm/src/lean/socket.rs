//! A UDP socket, the links that share it, and the task that serves them.

use std::{
    future::poll_fn,
    io,
    mem::MaybeUninit,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use futures::task::AtomicWaker;
use nearmesh::{
    PeerId,
    internal::{
        mdns,
        stack::{HandshakeRole, LinkReporter, MAX_SIGNALS, StackLink, WebRtcSignal},
    },
};
use nearmesh_overlay::Channel;
use rtc::shared::error::Result;
use tokio::{io::ReadBuf, net::UdpSocket, task::JoinSet, time::sleep};

use super::{
    dtls::Identity,
    link::{Link, Transmit},
    table::{LinkKey, LinkTable},
};

/// More than any WebRTC stack puts in one.
const MAX_DATAGRAM: usize = 2048;

pub(super) struct SharedSocket {
    udp: UdpSocket,
    table: Mutex<LinkTable>,
    task: AtomicWaker,
}

/// Room on a socket for a link to one peer. The socket cannot end while this is held.
pub(super) struct Vacancy<'a> {
    socket: &'a Arc<SharedSocket>,
    table: MutexGuard<'a, LinkTable>,
    peer: PeerId,
}

impl SharedSocket {
    /// On every address, so that it outlasts a change of network.
    pub(super) fn bind() -> io::Result<Self> {
        let udp = std::net::UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        udp.set_nonblocking(true)?;
        Ok(Self { udp: UdpSocket::from_std(udp)?, table: Mutex::default(), task: AtomicWaker::new() })
    }

    /// A panic in one link must not spread to the peer.
    fn table(&self) -> MutexGuard<'_, LinkTable> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn vacancy(self: &Arc<Self>, peer: PeerId) -> Option<Vacancy<'_>> {
        let table = self.table();
        (!table.has_ended() && !table.has_link_to(peer)).then_some(Vacancy { socket: self, table, peer })
    }

    /// A datagram that the system cannot take is lost, as it could be anywhere on its way.
    fn transmit(&self, to: SocketAddr, datagram: &[u8]) {
        _ = self.udp.try_send_to(datagram, to);
    }

    /// Acts on one link from outside the task.
    fn change(&self, key: LinkKey, change: impl FnOnce(&mut Link, Instant, Transmit) -> Result<()>) {
        let mut table = self.table();
        let before = table.wake_at();
        table.update(key, |link| change(link, Instant::now(), &mut |to, datagram| self.transmit(to, datagram)));
        if table.wake_at() != before || table.has_ended() {
            self.task.wake();
        }
    }

    /// Serves the links until the last has ended.
    pub(super) async fn run(self: Arc<Self>) {
        let (mut timer, mut armed) = (pin!(sleep(Duration::ZERO)), None);
        poll_fn(|cx| {
            self.task.register(cx.waker());
            let mut table = self.table();
            self.receive(cx, &mut table);
            while let Some(wake_at) = table.wake_at() {
                if armed.replace(wake_at) != Some(wake_at) {
                    timer.as_mut().reset(wake_at.into());
                }
                if timer.as_mut().poll(cx).is_pending() {
                    break;
                }
                armed = None;
                table.handle_timeout(Instant::now(), &mut |to, datagram| self.transmit(to, datagram));
            }
            if table.has_ended() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// Tokio's budget ends this under a flood, and the task then runs again.
    fn receive(&self, cx: &mut Context<'_>, table: &mut LinkTable) {
        let mut space = [const { MaybeUninit::uninit() }; MAX_DATAGRAM];
        let mut buffer = ReadBuf::uninit(&mut space);
        while let Poll::Ready(received) = self.udp.poll_recv_from(cx, &mut buffer) {
            // An error is about one datagram: Windows reports an earlier one's closed port here.
            if let Ok(from) = received {
                let transmit = &mut |to, datagram: &[u8]| self.transmit(to, datagram);
                table.handle_datagram(Instant::now(), from, buffer.filled(), transmit);
            }
            buffer.clear();
        }
    }
}

impl Vacancy<'_> {
    pub(super) fn open(
        mut self,
        identity: &Identity,
        addresses: &[IpAddr],
        role: HandshakeRole,
        reporter: LinkReporter,
    ) -> Result<Box<dyn StackLink>> {
        let link = Link::new(Instant::now(), identity, addresses, self.socket.udp.local_addr()?.port(), role)?;
        let key = self.table.insert(self.peer, link, reporter);
        Ok(Box::new(LinkHandle { socket: self.socket.clone(), key, signals: 0, lookups: JoinSet::new() }))
    }
}

/// What a peer holds of a link.
struct LinkHandle {
    socket: Arc<SharedSocket>,
    key: LinkKey,
    signals: usize,
    /// Of a browser's `.local` names.
    lookups: JoinSet<()>,
}

impl StackLink for LinkHandle {
    fn signal(&mut self, signal: WebRtcSignal) {
        let (socket, key) = (self.socket.clone(), self.key);
        let handle = move |signal| socket.change(key, |link, now, transmit| link.handle_signal(now, signal, transmit));
        self.signals += 1;
        match signal {
            _ if self.signals > MAX_SIGNALS => {}
            WebRtcSignal::Candidate(candidate) if mdns::name_in(&candidate).is_some() => {
                if self.lookups.len() < mdns::MAX_LOOKUPS {
                    self.lookups.spawn(async move {
                        if let Some(candidate) = mdns::resolve(candidate).await {
                            handle(WebRtcSignal::Candidate(candidate));
                        }
                    });
                }
            }
            signal => handle(signal),
        }
    }

    fn send(&mut self, channel: Channel, bytes: Vec<u8>) {
        self.socket.change(self.key, |link, now, transmit| link.send(now, channel, bytes, transmit));
    }
}

impl Drop for LinkHandle {
    fn drop(&mut self) {
        self.socket.table().stop_reporting(self.key);
        self.socket.change(self.key, Link::close);
    }
}
