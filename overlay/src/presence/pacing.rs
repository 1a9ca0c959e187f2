//! Which updates go to which subscriber, and how soon. In a crowd, freshness falls with distance.

use std::time::Duration;

use super::{
    dead_reckoning::{DeadReckoning, Track},
    link_access::LinkAccess,
    packet_rate::PacketRate,
    tree::OlderPeers,
};
use crate::{
    Time,
    geometry::{Course, EXIT},
    limits::PACKET_OVERHEAD,
    transport::{Priority, Slot},
    util::bounded,
    wire::{ENTRY_SIZE, Interest},
};

/// The least time between an avatar's updates to a saturated peer, in seconds.
const BUSY_INTERVAL: f32 = 0.18;
/// The longest that an update is held back, in seconds.
const MAX_INTERVAL: f32 = 1.0;
/// A peer whose relayed updates would be this many seconds apart is overloaded.
const OVERLOADED_INTERVAL: f32 = 0.58;
/// The shares of the upload budget for relayed cards, and for the peer's own with and without a crowd.
const RELAY_SHARE: f32 = 0.4;
const OWN_SHARE: f32 = 0.75;
const OWN_SHARE_IN_CROWD: f32 = 0.33;
/// The longest that relayed cards wait to fill a batch, in seconds.
const MAX_BATCH_GAP: f32 = 0.17;
/// The least that they wait while multicasts need the upload. They then leave with the moves of a brisk avatar.
const MULTICAST_GAP: f32 = 0.11;
/// Up to this many relayed cards a second go in a packet each.
const UNBATCHED_RATE: f32 = 20.0;
/// A peer is in a crowd above this many relayed cards a second, contacts behind relays, or backoff.
const CROWDED_RATE: f32 = 700.0;
const CROWDED_CONTACTS: usize = 150;
const CROWDED_BACKOFF: f32 = 0.25;

/// A link that gets an avatar's updates.
#[derive(Debug, Clone, Copy)]
pub(super) struct Subscriber {
    slot: Slot,
    interest: Interest,
    /// What it has said is below it.
    older_peers: OlderPeers,
    /// It lacks the newest card.
    held: bool,
    /// The last card sent was inside its AOI, or not yet far enough outside to exit.
    in_sight: bool,
    /// That card may have landed in its AOI, so the next is not left to dead reckoning.
    maybe_in_sight: bool,
    sent_at: Time,
    /// What it predicts from that card.
    sent_course: Course,
}

impl Subscriber {
    pub(super) fn new(now: Time, slot: Slot, interest: Interest, sent_course: Course) -> Self {
        Self {
            slot,
            interest,
            older_peers: OlderPeers::None,
            held: false,
            in_sight: false,
            maybe_in_sight: false,
            sent_at: now,
            sent_course,
        }
    }

    pub(super) fn slot(&self) -> Slot {
        self.slot
    }

    pub(super) fn interest(&self) -> Interest {
        self.interest
    }

    pub(super) fn is_relay(&self) -> bool {
        self.interest == Interest::Relay
    }

    /// Whether it has the avatar in sight, or passes it on to one who may.
    pub(super) fn is_watching(&self) -> bool {
        self.in_sight || self.is_relay()
    }

    pub(super) fn is_held(&self) -> bool {
        self.held
    }

    pub(super) fn set_interest(&mut self, interest: Interest) {
        self.interest = interest;
    }

    pub(super) fn older_peers(&self) -> OlderPeers {
        self.older_peers
    }

    pub(super) fn set_older_peers(&mut self, older_peers: OlderPeers) {
        self.older_peers = older_peers;
    }

    pub(super) fn hold(&mut self) {
        self.held = true;
    }

    /// The next card says something that cannot be predicted.
    pub(super) fn owe_next_card(&mut self) {
        self.maybe_in_sight = true;
    }

    fn can_predict(&self, reckoning: DeadReckoning, update: &Candidate, viewer: Option<&Track>) -> bool {
        let may = self.interest == Interest::Course || (self.interest == Interest::Viewer && viewer.is_some());
        may && !self.maybe_in_sight && reckoning.suffices(&self.sent_course, update.subject, viewer, !update.is_own)
    }
}

