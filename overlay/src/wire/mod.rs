//! The formats of what peers and the loader send each other. All are values in postcard's encoding.
//!
//! Postcard writes no names, so the order of fields and variants is the format. Mail and the discovery methods define
//! their own payloads, which travel here as opaque bytes.
//!
//! Released formats never change. A new frame is a variant at the end of an `Extension` enum, and is sent only to a reader
//! that has [`Capabilities::EXTENSIONS`]. If the sender must know that it is understood, it gets a capability of its own.

mod capabilities;
mod card;
mod codec;
mod control;
pub(crate) mod directory;
mod envelope;
#[cfg(test)]
pub(crate) mod golden;
mod layouts;
pub(crate) mod loader;
pub(crate) mod operator;
mod packet;
pub mod report;
mod signal;
mod skippable;
pub mod store;

pub use capabilities::Capabilities;
pub(crate) use card::{Age, Card, EntryCodec, Flag};
pub(crate) use codec::{append, decode, encode, take};
pub(crate) use control::{Control, Interest, LinkExtension, Referral, Subscription};
pub(crate) use envelope::{Envelope, MAX_ROUTE, PayloadKind, ReturnPath, Route};
pub(crate) use packet::{Ack, Chunk, ENTRY_SIZE, Echo, Entry, EntryKind, Header, Packet};
pub(crate) use signal::{Signal, SignalBody};
pub use skippable::Skippable;
