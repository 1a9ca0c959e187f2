//! Resolves the `.local` names behind which browsers hide their addresses.
//!
//! `webrtc` can do so itself, but then every connection holds a multicast socket for life, and none can be made on a
//! machine without a multicast route. A browser's own checks usually reach us first; the lookup is for when a
//! firewall lets nothing in until we have sent.

use std::time::{Duration, Instant};

use bytes::BytesMut;
use rtc::{
    mdns::{Mdns, MdnsConfig, MdnsEvent, MulticastSocket},
    sansio::Protocol,
    shared::{TaggedBytesMut, TransportContext},
};
use tokio::{net::UdpSocket, time::timeout};

/// Each lookup holds a socket. A browser offers one name for IPv4 and one for IPv6.
pub const MAX_LOOKUPS: usize = 4;
const ATTEMPTS: u32 = 3;
const QUERY_TIMEOUT: Duration = Duration::from_secs(1);

/// The `.local` name that a candidate has in place of an address, if any.
pub fn name_in(candidate: &str) -> Option<&str> {
    candidate.split(' ').nth(4).filter(|address| address.ends_with(".local"))
}

/// The candidate with an address in place of its name.
pub async fn resolve(candidate: String) -> Option<String> {
    let name = name_in(&candidate)?;
    let socket = UdpSocket::from_std(MulticastSocket::new().into_std().ok()?).ok()?;
    for _ in 0..ATTEMPTS {
        if let Ok(address) = timeout(QUERY_TIMEOUT, query(&socket, name)).await {
            return Some(candidate.replacen(name, &address?, 1));
        }
    }
    None
}

async fn query(socket: &UdpSocket, name: &str) -> Option<String> {
    let mut mdns = Mdns::new(Instant::now(), MdnsConfig::default());
    mdns.schedule_query(name);
    mdns.handle_timeout(Instant::now()).ok()?;
    while let Some(packet) = mdns.poll_write() {
        socket.send_to(&packet.message, packet.transport.peer_addr).await.ok()?;
    }
    loop {
        let mut message = BytesMut::with_capacity(1500);
        let (_, peer_addr) = socket.recv_buf_from(&mut message).await.ok()?;
        let transport = TransportContext { peer_addr, local_addr: socket.local_addr().ok()?, ..Default::default() };
        // The group carries everyone's traffic, well-formed or not.
        mdns.handle_read(TaggedBytesMut { now: Instant::now(), transport, message }).ok();
        if let Some(MdnsEvent::QueryAnswered(_, address)) = mdns.poll_event() {
            return Some(address.to_string());
        }
    }
}
