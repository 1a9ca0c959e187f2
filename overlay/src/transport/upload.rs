//! The upload budget: what may be sent now, and what has been.
//!
//! It keeps two limits. The peer's own packets stay under the application's budget over any two seconds. And they leave
//! room for what WebRTC adds to them, within that budget or within the uplink's rate if that is less.

use std::time::Duration;

use super::meter::Meter;
use crate::{Budgets, Time, limits::PACKET_OVERHEAD, util::Bucket};

/// A burst is this many seconds of a limit, and up to twice that to reach a few signals. A larger packet leaves on credit.
const BURST_TIME: f64 = 0.2;
const SMALL_BURST: f64 = 10_000.0;
/// The seconds of the budget that two seconds may hold, which leaves a little for goodbyes, as they never wait.
const WINDOW: f64 = 1.98;
/// The share of the limit that positions cannot take from mail, and the seconds of it that may be saved up.
const MAIL_SHARE: f64 = 0.5;
const MAIL_BURST_TIME: f64 = 0.5;
/// The same for unreliable multicasts, of which more may be saved up: one message goes on every link at once.
const MULTICAST_SHARE: f64 = 0.2;
const MULTICAST_BURST_TIME: f64 = 2.0;
/// Overhead is paid off with at most this share of the limit, so that what others send cannot silence a peer.
/// Going over a budget loses no packets, whereas a supernode that cannot answer is asked again and again.
const OVERHEAD_SHARE_OF_UPLINK: f64 = 0.5;
const OVERHEAD_SHARE_OF_BUDGET: f64 = 0.2;
/// The least that a blocked sender waits, so that it wakes to room for more than one packet.
const MIN_WAIT: Duration = Duration::from_millis(8);
/// How long room is kept for a large parcel after it last asked.
const CLAIM_TIME: Duration = Duration::from_millis(100);

/// What goes first when the budget runs short: each priority leaves part of the burst to those above it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Priority {
    /// Control and the peer's own position.
    Essential,
    /// Positions of others.
    Relayed,
    /// State and messages: before all else within their share, and as `Bulk` beyond it.
    Mail,
    /// What can do with what is left over.
    Bulk,
    /// Unreliable multicasts: before the positions of others within their share, and after them beyond it.
    Multicast,
    /// Those that have had to wait already.
    Spare,
    /// Others' reports to supernodes.
    Background,
}

pub(crate) struct Upload {
    /// The application's `max_upload_kbps`.
    ceiling_kbps: f64,
    /// Bytes a second: what the application leaves of that, and the lesser of that and the uplink's rate.
    budget: f64,
    limit: f64,
    /// The peer's own packets against the budget, and all that is on the wire against the limit.
    own: Bucket,
    wire: Bucket,
    mail: Bucket,
    multicast: Bucket,
    /// Overhead that `wire` has yet to pay for, as of when.
    unpaid: (f64, Time),
    /// The bytes that are kept free for a parcel, until when.
    claim: (f64, Time),
    own_meter: Meter,
    wire_meter: Meter,
    packets: u64,
    bytes: u64,
    /// Something was dropped for want of upload since this was last read.
    shortage: bool,
}

fn budget_of(kbps: f64) -> f64 {
    kbps.max(Budgets::LEAST.max_upload_kbps) * 125.0
}

/// A full burst and two seconds of this fit the window.
fn refill(budget: f64) -> f64 {
    if budget.is_finite() { (WINDOW * budget - burst(budget)) / 2.0 } else { budget }
}

fn burst(limit: f64) -> f64 {
    (BURST_TIME * limit).max((2.0 * BURST_TIME * limit).min(SMALL_BURST))
}

fn spend_share(share: &mut Bucket, now: Time, bytes: usize) {
    let debt = (-share.level(now)).max(0.0);
    share.spend(now, (bytes as f64 - debt).max(0.0));
}

impl Upload {
    pub(super) fn new(kbps: f64) -> Self {
        let budget = budget_of(kbps);
        Self {
            ceiling_kbps: kbps,
            budget,
            limit: budget,
            own: Bucket::new(refill(budget), burst(budget)),
            wire: Bucket::new(budget, burst(budget)),
            mail: Bucket::new(MAIL_SHARE * budget, MAIL_BURST_TIME * MAIL_SHARE * budget),
            multicast: Bucket::new(MULTICAST_SHARE * budget, MULTICAST_BURST_TIME * MULTICAST_SHARE * budget),
            unpaid: (0.0, Time::ZERO),
            claim: (0.0, Time::ZERO),
            own_meter: Meter::default(),
            wire_meter: Meter::default(),
            packets: 0,
            bytes: 0,
            shortage: false,
        }
    }

    /// The application's, in bytes a second.
    pub(super) fn budget(&self) -> f64 {
        self.budget
    }

    /// The lesser of the budget and the uplink's rate, in bytes a second.
    pub(super) fn limit(&self) -> f64 {
        self.limit
    }

