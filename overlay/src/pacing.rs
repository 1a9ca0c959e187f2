//! Which updates go to which subscriber, and how soon: in a crowd, freshness falls with distance.

use std::time::Duration;

use crate::{
    Time,
    course::Course,
    limits::PACKET_OVERHEAD,
    link::{ENTRY, Link, Slot},
    reckoning::{Reckoning, Track},
    wire::Need,
};

/// `exit` fires at this many AOIs.
pub(crate) const EXIT: f32 = 1.03;
/// The least time between an avatar's updates to a saturated peer, in seconds.
const BUSY_INTERVAL: f32 = 0.18;
/// The longest that pacing holds an update back, in seconds.
const LONGEST_INTERVAL: f32 = 1.0;
/// ASR includes waits in inboxes, so no more than these seconds of it are taken for the time on a link.
const LONGEST_LATENCY: f32 = 0.15;
const FIRST_LATENCY: f32 = 0.08;
/// The shares of the upload budget for relayed entries, and for the peer's own updates with and without a crowd.
const RELAY_SHARE: f32 = 0.4;
const OWN_SHARE: f32 = 0.75;
const OWN_SHARE_IN_CROWD: f32 = 0.33;
/// The longest that relayed entries wait for a packet to ride on.
const LONGEST_GAP: f32 = 0.17;
/// Entries a second that are relayed one packet each, and above which nothing relayed is hurried.
const UNBATCHED_RATE: f32 = 20.0;
const CROWDED_RATE: f32 = 700.0;
/// Nor is anything hurried with more contacts than this behind relays, or under this strain.
const CROWDED_CONTACTS: usize = 150;
const CROWDED_STRAIN: f32 = 0.25;
/// How long after a lost packet all packets are acknowledged promptly.
const LOSS_MEMORY: Duration = Duration::from_secs(30);

/// A link that gets an avatar's updates.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Subscriber {
    pub(crate) slot: Slot,
    pub(crate) need: Need,
    /// It lacks the newest card.
    pub(crate) held: bool,
    /// The last card sent was inside its AOI, or not yet far enough outside to exit.
    listed: bool,
    /// The viewer may have that card in sight, so the next is not left to reckoning.
    at_edge: bool,
    sent_at: Time,
    /// What it reckons from that card.
    reckoned: Course,
}

impl Subscriber {
    pub(crate) fn new(now: Time, slot: Slot, need: Need, reckoned: Course) -> Self {
        Self { slot, need, held: false, listed: false, at_edge: false, sent_at: now, reckoned }
    }

    fn can_reckon(&self, reckoning: Reckoning, subject: &Track, viewer: Option<Track>, own: bool) -> bool {
        let may = self.need == Need::Course || (self.need == Need::View && viewer.is_some());
        may && !self.at_edge && reckoning.holds(&self.reckoned, subject, viewer.as_ref(), !own)
    }
}

/// What a peer has to serve, and what it has to spend.
pub(crate) struct Load {
    /// In bytes a second, and whether that is running short.
    pub(crate) limit: f32,
    pub(crate) is_short: bool,
    /// The subscriptions to its own updates, and the size of one.
    pub(crate) own: usize,
    pub(crate) own_size: usize,
    /// The subscriptions that it relays, and the contacts that it has through relays.
    pub(crate) relayed: usize,
    pub(crate) fetched: usize,
}

/// Why an update is up for sending.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    New,
    /// It was held back, and no newer one has come.
    Leftover,
}

/// How an update is to be sent.
#[derive(Clone, Copy)]
pub(crate) struct Haste {
    pub(crate) by: Time,
    pub(crate) prompt: bool,
    /// The course is worth its bytes.
    pub(crate) with_course: bool,
}

#[derive(Default)]
pub(crate) struct Pacing {
    /// Whether those who have an avatar out of sight make do with its course.
    spare_outsiders: bool,
    /// Seconds between an avatar's relayed updates with which all subscriptions would just fill their share.
    pressure: f32,
    own_interval: f32,
    /// Relayed entries a second, smoothed, and how many there were since that was last brought up to date.
    rate: f32,
    relayed: u32,
    /// How long relayed entries wait after a link's last packet.
    pub(crate) gap: Duration,
    /// Stretches the intervals while the budget runs short all the same.
    strain: f32,
    /// Packets are too many for any to leave ahead of its turn.
    is_crowded: bool,
    lossy_until: Time,
    /// The seconds that a card takes over a link, smoothed.
    pub(crate) latency: f32,
}

impl Pacing {
    pub(crate) fn new(spare_outsiders: bool) -> Self {
        Self { spare_outsiders, latency: FIRST_LATENCY, ..Self::default() }
    }

