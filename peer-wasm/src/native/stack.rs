//! Lets another WebRTC stack carry a peer's links, and says what it must have in common with the crate's own.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use nearmesh_overlay::{Channel, IceServer, LinkId};

pub use super::addresses::local_addresses;
use crate::{
    PeerId,
    shared::{DriverInput, Shared},
};
pub use crate::{
    driver::{CONGESTED, HandshakeRole, RELIEVED},
    signal::{MAX_SIGNALS, WebRtcSignal},
};

/// How long a closing link gets for its last packets.
pub const LINGER: Duration = Duration::from_millis(500);

/// Opens the links of one peer. It is called on that peer's Tokio runtime.
pub trait LinkStack: Send {
    /// Starts a link to `peer`. `None` leaves this one to the crate's own driver.
    fn open(
        &mut self,
        peer: PeerId,
        role: HandshakeRole,
        ice_servers: &[IceServer],
        reporter: LinkReporter,
    ) -> Option<Box<dyn StackLink>>;

    /// Waits until the links, which have all been dropped, have sent their last packets.
    fn closed(&mut self) -> BoxFuture<'_, ()>;
}

/// One end of a link, with the unreliable channel on SCTP stream 0 and the reliable one on 1. Dropping it closes it.
pub trait StackLink: Send {
    /// Takes a signal from the other end.
    fn signal(&mut self, signal: WebRtcSignal);

    /// Sends a packet on an open link.
    fn send(&mut self, channel: Channel, bytes: Vec<u8>);
}

/// Tells a peer what happens on one of its links.
pub struct LinkReporter {
    shared: Arc<Shared>,
    link: LinkId,
}

impl LinkReporter {
    pub(super) fn new(shared: &Arc<Shared>, link: LinkId) -> Self {
        Self { shared: shared.clone(), link }
    }

    /// A signal is to go to the other end.
    pub fn signal(&self, signal: WebRtcSignal) {
        self.shared.handle(DriverInput::Signal(self.link, signal));
    }

    /// Both channels are open.
    pub fn opened(&self) {
        self.shared.handle(DriverInput::LinkOpen(self.link));
    }

    /// A packet has come, on either channel.
    pub fn packet(&self, bytes: &[u8]) {
        self.shared.handle(DriverInput::Packet(self.link, bytes));
    }

    /// More than [`CONGESTED`] bytes are unacknowledged, or they are back at [`RELIEVED`].
    pub fn congestion(&self, is_congested: bool) {
        self.shared.handle(DriverInput::Congestion(self.link, is_congested));
    }

    /// The link has failed, or the other end has closed it.
    pub fn closed(&self) {
        self.shared.handle(DriverInput::LinkClosed(self.link));
    }
}

/// The channel for a packet that asks for `wanted`. Until the other end has sent something, it is the reliable one.
///
/// `webrtc` leaves a negotiated channel ordered and reliable if data on it overtakes its own set-up of that channel.
/// An end that has sent a packet is past that point.
pub fn channel_for(wanted: Channel, has_received: bool) -> Channel {
    if has_received { wanted } else { Channel::Reliable }
}
