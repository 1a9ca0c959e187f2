//! What one connection, and one world, may ask of the loader.

use nearmesh_overlay::{limits::PACKET_OVERHEAD, rendezvous::Bucket};

/// A world's limits at the loader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct LobbyLimits {
    /// The most peers connected at once. Default 20,000.
    pub max_peers: usize,
    /// What the loader relays from one peer, in kbit/s. Default 1000, a peer's whole upload. With 0 it relays nothing.
    pub relay_kbps: u32,
    /// What it relays in the whole world, in kbit/s. Default 50,000.
    pub total_relay_kbps: u32,
    /// Whether peers tell it where they are, so that newcomers meet their neighbours sooner. By default they do in a
    /// world that has a monitor; `Some(true)` shows it positions even in one that has none. Hints need the relay, and `cover-plus`.
    pub arrival_hints: Option<bool>,
    /// Whether members may list, find and write to those far away. Default false.
    pub directory: bool,
    /// Whether it turns away a peer that cannot encrypt messages or enforce bans. Default false.
    pub refuse_older_peers: bool,
}

impl Default for LobbyLimits {
    fn default() -> Self {
        Self {
            max_peers: 20_000,
            relay_kbps: 1000,
            total_relay_kbps: 50_000,
            arrival_hints: None,
            directory: false,
            refuse_older_peers: false,
        }
    }
}

/// What a lobby has done since it started.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LobbyCounters {
    /// Connections turned away, or closed for a malformed frame or a flood.
    pub refused: u64,
    /// Frames dropped for being over a rate limit or quota.
    pub throttled: u64,
    /// Signaling frames passed on.
    pub forwarded: u64,
    /// Bytes of packets relayed.
    pub relayed_bytes: u64,
    /// Bytes of mail passed on by way of the directory.
    pub far_bytes: u64,
}

/// A token bucket in units of [`cost`], with a burst of two seconds.
pub(crate) fn relay_bucket(kbps: u32) -> Bucket {
    let bytes = f64::from(kbps) * 125.0;
    Bucket::new(bytes, 2.0 * bytes)
}

/// A frame's size plus its headers, so that tiny frames are not free.
pub(crate) fn cost(bytes: &[u8]) -> f64 {
    (bytes.len() + PACKET_OVERHEAD) as f64
}

/// One member's allowances.
pub(crate) struct Quota {
    /// All of its traffic. Exceeding this closes the connection; exceeding another bucket only drops the frame.
    pub(crate) total: Bucket,
    pub(crate) forward: Bucket,
    pub(crate) relay: Bucket,
    /// Pings and requests for entry points, by count.
    pub(crate) questions: Bucket,
    /// By count. The burst covers what piles up while TCP stalls.
    pub(crate) reports: Bucket,
}

impl Quota {
    pub(crate) fn new(limits: &LobbyLimits) -> Self {
        const KIB: f64 = 1024.0;
        let relay = relay_bucket(limits.relay_kbps);
        Self {
            total: Bucket::new(512.0 * KIB + relay.burst() / 2.0, 4096.0 * KIB + relay.burst()),
            forward: Bucket::new(128.0 * KIB, 1024.0 * KIB),
            relay,
            questions: Bucket::new(4.0, 30.0),
            reports: Bucket::new(4.0, 30.0),
        }
    }
}
