//! Spreads the relaying of multicasts. Feeds gather on the peers that introduce most, which is cheap only for cards.

use std::time::Duration;

use crate::{
    Time,
    transport::{Priority, Transport},
    util::Bucket,
};

/// The share of its upload limit above which a relay asks subscribers to move on, and the seconds of that in a burst.
const FAIR_SHARE: f64 = 0.125;
const BURST_TIME: f64 = 0.12;
/// Requests a second and at once. They soon run out where every relay is over its share, and moving helps nobody.
const REQUEST_RATE: f64 = 2.0;
const REQUEST_BURST: f64 = 128.0;
/// A relay that is within its share and still short of upload asks this often.
const SHORTAGE_INTERVAL: Duration = Duration::from_millis(300);

pub(super) struct Load {
    relayed: Bucket,
    requests: Bucket,
    asked_at: Time,
}

impl Default for Load {
    fn default() -> Self {
        Self {
            relayed: Bucket::new(f64::INFINITY, f64::INFINITY),
            requests: Bucket::new(REQUEST_RATE, REQUEST_BURST),
            asked_at: Time::ZERO,
        }
    }
}

impl Load {
    /// Counts a relayed copy. True if its subscriber is to be asked to find another source.
    pub(super) fn is_too_much(&mut self, now: Time, transport: &mut Transport, bytes: usize) -> bool {
        let rate = FAIR_SHARE * f64::from(transport.upload_limit());
        self.relayed.resize(now, rate, BURST_TIME * rate);
        let is_over = !self.relayed.take(now, bytes as f64)
            || (now >= self.asked_at + SHORTAGE_INTERVAL && !transport.has_upload_for(now, Priority::Bulk, bytes));
        let asks = is_over && self.requests.take(now, 1.0);
        if asks {
            self.asked_at = now;
        }
        asks
    }
}