    pub(crate) fn adapt(&mut self, elapsed: Duration, load: Load) {
        let Load { limit, is_short, own, own_size, relayed, fetched } = load;
        let seconds = elapsed.as_secs_f32().max(0.001);
        self.rate += (std::mem::take(&mut self.relayed) as f32 / seconds - self.rate) * seconds.min(1.0);
        self.strain = (self.strain + seconds.min(1.0) * if is_short { 1.0 } else { -0.2 }).clamp(0.0, 2.0);
        // A peer that relays little can drown all the same, in the small packets that ask for others' updates.
        self.is_crowded = self.rate > CROWDED_RATE || fetched > CROWDED_CONTACTS || self.strain > CROWDED_STRAIN;
        let gap = if self.rate < UNBATCHED_RATE { 0.0 } else { (self.rate / 1000.0).min(LONGEST_GAP) };
        self.gap = Duration::from_secs_f32(if self.is_crowded { LONGEST_GAP } else { gap });
        self.pressure = (1.0 + self.strain) * (relayed * ENTRY) as f32 / (RELAY_SHARE * limit);
        let own_share = (OWN_SHARE - (self.rate * ENTRY as f32) / limit).max(OWN_SHARE_IN_CROWD);
        self.own_interval = (own * (own_size + PACKET_OVERHEAD)) as f32 / (own_share * limit);
    }

    pub(crate) fn note_round_trip(&mut self, round_trip: Duration) {
        self.latency += ((round_trip.as_secs_f32() / 2.0).min(LONGEST_LATENCY) - self.latency) / 8.0;
    }

    pub(crate) fn reckoning(&self, now: Time) -> Reckoning {
        Reckoning { now, latency: self.latency }
    }

    /// It has dropped a letter for want of upload, and a packet's headers cost as much as one.
    pub(crate) fn note_shortage(&mut self) {
        self.strain = self.strain.max(2.0 * CROWDED_STRAIN);
    }

    pub(crate) fn note_loss(&mut self, now: Time) {
        self.lossy_until = now + LOSS_MEMORY;
    }

    /// Whether packets have been lost lately, so that prompt acknowledgements are worth their cost.
    pub(crate) fn is_lossy(&self, now: Time) -> bool {
        now < self.lossy_until && !self.is_crowded
    }

    /// It relays so much that further subscribers had better ask elsewhere.
    pub(crate) fn is_overloaded(&self) -> bool {
        self.pressure > 0.58
    }

    /// When something urgent leaves on `link`: at once, unless packets are too many for that.
    pub(crate) fn soon(&self, now: Time, link: &Link) -> Time {
        if self.is_crowded { now.max(link.out.last_sent + self.gap) } else { now }
    }

    /// How long a prompt acknowledgement waits for a ride.
    pub(crate) fn ack_delay(&self) -> Duration {
        if self.is_crowded { self.gap } else { Duration::from_millis(10) }
    }

    /// Whether an update of `subject` goes to `subscriber` now. If not, it is marked as held.
    pub(crate) fn admit(
        &mut self,
        now: Time,
        subscriber: &mut Subscriber,
        link: &Link,
        subject: &Track,
        own: bool,
        occasion: Occasion,
    ) -> Option<Haste> {
        let viewer = link.spot.map(|viewer| (viewer, viewer.distance(&subject.spot)));
        let listed = viewer.map_or(subscriber.listed, |(viewer, distance)| {
            distance <= viewer.aoi * if subscriber.listed { EXIT } else { 1.0 }
        });
        let crosses = listed != subscriber.listed;
        let viewer = viewer.filter(|_| subscriber.need != Need::Relay);
        let mut interval = if own {
            self.own_interval
        } else {
            self.pressure * viewer.map_or(0.75, |(viewer, distance)| (0.45 + distance / viewer.aoi).min(2.0))
        };
        if link.busy {
            interval = interval.max(BUSY_INTERVAL);
        }
        interval = interval.min(LONGEST_INTERVAL);
        if occasion == Occasion::Leftover && listed {
            // A newer one is probably on its way, and sending both would delay it at the next relay.
            interval *= 1.5;
        }
        let waited = (now.as_micros() - subscriber.sent_at.as_micros()) as f32 / 1e6;
        let reckoning = self.reckoning(now);
        let is_reckoned = || self.spare_outsiders && subscriber.can_reckon(reckoning, subject, link.track(), own);
        subscriber.held = !crosses && (waited < interval || is_reckoned());
        if subscriber.held {
            return None;
        }
        let with_course = own || !self.is_crowded || (!listed && subscriber.need != Need::Relay);
        let reckoned = if with_course { subject.course } else { subject.course.halted() };
        (subscriber.sent_at, subscriber.listed, subscriber.reckoned) = (now, listed, reckoned);
        subscriber.at_edge = listed || link.track().is_some_and(|viewer| reckoning.may_be_seen(subject, &viewer));
        let hurried = crosses && !self.is_crowded;
        self.relayed += u32::from(!own);
        Some(Haste {
            by: if own || hurried { now } else { now.max(link.out.last_sent + self.gap) },
            // The loss of a walker's card is made good by the next.
            prompt: self.is_lossy(now) || (hurried && !subject.course.is_moving()),
            with_course,
        })
    }
}
