//! The lean driver: real WebRTC links at a fraction of the cost of the `nearmesh` crate's.
//!
//! It runs the sans-IO ICE, DTLS and SCTP of `rtc` by themselves, without the media pipeline and the SDP of a peer
//! connection, and gives all of a peer's links one UDP socket and one task. It has only IPv4 host candidates.

mod channels;
mod dtls;
mod ice;
mod link;
mod socket;
mod table;
#[cfg(test)]
mod tests;

use std::{
    net::IpAddr,
    sync::{Arc, Once, Weak},
};

use futures::future::BoxFuture;
use nearmesh::{
    IceServer, PeerId,
    internal::stack::{HandshakeRole, LinkReporter, LinkStack, StackLink, local_addresses},
};
use rtc::shared::error::Result;
use tokio::task::JoinSet;
use tracing::warn;

use self::{dtls::Identity, socket::SharedSocket};

/// The links of one peer.
#[derive(Default)]
pub(crate) struct LeanStack {
    identity: Option<Identity>,
    /// Usually one. DTLS is told apart only by address, so a second link to the same peer needs a second socket.
    sockets: Vec<Weak<SharedSocket>>,
    tasks: JoinSet<()>,
}

impl LeanStack {
    fn open_at(
        &mut self,
        addresses: &[IpAddr],
        peer: PeerId,
        role: HandshakeRole,
        reporter: LinkReporter,
    ) -> Result<Box<dyn StackLink>> {
        let identity = match &self.identity {
            Some(identity) => identity,
            None => self.identity.insert(Identity::generate()?),
        };
        while let Some(ended) = self.tasks.try_join_next() {
            // Nobody serves the socket of a task that has panicked.
            self.sockets.retain(|socket| ended.is_ok() && socket.strong_count() > 0);
        }
        for socket in self.sockets.iter().filter_map(Weak::upgrade) {
            if let Some(vacancy) = socket.vacancy(peer) {
                return vacancy.open(identity, addresses, role, reporter);
            }
        }
        let socket = Arc::new(SharedSocket::bind()?);
        let link =
            socket.vacancy(peer).expect("a new socket has no links").open(identity, addresses, role, reporter)?;
        self.sockets.push(Arc::downgrade(&socket));
        self.tasks.spawn(socket.run());
        Ok(link)
    }
}

impl LinkStack for LeanStack {
    fn open(
        &mut self,
        peer: PeerId,
        role: HandshakeRole,
        ice_servers: &[IceServer],
        reporter: LinkReporter,
    ) -> Option<Box<dyn StackLink>> {
        let addresses: Vec<_> = local_addresses().iter().map(|address| address.ip()).filter(IpAddr::is_ipv4).collect();
        if !ice_servers.is_empty() {
            return give_way("this world has STUN or TURN servers");
        }
        if addresses.is_empty() {
            return give_way("this machine has no IPv4 address");
        }
        let opened = self.open_at(&addresses, peer, role, reporter);
        opened.map_or_else(|error| give_way(&format!("the lean driver failed ({error})")), Some)
    }

    fn closed(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async { while self.tasks.join_next().await.is_some() {} })
    }
}

/// The sockets' tasks go on until their links have sent their last packets.
impl Drop for LeanStack {
    fn drop(&mut self) {
        self.tasks.detach_all();
    }
}

fn give_way(reason: &str) -> Option<Box<dyn StackLink>> {
    static NOTICE: Once = Once::new();
    NOTICE.call_once(|| {
        warn!("{reason}, so links use the nearmesh crate's driver, which takes more CPU and a socket for each link");
    });
    None
}
