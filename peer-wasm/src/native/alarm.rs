//! Wakes the driver, and measures the runtime's lag.

use std::{future::poll_fn, pin::Pin, sync::Arc, task::Poll, time::Duration};

use nearmesh_overlay::Time;
use tokio::time::{Instant, Sleep, sleep};

use super::{EPOCH, now};
use crate::shared::{DriverInput, Shared};

const SAMPLE_PERIOD: Duration = Duration::from_millis(100);
/// Tokio rounds a deadline up to the millisecond, which is not lag.
const TIMER_RESOLUTION: Duration = Duration::from_millis(1);

pub(crate) struct Alarm {
    shared: Arc<Shared>,
    timer: Pin<Box<Sleep>>,
    fires_at: Time,
    last_sample_at: Time,
}

impl Alarm {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        Self { shared: shared.clone(), timer: Box::pin(sleep(Duration::ZERO)), fires_at: now(), last_sample_at: now() }
    }

    /// Returns when something has happened or `due` has come.
    pub(crate) async fn wait(&mut self, due: Time) {
        // Only once: a timer that was set anew at each poll would never be found ready.
        if due < self.fires_at {
            self.arm(due.max(now()));
        }
        poll_fn(|cx| {
            while self.timer.as_mut().poll(cx).is_ready() {
                let now = now();
                self.sample_lag(now, now - self.fires_at);
                if now >= due {
                    self.arm(now + SAMPLE_PERIOD);
                    return Poll::Ready(());
                }
                self.arm(due.min(now + SAMPLE_PERIOD));
            }
            self.shared.poll_woken(cx)
        })
        .await;
    }

    /// Lets every other ready task run, and the sockets be polled.
    pub(crate) async fn yield_to_event_loop(&mut self) {
        let began = now();
        tokio::task::yield_now().await;
        // A peer with a lasting backlog never sleeps, so its lag is the time that the other tasks took.
        let now = now();
        if now - self.last_sample_at >= SAMPLE_PERIOD * 2 {
            self.sample_lag(now, now - began);
            self.arm(now + SAMPLE_PERIOD);
        }
    }

    /// Any timer that fires about when a sample is due provides that sample.
    fn sample_lag(&mut self, now: Time, late: Duration) {
        if now - self.last_sample_at >= SAMPLE_PERIOD * 3 / 4 {
            self.last_sample_at = now;
            // `read` does not wake the driver, which has nothing to do for a sample.
            self.shared.read(|core, now| core.handle(now, DriverInput::Lag(late.saturating_sub(TIMER_RESOLUTION))));
        }
    }

    fn arm(&mut self, at: Time) {
        self.fires_at = at;
        self.timer.as_mut().reset(Instant::from_std(*EPOCH + (at - Time::ZERO)));
    }
}

#[cfg(test)]
mod tests {
    use futures::channel::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_time_that_is_past_ends_the_wait_although_nothing_happens() {
        let shared = Shared::new(Default::default(), Vec::new(), oneshot::channel().0, oneshot::channel().1);
        let mut alarm = Alarm::new(&shared);
        let waits = async {
            for _ in 0..20 {
                alarm.wait(Time::ZERO).await;
            }
        };
        assert!(tokio::time::timeout(Duration::from_secs(10), waits).await.is_ok());
    }
}
