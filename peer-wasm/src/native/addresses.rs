//! The addresses that links bind to.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use nearmesh_overlay::Time;
use rtc::shared::ifaces::ifaces;

use super::now;

const MAX_ADDRESSES: usize = 8;
/// Listing the interfaces is a tenth of what opening a link costs, so a list serves for this long.
const SHELF_LIFE: Duration = Duration::from_secs(1);

static LISTED: Mutex<(Time, Vec<SocketAddr>)> = Mutex::new((Time::ZERO, Vec::new()));

/// The machine's addresses, or loopback on one that is offline.
pub(super) fn local_addresses() -> Vec<SocketAddr> {
    let (stale_at, addresses) = &mut *LISTED.lock().unwrap_or_else(PoisonError::into_inner);
    if now() >= *stale_at {
        (*stale_at, *addresses) = (now() + SHELF_LIFE, list());
    }
    addresses.clone()
}

fn list() -> Vec<SocketAddr> {
    let reaches_others = |ip: &IpAddr| match ip {
        IpAddr::V4(ip) => !ip.is_loopback() && !ip.is_link_local(),
        IpAddr::V6(ip) => !ip.is_loopback() && !ip.is_unicast_link_local(),
    };
    let addresses = ifaces().unwrap_or_default().into_iter().filter_map(|interface| Some(interface.addr?.ip()));
    let mut addresses: Vec<_> = addresses.filter(reaches_others).collect();
    addresses.sort_by_key(IpAddr::is_ipv6);
    if addresses.is_empty() {
        addresses.push(Ipv4Addr::LOCALHOST.into());
    }
    addresses.into_iter().take(MAX_ADDRESSES).map(|ip| SocketAddr::new(ip, 0)).collect()
}
