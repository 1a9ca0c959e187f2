//! The addresses that links bind to.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    sync::Mutex,
    time::Duration,
};

use nearmesh_overlay::Time;
use rtc::shared::ifaces::ifaces;

use super::{lock, now};

/// `webrtc` cannot share a socket, so each link takes one on each address. With three, the default 32 links leave most
/// of macOS's 256 descriptors to the application.
const MAX_ADDRESSES: usize = 3;
/// Listing the interfaces is a tenth of what opening a link costs, so the list is cached.
const CACHE_LIFETIME: Duration = Duration::from_secs(1);
/// Reserved for documentation, so only a default route leads to them.
const REMOTE_V4: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
const REMOTE_V6: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1);

static CACHE: Mutex<(Time, Vec<SocketAddr>)> = Mutex::new((Time::ZERO, Vec::new()));

/// The machine's most useful addresses, or loopback on one that is offline.
pub fn local_addresses() -> Vec<SocketAddr> {
    let (stale_at, addresses) = &mut *lock(&CACHE);
    if now() >= *stale_at {
        let all = ifaces().unwrap_or_default().into_iter().filter_map(|interface| Some(interface.addr?.ip()));
        let defaults = [
            source_address(Ipv4Addr::UNSPECIFIED.into(), REMOTE_V4.into()),
            source_address(Ipv6Addr::UNSPECIFIED.into(), REMOTE_V6.into()),
        ];
        *addresses = choose(all, &defaults).into_iter().map(|ip| SocketAddr::new(ip, 0)).collect();
        *stale_at = now() + CACHE_LIFETIME;
    }
    addresses.clone()
}

/// The address that the system would send from. Connecting a UDP socket looks up the route and sends nothing.
fn source_address(any: IpAddr, remote: IpAddr) -> Option<IpAddr> {
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect((remote, 9)).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

/// The addresses of the default routes first, then other IPv4 ones, such as a LAN beside a VPN.
fn choose(all: impl Iterator<Item = IpAddr>, defaults: &[Option<IpAddr>]) -> Vec<IpAddr> {
    let reaches_others = |ip: &IpAddr| match ip {
        IpAddr::V4(ip) => !ip.is_loopback() && !ip.is_link_local(),
        IpAddr::V6(ip) => !ip.is_loopback() && !ip.is_unicast_link_local(),
    };
    let mut addresses: Vec<_> = all.filter(reaches_others).collect();
    addresses.sort_by_key(|&ip| (!defaults.contains(&Some(ip)), ip.is_ipv6()));
    addresses.truncate(MAX_ADDRESSES);
    if addresses.is_empty() {
        addresses.push(Ipv4Addr::LOCALHOST.into());
    }
    addresses
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(list: &str) -> Vec<IpAddr> {
        list.split(' ').map(|ip| ip.parse().unwrap()).collect()
    }

    #[test]
    fn the_default_routes_come_before_bridges_and_spare_addresses() {
        let all = parse("127.0.0.1 fd00::1 172.17.0.1 172.18.0.1 172.19.0.1 2001:db8::5 fe80::1 192.168.1.5");
        let defaults = Vec::from_iter(parse("192.168.1.5 2001:db8::5").into_iter().map(Some));
        assert_eq!(choose(all.into_iter(), &defaults), parse("192.168.1.5 2001:db8::5 172.17.0.1"));
    }

    #[test]
    fn an_offline_machine_uses_loopback() {
        assert_eq!(choose(parse("127.0.0.1 ::1 169.254.3.4").into_iter(), &[None, None]), parse("127.0.0.1"));
    }
}
