//! How much of a thin peer's limit its batches may take. What relaying and messages leave unused buys freshness.

use std::time::Duration;

/// The least leaves room for relaying, messages and SCTP's acks. Batches leave no faster than the avatar moves, so the
/// most is above the whole limit.
const LEAST: f64 = 0.35;
const MOST: f64 = 2.5;
/// The part of the limit that it aims to use. With less than the second, the avatars stand still and may all set off.
const AIM: f64 = 0.93;
const IDLE: f64 = 0.3;
/// By what part it changes in a second, for each part of the limit that is left or overdrawn.
const GROWTH: f64 = 1.0;
const DECLINE: f64 = 8.0;

pub(super) struct BatchShare(f64);

impl Default for BatchShare {
    fn default() -> Self {
        Self(LEAST)
    }
}

impl BatchShare {
    /// `used` is the part of the budget that the last second took, or `None` if there is none to spare.
    pub(super) fn adapt(&mut self, elapsed: Duration, used: Option<f64>) -> f64 {
        let change = |used| (AIM - used) * if used < AIM { GROWTH } else { DECLINE } * elapsed.as_secs_f64().min(0.5);
        let share = used.filter(|&used| used > IDLE).map_or(LEAST, |used| self.0 * (1.0 + change(used)));
        self.0 = share.clamp(LEAST, MOST);
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_grows_into_what_is_spare_and_falls_back_at_once() {
        let after = |used| {
            let (mut share, tick) = (BatchShare::default(), Duration::from_millis(200));
            assert_eq!((0..50).map(|_| share.adapt(tick, Some(0.5))).last(), Some(MOST));
            share.adapt(tick, used)
        };
        assert_eq!([None, Some(0.1), Some(AIM)].map(after), [LEAST, LEAST, MOST]);
        assert!(after(Some(1.0)) < MOST);
    }
}
