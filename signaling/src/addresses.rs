//! Keeps one address from taking all of the loader.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    sync::{Arc, Mutex, MutexGuard},
};

use governor::{DefaultKeyedRateLimiter, Quota};

/// An address may open its whole allowance again in this many seconds.
const REFILL_SECONDS: u32 = 10;
/// Idle addresses are forgotten once in this many connections.
const PRUNING_INTERVAL: u64 = 4096;

/// Limits how many connections each address holds, and how fast it opens them. Loopback has no limit.
pub struct AddressLimiter {
    most: NonZeroU32,
    openings: DefaultKeyedRateLimiter<IpAddr>,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    by_address: HashMap<IpAddr, u32>,
    attempts: u64,
}

/// Counts as one connection until it is dropped.
pub struct Seat {
    limiter: Arc<AddressLimiter>,
    address: IpAddr,
}

impl AddressLimiter {
    /// Allows each address `most` connections at once.
    pub fn new(most: NonZeroU32) -> Arc<Self> {
        let per_second = NonZeroU32::new(most.get() / REFILL_SECONDS).unwrap_or(NonZeroU32::MIN);
        let openings = DefaultKeyedRateLimiter::keyed(Quota::per_second(per_second).allow_burst(most));
        Arc::new(Self { most, openings, held: Mutex::default() })
    }

    /// `None` if the address is over a limit.
    pub fn seat(self: &Arc<Self>, address: IpAddr) -> Option<Seat> {
        let exempt = address.to_canonical().is_loopback();
        let address = subscriber(address);
        let mut held = self.held();
        held.attempts += 1;
        if held.attempts.is_multiple_of(PRUNING_INTERVAL) {
            self.openings.retain_recent();
        }
        let count = held.by_address.get(&address).copied().unwrap_or(0);
        if !exempt && (count >= self.most.get() || self.openings.check_key(&address).is_err()) {
            return None;
        }
        held.by_address.insert(address, count + 1);
        Some(Seat { limiter: self.clone(), address })
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().expect("counting does not panic")
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let counts = &mut self.limiter.held().by_address;
        match counts.get_mut(&self.address) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(counts.remove(&self.address)),
        }
    }
}

/// One IPv6 subscriber has a whole /64.
fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seat(limiter: &Arc<AddressLimiter>, address: &str) -> Option<Seat> {
        limiter.seat(address.parse().unwrap())
    }

    #[test]
    fn a_subscriber_is_limited_under_each_of_its_addresses() {
        let limiter = AddressLimiter::new(NonZeroU32::MIN);
        let seats = ["192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8:0:1::1"].map(|address| seat(&limiter, address));
        assert!(seats.iter().all(Option::is_some));
        for address in ["192.0.2.1", "::ffff:192.0.2.1", "2001:db8::2"] {
            assert!(seat(&limiter, address).is_none(), "{address}");
        }
        drop(seats);
        assert!(limiter.held().by_address.is_empty());
    }

    #[test]
    fn opening_and_closing_in_a_loop_is_limited() {
        let limiter = AddressLimiter::new(NonZeroU32::new(10).unwrap());
        let opened = (0..1000).filter(|_| seat(&limiter, "192.0.2.1").is_some()).count();
        assert!((10..100).contains(&opened), "{opened}");
    }

    #[test]
    fn loopback_has_no_limit() {
        let limiter = AddressLimiter::new(NonZeroU32::MIN);
        let seats = ["127.0.0.1", "127.0.0.1", "::1", "::1"].map(|address| seat(&limiter, address));
        assert!(seats.iter().all(Option::is_some));
    }
}