    /// Leaves `kbps` of the ceiling to other traffic, but keeps the least budget.
    pub(super) fn set_aside(&mut self, now: Time, kbps: f64, uplink: Option<f64>) {
        if self.ceiling_kbps.is_finite() {
            self.budget = budget_of(self.ceiling_kbps - kbps.max(0.0));
            self.own.resize(now, refill(self.budget), burst(self.budget));
            self.set_uplink(now, uplink);
        }
    }

    /// `None` if the uplink carries the whole budget.
    pub(super) fn set_uplink(&mut self, now: Time, rate: Option<f64>) {
        self.limit = rate.map_or(self.budget, |rate| rate.min(self.budget));
        self.wire.resize(now, self.limit, burst(self.limit));
        self.mail.resize(now, MAIL_SHARE * self.limit, MAIL_BURST_TIME * MAIL_SHARE * self.limit);
        self.multicast.resize(now, MULTICAST_SHARE * self.limit, MULTICAST_BURST_TIME * MULTICAST_SHARE * self.limit);
    }

    pub(super) fn packets(&self) -> u64 {
        self.packets
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The peer's own packets, each with [`PACKET_OVERHEAD`].
    pub(super) fn own_meter(&self) -> &Meter {
        &self.own_meter
    }

    /// All that is on the wire.
    pub(super) fn wire_meter(&self) -> &Meter {
        &self.wire_meter
    }

    pub(super) fn reset_peak(&mut self) {
        self.own_meter = Meter::default();
    }

    pub(super) fn note_shortage(&mut self) {
        self.shortage = true;
    }

    pub(super) fn take_shortage(&mut self) -> bool {
        std::mem::take(&mut self.shortage)
    }

    /// The payload that one packet of `priority` may have now.
    pub(super) fn room(&mut self, now: Time, priority: Priority) -> usize {
        (self.level(now) - self.reserve(priority)).min(self.room_in_window(now) - self.claimed(now)) as usize
    }

    pub(super) fn allows(&mut self, now: Time, priority: Priority, payload: usize) -> bool {
        if self.level(now) < self.level_for(now, priority, payload) {
            return false;
        }
        // The buckets alone do not keep a packet that leaves on credit within the window.
        let (room, payload) = (self.room_in_window(now), (payload as f64).min(self.budget));
        if priority != Priority::Mail {
            return payload + self.claimed(now) <= room;
        }
        if payload > room && payload >= self.claimed(now) {
            self.claim = (payload, now + CLAIM_TIME);
        }
        payload <= room
    }

    pub(super) fn allows_at(&mut self, now: Time, priority: Priority, payload: usize) -> Time {
        let level = self.level_for(now, priority, payload);
        let at = self.own.holds_at(now, level).max(self.wire.holds_at(now, level));
        let has_share_at = self.share(priority).map(|share| share.holds_at(now, 1.0)).filter(|&at| at > now);
        has_share_at.map_or(at, |other| at.min(other)).max(now + MIN_WAIT)
    }

    /// Counts a packet on a connection.
    pub(super) fn charge(&mut self, now: Time, payload: usize) {
        self.charge_via_loader(now, payload);
        self.wire.spend(now, (payload + PACKET_OVERHEAD) as f64);
        self.wire_meter.add(now, payload + PACKET_OVERHEAD);
    }

    /// Counts one that goes through the loader. On the wire it is overhead, like every frame to the loader.
    pub(super) fn charge_via_loader(&mut self, now: Time, payload: usize) {
        let cost = payload + PACKET_OVERHEAD;
        self.own.spend(now, cost as f64);
        self.own_meter.add(now, cost);
        self.packets += 1;
        self.bytes += cost as u64;
    }

    /// Counts bytes towards mail's share. Mail that had room beyond its share runs up no debt.
    pub(super) fn charge_mail(&mut self, now: Time, bytes: usize) {
        spend_share(&mut self.mail, now, bytes);
        self.claim = (0.0, now);
    }

    /// The same for unreliable multicasts.
    pub(super) fn charge_multicast(&mut self, now: Time, bytes: usize) {
        spend_share(&mut self.multicast, now, bytes);
    }

    /// Counts bytes that go on the wire whatever the budget says.
    pub(super) fn charge_overhead(&mut self, now: Time, bytes: usize) {
        if bytes > 0 {
            self.pay_overhead(now);
            self.unpaid.0 = (self.unpaid.0 + bytes as f64).min(self.limit);
            self.wire_meter.add(now, bytes);
        }
    }

    fn pay_overhead(&mut self, now: Time) {
        let (unpaid, since) = self.unpaid;
        if now > since {
            let share = if self.limit < self.budget { OVERHEAD_SHARE_OF_UPLINK } else { OVERHEAD_SHARE_OF_BUDGET };
            let paid = unpaid.min((now - since).as_secs_f64() * share * self.limit);
            // It was paid bit by bit, so a bucket that has filled up since does not feel it.
            self.wire.spend(since, paid);
            self.unpaid = (unpaid - paid, now);
        }
    }

    fn level(&mut self, now: Time) -> f64 {
        self.pay_overhead(now);
        self.own.level(now).min(self.wire.level(now))
    }

    fn room_in_window(&self, now: Time) -> f64 {
        WINDOW * self.budget - (self.own_meter.bytes(now) + PACKET_OVERHEAD as u64) as f64
    }

    fn claimed(&self, now: Time) -> f64 {
        if now < self.claim.1 { self.claim.0 } else { 0.0 }
    }

    fn reserve(&self, priority: Priority) -> f64 {
        let share = match priority {
            Priority::Essential => 0.0,
            Priority::Relayed => 0.2,
            Priority::Mail | Priority::Bulk => 0.35,
            Priority::Multicast => 0.3,
            Priority::Spare => 0.42,
            Priority::Background => 0.7,
        };
        PACKET_OVERHEAD as f64 + share * self.wire.burst().min(1e6)
    }

    /// Whether a priority that has a share of its own has some of it left.
    pub(super) fn has_share(&mut self, now: Time, priority: Priority) -> bool {
        self.share(priority).is_some_and(|share| share.level(now) > 0.0)
    }

    /// Whether unreliable multicasts have lately taken more than their share.
    pub(super) fn has_many_multicasts(&mut self, now: Time) -> bool {
        self.multicast.level(now) < 0.93 * self.multicast.burst()
    }

    /// The same for mail.
    pub(super) fn has_much_mail(&mut self, now: Time) -> bool {
        self.mail.level(now) < 0.8 * self.mail.burst()
    }

    fn share(&mut self, priority: Priority) -> Option<&mut Bucket> {
        match priority {
            Priority::Mail => Some(&mut self.mail),
            Priority::Multicast => Some(&mut self.multicast),
            _ => None,
        }
    }

    fn level_for(&mut self, now: Time, priority: Priority, payload: usize) -> f64 {
        let has_share = self.has_share(now, priority);
        let reserve = match priority {
            // No other packet takes the buckets this low.
            Priority::Mail if has_share => return 0.0,
            _ if has_share => self.reserve(Priority::Essential),
            _ => self.reserve(priority),
        };
        (reserve + payload as f64).min(self.wire.burst())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const END: Time = Time::from_micros(20_000_000);

    fn every_millisecond() -> impl Iterator<Item = Time> {
        (0..END.as_micros()).step_by(1000).map(Time::from_micros)
    }

    fn send_all(upload: &mut Upload, now: Time) {
        while upload.allows(now, Priority::Essential, 200) {
            upload.charge(now, 200);
        }
    }

    #[test]
    fn a_greedy_sender_gets_most_of_the_budget_and_never_more() {
        for kbps in [64.0, 1000.0] {
            let mut upload = Upload::new(kbps);
            every_millisecond().for_each(|now| send_all(&mut upload, now));
            let meter = upload.own_meter();
            assert!((0.9 * kbps..=kbps).contains(&meter.peak_kbps()), "{}", meter.peak_kbps());
            assert_eq!(meter.kbps(END + Duration::from_secs(3)), 0.0);
        }
    }

    #[test]
    fn what_is_set_aside_comes_off_the_budget_down_to_the_least() {
        for (aside, left) in [(400.0, 600.0), (5000.0, 64.0), (0.0, 1000.0), (-5.0, 1000.0), (f64::NAN, 1000.0)] {
            let mut upload = Upload::new(1000.0);
            upload.set_aside(Time::ZERO, aside, None);
            every_millisecond().for_each(|now| send_all(&mut upload, now));
            let peak = upload.own_meter().peak_kbps();
            assert!((0.9 * left..=left).contains(&peak), "{peak} with {aside} set aside");
        }
    }

    #[test]
    fn mail_of_any_size_gets_its_share_beside_a_greedy_sender() {
        for (kbps, size) in [(64.0, 200), (64.0, 4500), (1000.0, 8500)] {
            let (mut upload, mut sent) = (Upload::new(kbps), 0);
            for now in every_millisecond() {
                send_all(&mut upload, now);
                if upload.allows(now, Priority::Mail, size) {
                    upload.charge(now, size);
                    upload.charge_mail(now, size + PACKET_OVERHEAD);
                    sent += size + PACKET_OVERHEAD;
                }
            }
            let share = sent as f64 / upload.bytes() as f64;
            assert!((0.3..0.65).contains(&share), "{share} of {kbps} kbit/s in parcels of {size}");
            assert!(upload.own_meter().peak_kbps() <= kbps);
        }
    }

    #[test]
    fn overhead_counts_against_the_uplink_but_leaves_half_of_it() {
        for (overhead, own_kbps) in [(5, 160.0), (50, 100.0)] {
            let mut upload = Upload::new(1000.0);
            upload.set_uplink(Time::ZERO, Some(25_000.0));
            for now in every_millisecond() {
                upload.charge_overhead(now, overhead);
                send_all(&mut upload, now);
            }
            assert!((upload.own_meter().kbps(END) - own_kbps).abs() < 5.0, "{}", upload.own_meter().kbps(END));
        }
    }
}
