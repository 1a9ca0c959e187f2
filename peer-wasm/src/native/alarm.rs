//! Wakes the driver, and measures the runtime's lag.

use std::{future::poll_fn, pin::Pin, sync::Arc, task::Poll, time::Duration};

use nearmesh_overlay::Time;
use tokio::time::{Instant, Sleep, sleep};

use super::{EPOCH, now};
use crate::shared::{Input, Shared};

const PROBE_PERIOD: Duration = Duration::from_millis(100);
/// Tokio rounds a deadline up to the millisecond, which is not lag.
const TIMER_GRAIN: Duration = Duration::from_millis(1);

pub(crate) struct Alarm {
    shared: Arc<Shared>,
    timer: Pin<Box<Sleep>>,
    /// When the timer fires.
    armed: Time,
    probed: Time,
}

impl Alarm {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        Self { shared: shared.clone(), timer: Box::pin(sleep(Duration::ZERO)), armed: now(), probed: now() }
    }

    /// Returns when something has happened or `due` has come.
    pub(crate) async fn wait(&mut self, due: Time) {
        poll_fn(|cx| {
            if due < self.armed {
                self.arm(due.max(now()));
            }
            while self.timer.as_mut().poll(cx).is_ready() {
                let now = now();
                self.probe(now, now - self.armed);
                if now >= due {
                    self.arm(now + PROBE_PERIOD);
                    return Poll::Ready(());
                }
                self.arm(due.min(now + PROBE_PERIOD));
            }
            self.shared.poll_woken(cx)
        })
        .await;
    }

    /// Lets every other ready task run, and the sockets be polled.
    pub(crate) async fn yield_to_event_loop(&mut self) {
        let began = now();
        tokio::task::yield_now().await;
        // A peer with a lasting backlog never waits, and how long the others took is its lag.
        let now = now();
        if now - self.probed >= PROBE_PERIOD * 2 {
            self.probe(now, now - began);
            self.arm(now + PROBE_PERIOD);
        }
    }

    /// Any timer that fires about when a sample is due serves as the probe.
    fn probe(&mut self, now: Time, late: Duration) {
        if now - self.probed >= PROBE_PERIOD * 3 / 4 {
            self.probed = now;
            // A sample leaves the driver nothing to do, so it does not wake it.
            self.shared.read(|core, now| core.handle(now, Input::Lag(late.saturating_sub(TIMER_GRAIN))));
        }
    }

    fn arm(&mut self, at: Time) {
        self.armed = at;
        self.timer.as_mut().reset(Instant::from_std(*EPOCH + (at - Time::ZERO)));
    }
}
