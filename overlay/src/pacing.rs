//! Which updates go to which subscriber, and how soon: in a crowd, freshness falls with distance.

use std::time::Duration;

use crate::{
    Time,
    card::Spot,
    limits::PACKET_OVERHEAD,
    link::{ENTRY, Link, Slot},
};

/// `exit` fires at this many AOIs.
pub(crate) const EXIT: f32 = 1.03;
/// The least time between an avatar's updates to a saturated peer, in seconds.
const BUSY_INTERVAL: f32 = 0.18;
/// The longest that pacing holds an update back, in seconds.
const LONGEST_INTERVAL: f32 = 1.0;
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
    /// It passes them on.
    pub(crate) relaying: bool,
    /// It lacks the newest card.
    pub(crate) held: bool,
    /// The last card sent was inside its AOI, or not yet far enough outside to exit.
    listed: bool,
    sent_at: Time,
}

impl Subscriber {
    pub(crate) fn new(now: Time, slot: Slot, relaying: bool) -> Self {
        Self { slot, relaying, held: false, listed: false, sent_at: now }
    }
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
}

#[derive(Default)]
pub(crate) struct Pacing {
    /// Whether avatars that are still outside the AOI get fewer updates.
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
}

impl Pacing {
    pub(crate) fn new(spare_outsiders: bool) -> Self {
        Self { spare_outsiders, ..Self::default() }
    }

    /// Adapts to the subscriptions that it serves and the contacts that it has `fetched` through relays, with `limit` bytes a second to spend.
    pub(crate) fn adapt(
        &mut self,
        elapsed: Duration,
        (limit, is_short): (f32, bool),
        own: usize,
        own_size: usize,
        relayed: usize,
        fetched: usize,
    ) {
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

    /// Whether an update of the avatar at `subject` goes to `subscriber` now. If not, it is marked as held.
    pub(crate) fn admit(
        &mut self,
        now: Time,
        subscriber: &mut Subscriber,
        link: &Link,
        subject: &Spot,
        own: bool,
        occasion: Occasion,
    ) -> Option<Haste> {
        let viewer = link.spot.map(|viewer| (viewer, viewer.distance(subject)));
        let listed = viewer.map_or(subscriber.listed, |(viewer, distance)| {
            distance <= viewer.aoi * if subscriber.listed { EXIT } else { 1.0 }
        });
        let crosses = listed != subscriber.listed;
        let viewer = viewer.filter(|_| !subscriber.relaying);
        let mut interval = if own {
            self.own_interval
        } else {
            self.pressure * viewer.map_or(0.75, |(viewer, distance)| (0.45 + distance / viewer.aoi).min(2.0))
        };
        if link.busy {
            interval = interval.max(BUSY_INTERVAL);
        }
        if let Some((viewer, distance)) = viewer.filter(|_| self.spare_outsiders) {
            interval = interval.max(outsider_interval(&viewer, subject, distance));
        }
        interval = interval.min(LONGEST_INTERVAL);
        if occasion == Occasion::Leftover && listed {
            // A newer one is probably on its way, and sending both would delay it at the next relay.
            interval *= 1.5;
        }
        let waited = (now.as_micros() - subscriber.sent_at.as_micros()) as f32 / 1e6;
        subscriber.held = waited < interval && !crosses;
        if subscriber.held {
            return None;
        }
        (subscriber.sent_at, subscriber.listed) = (now, listed);
        let hurried = crosses && !self.is_crowded;
        self.relayed += u32::from(!own);
        Some(Haste {
            by: if own || hurried { now } else { now.max(link.out.last_sent + self.gap) },
            prompt: self.is_lossy(now) || hurried,
        })
    }
}

/// Short enough that the viewer cannot walk into sight of a stale card, nor the subject stray far from it.
fn outsider_interval(viewer: &Spot, subject: &Spot, distance: f32) -> f32 {
    let slack = distance - 1.1 * viewer.aoi.max(subject.aoi);
    let for_viewer = 0.5 * slack / viewer.lead.max(0.1 * viewer.aoi);
    for_viewer.min(0.33 * subject.margin() / subject.lead.max(0.01))
}
