//! The UDP sockets of a link.
//!
//! `webrtc`'s own sockets offload segmentation, for which each link keeps 190 KiB of buffers. These are plain ones,
//! which also serve [name lookups](super::dns) and [TURN's nonces](super::turn).

use std::{
    io::{self, IoSliceMut},
    net::SocketAddr,
    sync::{Arc, Mutex},
    task::{Context, Poll, ready},
};

use tokio::{io::ReadBuf, net::UdpSocket};
use webrtc::runtime::{AsyncUdpSocket, RecvMeta, Transmit};

use super::{dns::ServerNames, lock, turn::NonceRetry};

#[derive(Debug)]
pub(super) struct LinkSocket {
    socket: UdpSocket,
    server_names: Arc<Mutex<ServerNames>>,
    nonce_retry: Mutex<NonceRetry>,
}

impl LinkSocket {
    pub(super) fn new(
        socket: std::net::UdpSocket,
        server_names: Arc<Mutex<ServerNames>>,
        nonce_retry: NonceRetry,
    ) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket: UdpSocket::from_std(socket)?, server_names, nonce_retry: Mutex::new(nonce_retry) })
    }
}

impl AsyncUdpSocket for LinkSocket {
    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn poll_send(&self, cx: &mut Context<'_>, transmit: &Transmit<'_>) -> Poll<io::Result<usize>> {
        let datagram = transmit.contents;
        let Some(destination) = lock(&self.server_names).destination(transmit.destination) else {
            return Poll::Ready(Ok(datagram.len()));
        };
        lock(&self.nonce_retry).handle_sent(destination, datagram);
        self.socket.poll_send_to(cx, datagram, destination)
    }

    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(&mut buffers[0]);
        let source = ready!(self.socket.poll_recv_from(cx, &mut buffer))?;
        let datagram = buffer.filled();
        if let Some(request) = lock(&self.nonce_retry).handle_received(source, datagram) {
            // If this is lost, the next refresh still comes in time.
            _ = self.socket.try_send_to(&request, source);
        }
        meta[0].addr = lock(&self.server_names).source(source);
        (meta[0].len, meta[0].stride) = (datagram.len(), datagram.len());
        Poll::Ready(Ok(1))
    }
}
