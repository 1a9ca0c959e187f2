//! One link to another peer.
//!
//! Other layers get only `&Link`, so they can read a link but change it only through the transport.

mod acks;
mod handshake;
mod multicasts;
mod pace;
mod send_queue;
mod stream;
mod usage;

use std::{sync::Arc, time::Duration};

pub(crate) use self::{
    acks::Fates,
    handshake::{Handshake, SignalPath},
    send_queue::{BatchOptions, OwnCard, QueuedCard},
    usage::Usage,
};
use self::{
    acks::{InFlight, ReceivedPackets},
    pace::Pace,
    send_queue::{Retransmit, SendQueue},
    stream::StreamReader,
};
use super::{overhead::Sacks, uplink::RoundTrips, upload::Upload};
use crate::{
    Channel, Delivery, LinkId, LinkPurpose, PeerId, Time,
    timing::{FALLBACK_AFTER, LINK_TIMEOUT, PROBE_AFTER},
    util::Bucket,
    wire::{self, Capabilities, Control, Header},
};

/// A link that has left an urgent packet unanswered for this long, beyond its RTO, is routed around.
const SUSPECT_AFTER: Duration = Duration::from_millis(900);
/// A silent link is closed only once it has left one unanswered for this long.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// The least time between batches on a link that goes through the loader until its connection opens.
const EARLY_GAP: Duration = Duration::from_millis(200);
/// Packets a second that a link may bring, with twice that as a burst. A peer within its budgets sends under 1000.
const MAX_PACKET_RATE: f64 = 5000.0;
/// The most of its messages, position updates aside, that may wait in the inbox.
const MAX_WAITING: u32 = 16_384;
/// While this many do, its unreliable multicasts are dropped, as they would be read before position updates.
const MAX_WAITING_FOR_MULTICAST: u32 = 64;

/// The state of a link's WebRTC connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConnectionState {
    Opening,
    Open,
    /// Only a link that goes through the loader can do without one.
    Absent,
}

pub(crate) struct Link {
    peer: PeerId,
    id: LinkId,
    connection: ConnectionState,
    via_loader: bool,
    congested: bool,
    /// The other end has closed it. Its last messages are still in the inbox.
    ended: bool,
    /// The other end is saturated.
    busy: bool,
    capabilities: Option<Capabilities>,
    heard_at: Time,
    has_spoken: bool,
    handshake: Box<Handshake>,
    usage: Usage,
    queue: SendQueue,
    in_flight: InFlight<Retransmit>,
    arrivals: ReceivedPackets,
    reader: StreamReader,
    pace: Pace,
    sacks: Sacks,
    round_trips: RoundTrips,
    packet_limit: Bucket,
    waiting_in_inbox: u32,
}

/// What any layer may read.
impl Link {
    pub(crate) fn peer(&self) -> PeerId {
        self.peer
    }

    /// The other end's, as its handshake proved.
    pub(crate) fn subject(&self) -> Option<Arc<str>> {
        self.handshake.subject()
    }

    /// Whether the other end has signed that it cannot encrypt mail.
    pub(crate) fn is_older(&self) -> bool {
        self.handshake.is_older()
    }

    /// Whether only the loader's hint says who is at the other end.
    pub(crate) fn is_unproven(&self) -> bool {
        self.handshake.is_unproven()
    }

    /// The other end's, once it has sent a signal or named them.
    pub(crate) fn capabilities(&self) -> Option<Capabilities> {
        self.capabilities
    }

    /// Whether the other end is known to have these features.
    pub(crate) fn can(&self, features: Capabilities) -> bool {
        self.capabilities.is_some_and(|theirs| theirs.has(features))
    }

    pub(crate) fn connection(&self) -> ConnectionState {
        self.connection
    }

    /// Whether its packets go through the loader.
    pub(crate) fn is_via_loader(&self) -> bool {
        self.via_loader
    }

    /// Whether they do so for want of a connection, and not just to start early.
    pub(crate) fn has_no_path(&self, now: Time) -> bool {
        let may_open = self.connection == ConnectionState::Opening || self.handshake.awaits_offer();
        self.via_loader && (!may_open || now > self.began() + FALLBACK_AFTER)
    }

    /// Whether a signal has come from the other end's driver.
    pub(crate) fn is_answered(&self) -> bool {
        self.handshake.is_answered()
    }

    /// Whether the driver's send buffer is full.
    pub(crate) fn is_congested(&self) -> bool {
        self.congested
    }

    /// Whether the other end is saturated, and asks for fewer updates.
    pub(crate) fn is_busy(&self) -> bool {
        self.busy
    }

    /// Whether the other end has little upload, and had better be spared relaying.
    pub(crate) fn is_thin(&self) -> bool {
        self.pace.is_other_end_thin()
    }

    /// The least time between its batches. Zero unless one end is thin.
    pub(crate) fn gap(&self) -> Duration {
        self.pace.gap()
    }

    pub(crate) fn is_open(&self) -> bool {
        (self.connection == ConnectionState::Open || self.via_loader) && !self.ended
    }

