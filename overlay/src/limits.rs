//! Sizes that every peer and loader enforces.

/// The wire format's version: the first byte of every packet and loader frame.
pub const WIRE_VERSION: u8 = 2;
/// The largest packet on a link, in bytes.
pub const MAX_PACKET: usize = 16 * 1024;
/// The largest signal that a driver may hand over, in bytes.
pub const MAX_SIGNAL: usize = 8 * 1024;
/// The largest pose, in bytes.
pub const MAX_POSE: usize = 64;
/// The largest avatar state, in bytes.
pub const MAX_STATE: usize = 4 * 1024;
/// The longest id of an object, in bytes.
pub const MAX_OBJECT_ID: usize = 128;
/// The longest name of a topic, in bytes.
pub const MAX_TOPIC: usize = 64;
/// The largest message, in bytes.
pub const MAX_MESSAGE: usize = 1024 * 1024;
/// The longest side of a world, and the greatest height above or below its origin, in metres.
pub const MAX_EXTENT: f64 = 1_000_000.0;
/// The smallest radius of an area of interest, in metres.
pub const MIN_AOI: f64 = 0.1;
/// What IP, UDP, DTLS, SCTP and its acknowledgements add to a packet, in bytes.
pub const PACKET_OVERHEAD: usize = 110;
/// The most members in one page of the directory.
pub const MAX_PAGE: usize = 1000;
/// The largest announcement, in bytes of JSON.
pub const MAX_ANNOUNCEMENT: usize = 4 * 1024;
/// The most ids and subjects that one peer blocks.
pub const MAX_BLOCKED: usize = 4096;
