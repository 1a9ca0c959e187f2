//! The peer.
#![allow(unused_variables)]

use std::time::Duration;

use crate::*;

/// One peer: all of the protocol, with no I/O, clock or thread of its own.
///
/// A driver repeats these steps, with a `now` that never goes back:
///
/// 1. Pass on what happened: the `handle_*` methods and the application's verbs.
/// 2. Call [`Self::drain_one`] until it returns false or a time slice of a few milliseconds is spent. After each
///    call, hand every [`Self::poll_event`] to the application, so that its cost shows as a backlog in the inbox.
/// 3. Carry out every [`Self::poll_action`].
/// 4. If [`Self::has_backlog`], yield to the event loop and go to 2. Otherwise wait for input or for
///    [`Self::poll_timeout`], and then call [`Self::handle_timeout`]. A due timeout is served during a backlog too.
pub struct Peer {}

impl Peer {
    /// Starts to join. `seed` makes the peer's key, so outside a simulation it must be secret and random.
    pub fn new(settings: Settings, seed: [u8; 32], now: Time) -> Self {
        todo!()
    }
    /// This peer's id.
    pub fn id(&self) -> PeerId {
        todo!()
    }
    /// The world, once joined.
    pub fn world(&self) -> Option<&World> {
        todo!()
    }
    /// The STUN and TURN servers to use for a new link.
    pub fn ice_servers(&self) -> &[IceServer] {
        todo!()
    }
    /// Whether the peer is in touch with its world.
    pub fn status(&self) -> Status {
        todo!()
    }
    /// Where this peer's avatar is.
    pub fn position(&self) -> Position {
        todo!()
    }
    /// The radius of its area of interest.
    pub fn aoi(&self) -> f64 {
        todo!()
    }
    /// Moves the avatar. At most 20 moves a second are sent, and always the last. Allowed before joining ends.
    pub fn move_to(&mut self, now: Time, position: Position, pose: &[u8]) -> Result<(), MoveError> {
        todo!()
    }
    /// Changes the radius of the area of interest.
    pub fn set_aoi(&mut self, now: Time, aoi: f64) -> Result<(), MoveError> {
        todo!()
    }
    /// Changes the shedding policy.
    pub fn set_shedding(&mut self, shedding: Shedding) {
        todo!()
    }
    /// Replaces the avatar's state. Allowed before joining ends.
    pub fn set_state(&mut self, now: Time, state: &[u8]) -> Result<(), StateError> {
        todo!()
    }
    /// Sends a message to a nearby avatar. One [`Event::Sent`] follows.
    pub fn send(
        &mut self,
        now: Time,
        to: PeerId,
        data: std::sync::Arc<[u8]>,
        delivery: Delivery,
    ) -> Result<MessageId, SendError> {
        todo!()
    }
    /// While paused, messages stay in the overlay, so that senders run out of credit.
    pub fn pause_messages(&mut self, paused: bool) {
        todo!()
    }
    /// Says goodbye. The actions that follow close every link and the WebSocket.
    pub fn leave(&mut self, now: Time) {
        todo!()
    }
    /// The avatars that have entered and not exited.
    pub fn nearby(&self, now: Time) -> Vec<Avatar> {
        todo!()
    }
    /// One of them.
    pub fn avatar(&self, now: Time, id: PeerId) -> Option<Avatar> {
        todo!()
    }
    /// Counters and gauges.
    pub fn stats(&self, now: Time) -> Stats {
        todo!()
    }
    /// Starts the peaks in [`Stats`] afresh.
    pub fn reset_peaks(&mut self) {
        todo!()
    }
    /// Links, routes and regions.
    pub fn insight(&self) -> Insight {
        todo!()
    }
    /// The WebSocket opened.
    pub fn handle_loader_open(&mut self, now: Time) {
        todo!()
    }
    /// A binary frame came from the loader.
    pub fn handle_loader_frame(&mut self, now: Time, bytes: &[u8]) {
        todo!()
    }
    /// The WebSocket closed or did not open.
    pub fn handle_loader_closed(&mut self, now: Time) {
        todo!()
    }
    /// The driver has a description or candidates for the other end. Each costs a signature, so gather a few.
    pub fn handle_signal(&mut self, now: Time, link: LinkId, text: String) {
        todo!()
    }
    /// Both channels of a link opened.
    pub fn handle_link_open(&mut self, now: Time, link: LinkId) {
        todo!()
    }
    /// A connection failed or was closed by the other end. An [`Action::Close`] follows.
    pub fn handle_link_closed(&mut self, now: Time, link: LinkId) {
        todo!()
    }
    /// A link's send buffers filled up, or emptied again. Nothing is sent on it in between.
    pub fn handle_congestion(&mut self, now: Time, link: LinkId, congested: bool) {
        todo!()
    }
    /// A packet came on either channel. It is only split, stamped and queued.
    pub fn handle_packet(&mut self, now: Time, link: LinkId, bytes: &[u8]) {
        todo!()
    }
    /// A sample of the event loop's lag, about ten times a second.
    pub fn handle_lag(&mut self, now: Time, lag: Duration) {
        todo!()
    }
    /// Does what is due.
    pub fn handle_timeout(&mut self, now: Time) {
        todo!()
    }
    /// Hands on the next message of the inbox, control first. False if there was none.
    pub fn drain_one(&mut self, now: Time) -> bool {
        todo!()
    }
    /// Whether the inbox holds anything.
    pub fn has_backlog(&self) -> bool {
        todo!()
    }
    /// The next piece of work for the driver. Packets are put together here, so that they carry all that is due.
    pub fn poll_action(&mut self, now: Time) -> Option<Action> {
        todo!()
    }
    /// The next event for the application.
    pub fn poll_event(&mut self) -> Option<Event> {
        todo!()
    }
    /// The next ASR sample. Only the newest thousand or so are kept.
    pub fn poll_round_trip(&mut self) -> Option<Duration> {
        todo!()
    }
    /// When `handle_timeout` is next due: [`Time::NEVER`] once closed. Ask after the actions are drained.
    pub fn poll_timeout(&self) -> Time {
        todo!()
    }
}
