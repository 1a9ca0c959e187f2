//! Estimates the uplink's rate from the queue that builds up in it.
//!
//! That queue delays the packets of every link, whereas a slow receiver delays only its own. So the queueing delay is
//! read as a low quantile over the links, each against its own shortest round trip. A queue that has been full since
//! before the first link opened shows as no delay, but as losses together with long round trips.

use std::time::Duration;

use super::link::Fates;
use crate::{Budgets, Time, util::sorted};

/// A queue longer than this means that the peer sends too much.
const MAX_QUEUE: Duration = Duration::from_millis(100);
/// It must last this long, as a burst of handshakes makes a short one on any uplink.
const PERSISTENCE: Duration = Duration::from_millis(350);
/// A queue that shrinks by this many seconds a second needs no further cut.
const DRAINING: f64 = 0.1;
/// A cut leaves between these shares of what was sent, and less the longer the queue is.
const DEEPEST_CUT: f64 = 0.5;
const SLIGHTEST_CUT: f64 = 0.85;
/// A full queue loses more than this share of the packets, and makes round trips longer than that.
const MAX_LOSS: f64 = 0.1;
const LONG_ROUND_TRIP: Duration = Duration::from_millis(300);
/// The loss is judged over at least this many packets.
const LOSS_SAMPLE: u32 = 30;
/// With fewer links, a slow uplink cannot be told from slow receivers.
const MIN_LINKS: usize = 3;
/// Growth a second: back to near the rate at which the queue built up, and beyond it once the peer's patience is over.
const REGAIN: f64 = 0.08;
const PROBE: f64 = 0.15;
/// Each cut adds this much patience, so that one false alarm is soon forgotten and a thin uplink is seldom probed.
const PATIENCE_PER_CUT: Duration = Duration::from_secs(6);
const MAX_PATIENCE: Duration = Duration::from_secs(30);
/// A link's shortest round trip is forgotten after one to two of these, as its path may have changed.
const BASE_MEMORY: Duration = Duration::from_secs(20);

/// In bytes a second. No estimate is lower, and a peer that sends less is not the cause of any queue.
const MIN_RATE: f64 = Budgets::LEAST.max_upload_kbps * 125.0;

/// One link's round trips.
#[derive(Default)]
pub(super) struct RoundTrips {
    /// The shortest in the period before and in this one, and when this one ends.
    base: Option<([Duration; 2], Time)>,
    /// The shortest since the last reading.
    latest: Option<Duration>,
}

impl RoundTrips {
    /// The latest round trip, and how much of it was spent in queues.
    fn sample(&self) -> Option<(Duration, Duration)> {
        let (latest, ([before, current], _)) = self.latest.zip(self.base)?;
        Some((latest, latest.saturating_sub(before.min(current))))
    }
}

#[derive(Default)]
pub(super) struct UplinkEstimate {
    /// In bytes a second. `None` while the uplink carries all that it is given.
    rate: Option<f64>,
    /// The rate that it regains without probing.
    safe_rate: f64,
    /// The last reading of the queue.
    queue: Duration,
    /// The round trip at that reading.
    round_trip: Duration,
    /// The packets since the loss was last judged, and the share that was lost then.
    fates: Fates,
    loss: f64,
    /// The reading from which the queue has been too long, and its time.
    long_since: Option<(Duration, Time)>,
    cut_at: Time,
    patience: Duration,
}

impl UplinkEstimate {
    pub(super) fn rate(&self) -> Option<f64> {
        self.rate
    }

    /// Takes the round trip of a packet that left at `sent_at`.
    pub(super) fn note_round_trip(&self, link: &mut RoundTrips, sent_at: Time, round_trip: Duration) {
        // A link that opens behind a standing queue must not take that for its path.
        let first = || ([round_trip.saturating_sub(self.queue), round_trip], sent_at + BASE_MEMORY);
        let ([before, current], ends_at) = link.base.get_or_insert_with(first);
        if sent_at >= *ends_at {
            (*before, *current, *ends_at) = (*current, round_trip, sent_at + BASE_MEMORY);
        }
        *current = round_trip.min(*current);
        if sent_at >= self.cut_at {
            link.latest = Some(link.latest.map_or(round_trip, |least| least.min(round_trip)));
        }
    }

    /// Takes what has become of one link's packets.
    pub(super) fn note_fates(&mut self, now: Time, Fates { arrived, lost }: Fates) {
        // What was lost just after a cut was sent before it.
        if now > self.cut_at + self.round_trip + PERSISTENCE {
            self.fates.arrived += arrived;
            self.fates.lost += lost;
        }
    }

