//! How native links pace ICE.

use std::time::Duration;

/// The default of 200 ms between checks makes a link take twice that to open, however near its other end.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(40);
/// How often a path is tried before it is given up.
pub const MAX_CHECKS: u16 = 250;
/// How long the offerer waits for a better path before it takes a reflexive one.
pub const REFLEXIVE_WAIT: Duration = Duration::from_millis(80);
/// The same for a relayed one.
pub const RELAY_WAIT: Duration = Duration::from_millis(600);
/// How often an open link asks whether the other end still wants its packets (RFC 7675).
pub const CONSENT_INTERVAL: Duration = Duration::from_secs(5);
/// A link fails after this long without an answer. The overlay's heartbeats usually find a dead one sooner.
pub const CONSENT_LIFETIME: Duration = Duration::from_secs(30);