/// What a peer has to serve.
pub(super) struct Demand {
    /// The subscriptions to its own updates, and the bytes of one.
    pub(super) own: usize,
    pub(super) own_size: usize,
    /// The subscriptions that it relays.
    pub(super) relayed: usize,
    /// The contacts that it has through relays.
    pub(super) indirect: usize,
}

/// Why an update is up for sending.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trigger {
    NewCard,
    /// It was held back, and no newer one has come.
    HeldCard,
}

/// An update that may be sent.
pub(super) struct Candidate<'a> {
    pub(super) subject: &'a Track,
    pub(super) is_own: bool,
    pub(super) trigger: Trigger,
}

/// How an update is to be sent.
#[derive(Clone, Copy)]
pub(super) struct SendPlan {
    pub(super) by: Time,
    /// It must not be lost unnoticed.
    pub(super) urgent_ack: bool,
    /// The velocity is worth its two bytes.
    pub(super) with_velocity: bool,
    /// The update before it probably still waits for a packet.
    pub(super) replaces: bool,
}

#[derive(Default)]
pub(super) struct Pacing {
    /// Whether subscribers that have an avatar out of sight make do with its course.
    uses_dead_reckoning: bool,
    /// The seconds between an avatar's updates at which all subscriptions would just fill their share of the budget.
    relay_interval: f32,
    own_interval: f32,
    /// Relayed cards a second, smoothed, and how many there were since that was last updated.
    relay_rate: f32,
    relayed: u32,
    /// Stretches the relay interval while the budget runs short all the same.
    backoff: f32,
    packet_rate: PacketRate,
}

impl Pacing {
    pub(super) fn new(uses_dead_reckoning: bool) -> Self {
        Self { uses_dead_reckoning, ..Self::default() }
    }

    /// Fits the intervals and the transport's batches to the upload budget.
    pub(super) fn adapt(&mut self, net: &mut LinkAccess, elapsed: Duration, demand: Demand) {
        let (seconds, limit) = (elapsed.as_secs_f32().max(0.001), net.transport.upload_limit());
        if net.transport.take_upload_shortage() {
            // Fuller batches free the most upload, as a packet's headers cost as much as the request that was dropped.
            self.backoff = self.backoff.max(2.0 * CROWDED_BACKOFF);
        }
        let is_short = !net.transport.has_upload_for(net.now, Priority::Bulk, 0);
        self.relay_rate += (std::mem::take(&mut self.relayed) as f32 / seconds - self.relay_rate) * seconds.min(1.0);
        self.backoff = bounded(self.backoff + seconds.min(1.0) * if is_short { 1.0 } else { -0.2 }, 0.0, 2.0);
        self.packet_rate.set_indirect_contacts(demand.indirect);
        let least_gap = self.apply_least_gap(net);
        let has_many_cards = self.relay_rate > CROWDED_RATE && least_gap.is_none();
        // Many indirect contacts fill the upload too, with the small packets that subscribe to them.
        let is_crowded = has_many_cards || demand.indirect > CROWDED_CONTACTS || self.backoff > CROWDED_BACKOFF;
        let gap = match self.relay_rate {
            _ if is_crowded => MAX_BATCH_GAP,
            _ if least_gap.is_some() => 0.0,
            rate if net.transport.has_many_multicasts(net.now) => (rate / 1000.0).clamp(MULTICAST_GAP, MAX_BATCH_GAP),
            ..UNBATCHED_RATE => 0.0,
            rate => (rate / 1000.0).min(MAX_BATCH_GAP),
        };
        net.transport.set_batch_gap(Duration::from_secs_f32(gap), is_crowded);
        // A least gap bounds each feed's rate already, and a card that is held back would miss its batch.
        let relay_share = if least_gap.is_some() { 1.0 } else { RELAY_SHARE };
        self.relay_interval = (1.0 + self.backoff) * (demand.relayed * ENTRY_SIZE) as f32 / (relay_share * limit);
        let own_share = (OWN_SHARE - (self.relay_rate * ENTRY_SIZE as f32) / limit).max(OWN_SHARE_IN_CROWD);
        self.own_interval = (demand.own * (demand.own_size + PACKET_OVERHEAD)) as f32 / (own_share * limit);
        if least_gap.is_some() || net.transport.is_thin() {
            // The gap between batches thins them already.
            self.own_interval = 0.0;
        }
    }