    /// Reads the queue, if enough of the links have new round trips. `sent` is the bytes of the last second.
    pub(super) fn read<'a>(&mut self, now: Time, links: impl Iterator<Item = &'a mut RoundTrips>, sent: f64) {
        let count = self.fates.arrived + self.fates.lost;
        if count >= LOSS_SAMPLE {
            self.loss = f64::from(std::mem::take(&mut self.fates).lost) / f64::from(count);
        }
        let mut links: Vec<_> = links.filter(|link| link.base.is_some()).collect();
        let samples: Vec<_> = links.iter().filter_map(|link| link.sample()).collect();
        if samples.len() < MIN_LINKS.max(links.len() / 4) {
            return;
        }
        links.iter_mut().for_each(|link| link.latest = None);
        let (round_trips, delays) = samples.into_iter().unzip();
        (self.round_trip, self.queue) = (lower_quartile(round_trips), lower_quartile(delays));
        if self.loss > MAX_LOSS && self.round_trip > LONG_ROUND_TRIP && sent >= MIN_RATE {
            return self.cut(now, sent);
        }
        if self.queue <= MAX_QUEUE || sent < MIN_RATE {
            self.long_since = None;
            return;
        }
        let (first, since) = *self.long_since.get_or_insert((self.queue, now));
        if self.queue + (now - since).mul_f64(DRAINING) < first {
            self.long_since = Some((self.queue, now));
        } else if now >= since + PERSISTENCE {
            self.cut(now, sent);
        }
    }

    /// Raises the estimate while no queue is seen, and drops it once it is above the `budget`.
    pub(super) fn recover(&mut self, now: Time, elapsed: Duration, budget: f64) {
        let Some(rate) = self.rate.filter(|_| self.long_since.is_none_or(|(_, since)| now > since + MAX_PATIENCE))
        else {
            return;
        };
        let grown = |growth: f64| rate * (1.0 + growth * elapsed.as_secs_f64());
        let rate = if now > self.cut_at + self.patience { grown(PROBE) } else { grown(REGAIN).min(self.safe_rate) };
        self.rate = Some(rate).filter(|&rate| rate < budget);
        if self.rate.is_none() {
            self.patience /= 2;
        }
    }

    fn cut(&mut self, now: Time, sent: f64) {
        let delivered = sent * (1.0 - self.loss).max(DEEPEST_CUT);
        let sent = self.rate.map_or(delivered, |rate| rate.min(delivered));
        let share = (1.0 / (1.0 + self.queue.as_secs_f64())).clamp(DEEPEST_CUT, SLIGHTEST_CUT);
        let rate = (share * sent).max(MIN_RATE);
        tracing::debug!(queue = ?self.queue, kbps = rate / 125.0, "the uplink is congested");
        (self.rate, self.safe_rate) = (Some(rate), rate.max(SLIGHTEST_CUT * sent));
        (self.cut_at, self.long_since, self.fates, self.loss) = (now, None, Fates::default(), 0.0);
        self.patience = MAX_PATIENCE.min(self.patience + PATIENCE_PER_CUT);
    }
}

fn lower_quartile(values: Vec<Duration>) -> Duration {
    let rank = (values.len() - 1) / 4;
    Duration::from_micros(sorted(values.iter().map(|value| value.as_micros() as u64).collect())[rank])
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(200);
    const BUDGET: f64 = 125_000.0;

    /// The estimate at each tick of 30 s, where `delay_ms` gives the queueing by tick and link.
    fn estimates(sent: f64, delay_ms: impl Fn(u32, u64) -> u64) -> Vec<Option<f64>> {
        let (mut uplink, mut links) = (UplinkEstimate::default(), <[RoundTrips; 8]>::default());
        let step = |tick| {
            let now = Time::ZERO + TICK * tick;
            for (index, link) in (0..).zip(&mut links) {
                uplink.note_round_trip(link, now, Duration::from_millis(20 + 40 * index + delay_ms(tick, index)));
            }
            uplink.read(now, links.iter_mut(), sent);
            uplink.recover(now, TICK, BUDGET);
            uplink.rate()
        };
        (0..150).map(step).collect()
    }

    #[test]
    fn a_queue_on_every_link_cuts_the_rate_and_is_soon_forgotten() {
        let rates = estimates(50_000.0, |tick, _| if (5..9).contains(&tick) { 300 } else { 0 });
        assert!(rates[8].is_some_and(|rate| rate < 45_000.0), "{rates:?}");
        assert_eq!(rates[90], None);
    }

    #[test]
    fn slow_receivers_a_short_queue_and_a_quiet_peer_cut_nothing() {
        let cases = [
            estimates(50_000.0, |tick, link| if tick > 5 && link < 6 { 800 } else { 0 }),
            estimates(50_000.0, |tick, _| if tick % 10 == 5 { 800 } else { 0 }),
            estimates(2000.0, |tick, _| if tick > 5 { 800 } else { 0 }),
        ];
        assert!(cases.iter().flatten().all(Option::is_none));
    }
}
