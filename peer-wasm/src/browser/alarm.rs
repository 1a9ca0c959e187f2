//! Wakes the driver, also in a hidden tab, and measures the main thread's lag.
//!
//! While the page's own timer is punctual, its lateness is the lag. A late one may as well be throttled, so a worker
//! then measures the lag, at the price of waking two threads ten times a second. Where a content security policy
//! forbids the worker, the page's timer goes on measuring while the page is visible. A host throttles nothing.

use std::{cell::Cell, future::poll_fn, rc::Rc, sync::Arc, task::Poll, time::Duration};

use nearmesh_overlay::Time;
use wasm_bindgen::prelude::*;

use super::{Callback, Host, clear_timeout, now, page::Page, set_timeout};
use crate::shared::{DriverInput, Shared};

/// Timers and `Date.now` count whole milliseconds, so a difference of one is not lag.
const CLOCK_GRAIN_MS: f64 = 1.0;
/// A longer wait is a frozen tab or a clock that was set, and must not weigh on the smoothed lag for long.
const LONGEST_LAG_MS: f64 = 2000.0;
/// A timer this late starts the worker's probe, which runs until none has been for that long.
const LATE: Duration = Duration::from_millis(20);
const PROBE_TIME: Duration = Duration::from_secs(2);
const SAMPLE_GAP: Duration = Duration::from_millis(100);
/// A timer that has become needless is put off, but only while the lag is still sampled this often.
const LONGEST_SAMPLE_GAP: Duration = Duration::from_millis(600);
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

enum EventLoop {
    Page(Page),
    /// With what its `setImmediate` calls.
    Host(Host, Callback<JsValue>),
}

pub(crate) struct Alarm {
    shared: Arc<Shared>,
    event_loop: EventLoop,
    /// The thread's own timer, which is cheaper than the worker's while the page is visible.
    timer: JsValue,
    /// When the timer is due, and whether it or the worker's has fired since it was set.
    armed: Time,
    rung: Rc<Cell<bool>>,
    was_hidden: bool,
    /// When the worker's probe may stop, if it runs.
    probe_until: Option<Time>,
    sampled_at: Time,
    looped: Rc<Cell<bool>>,
    on_timer: Callback<JsValue>,
}

impl Alarm {
    #[inline(never)]
    pub(super) fn new(shared: &Arc<Shared>, host: Option<Host>) -> Self {
        let [rung, looped]: [Rc<Cell<bool>>; 2] = Default::default();
        let ring = {
            let (shared, rung) = (shared.clone(), rung.clone());
            move || {
                rung.set(true);
                shared.wake();
            }
        };
        let resume = {
            let (shared, looped) = (shared.clone(), looped.clone());
            move || {
                looped.set(true);
                shared.wake();
            }
        };
        let event_loop = match host {
            Some(host) => EventLoop::Host(host, Callback::new(move |_| resume())),
            None => EventLoop::Page(Page::new(shared, ring.clone(), resume)),
        };
        Self {
            shared: shared.clone(),
            event_loop,
            timer: JsValue::UNDEFINED,
            armed: Time::NEVER,
            rung,
            was_hidden: false,
            probe_until: None,
            sampled_at: Time::ZERO,
            looped,
            on_timer: Callback::new(move |_| ring()),
        }
    }

    /// Returns when something has happened or `due` has come.
    pub(crate) async fn wait(&mut self, due: Time) {
        self.arm_by(due);
        poll_fn(|cx| self.shared.poll_woken(cx)).await;
    }

    fn arm_by(&mut self, due: Time) {
        let now = now();
        let is_past = self.rung.take() || self.armed < now;
        let is_needless = due > self.armed + LATE && due < self.sampled_at + LONGEST_SAMPLE_GAP;
        if !is_past && self.armed <= due && !is_needless {
            return;
        }
        let delay = (due - now).min(LONGEST_SLEEP);
        let is_hidden = self.page().is_some_and(Page::is_hidden);
        let millis = (delay.as_micros() as u32).div_ceil(1000) as i32;
        if is_past {
            self.note_lateness(now, now - self.armed, is_hidden);
        }
        (self.armed, self.was_hidden) = (now + delay, is_hidden);
        clear_timeout(&self.timer);
        self.timer = set_timeout(self.on_timer.function(), millis);
        if is_hidden {
            self.tell_ticker(millis.into());
        }
    }

    fn note_lateness(&mut self, now: Time, lateness: Duration, is_hidden: bool) {
        let is_probed = self.page().is_some_and(Page::has_ticker) && (is_hidden || self.probe_until.is_some());
        if !is_probed && now >= self.sampled_at + SAMPLE_GAP {
            self.sampled_at = now;
            // A throttled timer says nothing, and the sample is then the wait in the inbox alone.
            let lag = if is_hidden || self.was_hidden { Duration::ZERO } else { lag(lateness.as_secs_f64() * 1000.0) };
            self.shared.read(|core, now| core.handle(now, DriverInput::Lag(lag)));
        }
        if is_hidden || lateness >= LATE {
            if self.probe_until.replace(now + PROBE_TIME).is_none() {
                self.tell_ticker(JsValue::TRUE);
            }
        } else if self.probe_until.take_if(|until| now > *until).is_some() {
            self.tell_ticker(JsValue::FALSE);
        }
    }

    fn tell_ticker(&self, message: JsValue) {
        if let Some(page) = self.page() {
            page.tell_ticker(message);
        }
    }

    fn page(&self) -> Option<&Page> {
        if let EventLoop::Page(page) = &self.event_loop { Some(page) } else { None }
    }

    /// Lets every task that is queued by now run first, and the page be drawn.
    pub(crate) async fn yield_to_event_loop(&mut self) {
        if self.shared.has_said_goodbye() {
            return;
        }
        // A backlog keeps the driver from waiting, just when the lag matters most.
        self.arm_by(now() + SAMPLE_GAP);
        self.looped.set(false);
        match &self.event_loop {
            EventLoop::Page(page) => page.resume_later(),
            EventLoop::Host(host, resume) => host.set_immediate(resume.function()),
        }
        poll_fn(|cx| {
            _ = self.shared.poll_woken(cx);
            if self.looped.get() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        clear_timeout(&self.timer);
    }
}

pub(super) fn lag(waited_ms: f64) -> Duration {
    Duration::from_millis((waited_ms - CLOCK_GRAIN_MS).clamp(0.0, LONGEST_LAG_MS) as u64)
}