    /// This peer has made a new card of its own.
    pub(super) fn note_own_card(&mut self, net: &mut LinkAccess) {
        self.packet_rate.note_card(net.now);
        self.apply_least_gap(net);
    }

    fn apply_least_gap(&self, net: &mut LinkAccess) -> Option<Duration> {
        let least_gap = self.packet_rate.gap(net.now).filter(|_| net.transport.upload_limit().is_finite());
        net.transport.set_least_gap(least_gap.unwrap_or_default());
        least_gap
    }

    pub(super) fn is_overloaded(&self) -> bool {
        self.relay_interval > OVERLOADED_INTERVAL
    }

    /// Whether an update goes to `subscriber` now. If not, it is marked as held. `viewer` is the subscriber's own avatar.
    pub(super) fn admit(
        &mut self,
        net: &LinkAccess,
        subscriber: &mut Subscriber,
        viewer: Option<&Track>,
        update: &Candidate,
    ) -> Option<SendPlan> {
        let (now, link, batching) = (net.now, &net.links()[subscriber.slot], net.transport.batching());
        let subject = update.subject;
        let seen_from = viewer.map(|viewer| (viewer.location.aoi(), viewer.location.distance(&subject.location)));
        let in_sight = seen_from.map_or(subscriber.in_sight, |(aoi, distance)| {
            distance <= aoi * if subscriber.in_sight { EXIT } else { 1.0 }
        });
        let crosses_edge = in_sight != subscriber.in_sight;
        let mut interval = if update.is_own {
            self.own_interval
        } else {
            let seen_from = seen_from.filter(|_| !subscriber.is_relay());
            self.relay_interval * seen_from.map_or(0.75, |(aoi, distance)| (0.45 + distance / aoi).min(2.0))
        };
        if link.is_busy() {
            interval = interval.max(BUSY_INTERVAL);
        }
        interval = interval.min(MAX_INTERVAL);
        if update.trigger == Trigger::HeldCard && in_sight {
            // A newer one is probably on its way, and sending both would delay it at the next relay.
            interval *= 1.5;
        }
        let waited = (now.as_micros() - subscriber.sent_at.as_micros()) as f32 / 1e6;
        let reckoning = DeadReckoning::new(now, net.transport.latency().one_way());
        let is_predicted = || self.uses_dead_reckoning && subscriber.can_predict(reckoning, update, viewer);
        // It costs nothing to send the newest card in place of one that waits.
        let replaces = !update.is_own && link.queue().cards() > 0 && subscriber.sent_at > link.queue().last_sent();
        let is_due = crosses_edge || waited >= interval;
        subscriber.held = !crosses_edge && (!(is_due || replaces) || is_predicted());
        if subscriber.held {
            return None;
        }
        let with_velocity = update.is_own || !batching.is_crowded() || (!in_sight && !subscriber.is_relay());
        subscriber.sent_course = if with_velocity { subject.course } else { subject.course.halted() };
        (subscriber.sent_at, subscriber.in_sight) = (if is_due { now } else { subscriber.sent_at }, in_sight);
        subscriber.maybe_in_sight = in_sight || viewer.is_some_and(|viewer| reckoning.may_be_seen(subject, viewer));
        let is_urgent = crosses_edge && !batching.is_crowded();
        self.relayed += u32::from(!update.is_own && is_due);
        Some(SendPlan {
            by: if update.is_own || is_urgent { now } else { now.max(link.queue().last_sent() + batching.gap()) },
            // A walker's next card makes up for a lost one.
            urgent_ack: net.is_lossy() || (is_urgent && !subject.course.is_moving()),
            with_velocity,
            replaces,
        })
    }
}