    /// Open, and answering as far as is known.
    pub(crate) fn is_usable(&self, now: Time) -> bool {
        self.is_open() && !self.is_suspect(now)
    }

    /// Whether an urgent ack is long overdue.
    pub(crate) fn is_suspect(&self, now: Time) -> bool {
        let is_overdue = |from| now > from && now > from + self.in_flight.rto();
        self.in_flight.unanswered_since().is_some_and(|since| is_overdue(since + SUSPECT_AFTER))
    }

    pub(crate) fn is_standing(&self) -> bool {
        self.usage.is_standing()
    }

    pub(crate) fn purpose(&self, now: Time) -> LinkPurpose {
        self.usage.purpose(now)
    }

    /// Whether this end made the offer.
    pub(crate) fn is_dialled(&self) -> bool {
        self.handshake.is_dialled()
    }

    /// When its handshake began.
    pub(crate) fn began(&self) -> Time {
        self.handshake.began()
    }

    pub(crate) fn heard_at(&self) -> Time {
        self.heard_at
    }

    /// Whether any packet has come on it. A link opens through the loader whether or not its other end is there.
    pub(crate) fn has_spoken(&self) -> bool {
        self.has_spoken
    }

    /// Whether it has just opened through the loader, and its first messages are still to be read.
    pub(crate) fn is_about_to_speak(&self, now: Time) -> bool {
        self.via_loader && (!self.has_spoken || self.waiting_in_inbox > 0) && now < self.began() + SUSPECT_AFTER
    }

    pub(crate) fn queue(&self) -> &SendQueue {
        &self.queue
    }
}

impl Link {
    pub(super) fn new(peer: PeerId, id: LinkId, handshake: Handshake) -> Self {
        let now = handshake.began();
        Self {
            peer,
            id,
            connection: ConnectionState::Opening,
            via_loader: false,
            congested: false,
            ended: false,
            busy: false,
            capabilities: None,
            heard_at: now,
            has_spoken: false,
            usage: Usage::new(now, handshake.purpose()),
            handshake: Box::new(handshake),
            queue: SendQueue::default(),
            in_flight: InFlight::default(),
            arrivals: ReceivedPackets::default(),
            reader: StreamReader::default(),
            pace: Pace::default(),
            sacks: Sacks::default(),
            round_trips: RoundTrips::default(),
            packet_limit: Bucket::new(MAX_PACKET_RATE, 2.0 * MAX_PACKET_RATE),
            waiting_in_inbox: 0,
        }
    }

    pub(super) fn id(&self) -> LinkId {
        self.id
    }

    pub(super) fn used_at(&self) -> Time {
        self.usage.used_at()
    }

    pub(super) fn leads_to_contact(&self) -> bool {
        self.usage.leads_to_contact()
    }

    pub(super) fn is_ended(&self) -> bool {
        self.ended
    }

    pub(super) fn handshake(&self) -> &Handshake {
        &self.handshake
    }

    pub(super) fn handshake_mut(&mut self) -> &mut Handshake {
        &mut self.handshake
    }

    pub(super) fn usage_mut(&mut self) -> &mut Usage {
        &mut self.usage
    }

    pub(super) fn queue_mut(&mut self) -> &mut SendQueue {
        &mut self.queue
    }

    pub(super) fn pace_mut(&mut self) -> &mut Pace {
        &mut self.pace
    }

    pub(super) fn sacks_mut(&mut self) -> &mut Sacks {
        &mut self.sacks
    }

    pub(super) fn round_trips_mut(&mut self) -> &mut RoundTrips {
        &mut self.round_trips
    }

    pub(super) fn take_fates(&mut self) -> Fates {
        self.in_flight.take_fates()
    }

    pub(super) fn restart(&mut self, id: LinkId, handshake: Handshake) {
        (self.id, *self.handshake, self.connection) = (id, handshake, ConnectionState::Opening);
    }

    /// The connection has opened, and takes over from the loader.
    pub(super) fn connect(&mut self, now: Time) {
        if !self.via_loader {
            self.open(now);
        }
        (self.connection, self.via_loader) = (ConnectionState::Open, false);
    }

    pub(super) fn open_via_loader(&mut self, now: Time) {
        self.via_loader = true;
        self.open(now);
    }

    fn open(&mut self, now: Time) {
        self.heard_at = now;
        self.usage.mark_used(now);
    }

    pub(super) fn drop_connection(&mut self) {
        self.connection = ConnectionState::Absent;
    }

    pub(super) fn end(&mut self) {
        self.ended = true;
    }

    pub(super) fn set_capabilities(&mut self, capabilities: Capabilities) {
        self.capabilities = Some(capabilities);
    }

    pub(super) fn set_congested(&mut self, congested: bool) {
        self.congested = congested;
    }

    pub(super) fn set_allowance(&mut self, allowance: Duration) {
        self.in_flight.set_allowance(allowance);
    }

    /// Counts a packet of `size` bytes. False if the link brings too much.
    pub(super) fn admit_packet(&mut self, now: Time, size: usize) -> bool {
        (self.heard_at, self.has_spoken) = (now, true);
        // A large packet costs more to read, so it counts as several.
        self.packet_limit.take(now, 1.0 + (size / 2048) as f64) && self.waiting_in_inbox <= MAX_WAITING
    }

    pub(super) fn admits_multicast(&self) -> bool {
        self.waiting_in_inbox < MAX_WAITING_FOR_MULTICAST
    }

    /// False if too much waits.
    pub(super) fn push_multicast(&mut self, frame: Vec<u8>, delivery: Delivery, by: Time) -> bool {
        self.queue.multicasts_mut().push(frame, delivery, by.max(self.pace.next_batch()))
    }

    pub(super) fn note_waiting(&mut self) {
        self.waiting_in_inbox += 1;
    }

    pub(super) fn note_drained(&mut self) {
        self.waiting_in_inbox = self.waiting_in_inbox.saturating_sub(1);
    }

    /// Hands `deliver` the control frames that are now in order. False if one is malformed.
    pub(super) fn handle_header(
        &mut self,
        now: Time,
        header: &Header,
        ack_delay: Duration,
        mut deliver: impl FnMut(Control),
    ) -> bool {
        if self.via_loader && header.sequence == 1 {
            // The loader keeps packets in order, so any before this were meant for an earlier link between the two.
            (self.arrivals, self.reader) = Default::default();
        }
        self.busy = header.busy;
        self.in_flight.handle_ack(now, header.ack);
        self.queue.retry_blocked(now + ack_delay);
        if header.sequence != 0 {
            self.arrivals.note(now, header.sequence, header.urgent.then_some(ack_delay));
        }
        header.chunk.as_ref().is_none_or(|chunk| {
            self.reader.take(chunk.index, chunk.frames, |mut frames| {
                while !frames.is_empty() {
                    let Some(frame) = wire::take(&mut frames) else { return false };
                    self.waiting_in_inbox += 1;
                    deliver(frame);
                }
                true
            })
        })
    }

    pub(super) fn acknowledge_by(&mut self, at: Time) {
        self.arrivals.acknowledge_by(at);
    }

    /// Has what would leave by `until` leave now.
    pub(super) fn send_early(&mut self, now: Time, until: Time) {
        self.queue.send_early(now, until);
        if self.arrivals.ack_due() <= until {
            self.arrivals.acknowledge_by(now);
        }
    }

    /// Queues again what lost packets held. True if the path is known to have lost one.
    pub(super) fn requeue_lost(&mut self, now: Time, cards_too: bool) -> bool {
        self.queue.requeue_lost(now, &mut self.in_flight, cards_too)
    }

    /// The next packet that is due and fits the budget. A batch goes on `channel`.
    pub(super) fn poll_packet(
        &mut self,
        now: Time,
        options: &BatchOptions,
        channel: Channel,
        upload: &mut Upload,
    ) -> Option<(Channel, Vec<u8>)> {
        // One lost segment holds up all that follows it on the loader's WebSocket, so an early link sends few.
        let is_early = self.via_loader && !self.has_no_path(now);
        if is_early {
            self.queue.forgo_urgent_ack();
        }
        // A batch on the reliable channel is the link's last, and cannot wait.
        if (now >= self.pace.next_batch() || channel == Channel::Reliable)
            && let Some(bytes) = self.queue.next_batch(now, options, &mut self.in_flight, &mut self.arrivals, upload)
        {
            // What did not fit follows at once.
            if self.queue.batch_due() > now {
                self.pace.note_batch(now, if is_early { EARLY_GAP } else { options.least_gap });
            }
            return Some((channel, bytes));
        }
        self.queue.next_parcel(now, upload)
    }

    pub(super) fn can_send(&self) -> bool {
        self.is_open() && !self.congested
    }

    /// When it next has something to send.
    pub(super) fn due(&self) -> Time {
        if !self.can_send() {
            return Time::NEVER;
        }
        let batch_due = self.queue.batch_due().min(self.arrivals.ack_due()).max(self.pace.next_batch());
        batch_due.min(self.queue.parcels_due()).min(self.in_flight.deadline())
    }

    pub(super) fn is_dead(&self, now: Time) -> bool {
        now - self.heard_at > LINK_TIMEOUT
            && self.in_flight.unanswered_since().is_some_and(|since| now > since + PROBE_TIMEOUT)
    }

    /// Asks for an urgent ack if the link has been silent for too long, which is sooner if `in_doubt`. True if it did.
    pub(super) fn probe_if_silent(&mut self, now: Time, in_doubt: bool) -> bool {
        let longest = if in_doubt { PROBE_AFTER } else { self.usage.probe_after(now) };
        let is_due = now - self.heard_at > longest && self.in_flight.unanswered_since().is_none();
        self.queue.ask_for_ack_if(is_due);
        if is_due && self.congested {
            // The probe cannot leave, and a link that stays congested must time out too.
            self.in_flight.await_answer(now);
        }
        is_due
    }
}
