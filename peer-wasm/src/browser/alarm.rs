//! Wakes the driver, also in a hidden tab, and measures the main thread's lag.

use std::{cell::Cell, future::poll_fn, rc::Rc, sync::Arc, task::Poll, time::Duration};

use js_sys::{Array, Date};
use nearmesh_overlay::Time;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag, Document, MessageChannel, MessageEvent, Url, Window, Worker};

use super::{Callback, WINDOW, now, set_timeout};
use crate::shared::{Input, Shared};

/// `Date.now` counts whole milliseconds, so a difference of one is not lag.
const CLOCK_GRAIN_MS: f64 = 1.0;
/// A longer wait is a frozen tab or a clock that was set, and must not weigh on the smoothed lag for long.
const LONGEST_LAG_MS: f64 = 2000.0;
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub(crate) struct Alarm {
    shared: Arc<Shared>,
    document: Document,
    /// `None` where the page's content security policy forbids it.
    ticker: Option<Worker>,
    ticker_url: String,
    /// The page's own timer, which is cheaper than the worker's while the page is visible.
    timer: i32,
    /// When a timer fires: [`Time::NEVER`] if none is set.
    armed: Rc<Cell<Time>>,
    /// A message to oneself joins the back of the event queue, without `setTimeout`'s delay.
    loopback: MessageChannel,
    looped: Rc<Cell<bool>>,
    on_timer: Callback<JsValue>,
    on_pagehide: Callback<JsValue>,
    _on_tick: Callback<MessageEvent>,
    _on_loopback: Callback<JsValue>,
}

impl Alarm {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        let (armed, looped) = (Rc::new(Cell::new(Time::NEVER)), Rc::new(Cell::new(false)));
        let ring = {
            let (shared, armed) = (shared.clone(), armed.clone());
            move || {
                armed.set(Time::NEVER);
                shared.wake();
            }
        };
        let on_tick = Callback::new({
            let (shared, ring) = (shared.clone(), ring.clone());
            move |event: MessageEvent| match event.data().as_f64() {
                Some(0.0) | None => ring(),
                Some(posted) => {
                    let lag_ms = (Date::now() - posted - CLOCK_GRAIN_MS).clamp(0.0, LONGEST_LAG_MS);
                    shared.handle(Input::Lag(Duration::from_millis(lag_ms as u64)));
                }
            }
        });
        let resume = {
            let (shared, looped) = (shared.clone(), looped.clone());
            move || {
                looped.set(true);
                shared.wake();
            }
        };
        // A closing page runs no further task, so the driver must say goodbye in this one's microtasks.
        let on_pagehide = Callback::new({
            let (shared, resume) = (shared.clone(), resume.clone());
            move |_| {
                shared.leave();
                resume();
            }
        });
        let on_loopback = Callback::new(move |_| resume());

        let ticker_url = ticker_url().unwrap_throw();
        let ticker = Worker::new(&ticker_url).ok();
        if let Some(ticker) = &ticker {
            ticker.set_onmessage(Some(on_tick.function()));
        }
        let loopback = MessageChannel::new().unwrap_throw();
        loopback.port2().set_onmessage(Some(on_loopback.function()));
        WINDOW.with(|window| window.add_event_listener_with_callback("pagehide", on_pagehide.function())).ok();
        Self {
            shared: shared.clone(),
            document: WINDOW.with(Window::document).unwrap_throw(),
            ticker,
            ticker_url,
            timer: 0,
            armed,
            loopback,
            looped,
            on_timer: Callback::new(move |_| ring()),
            on_pagehide,
            _on_tick: on_tick,
            _on_loopback: on_loopback,
        }
    }

    /// Returns when something has happened or `due` has come.
    pub(crate) async fn wait(&mut self, due: Time) {
        let now = now();
        if due < self.armed.get() || self.armed.get() < now {
            let delay = (due - now).min(LONGEST_SLEEP);
            self.armed.set(now + delay);
            let millis = (delay.as_micros() as u32).div_ceil(1000) as i32;
            WINDOW.with(|window| window.clear_timeout_with_handle(self.timer));
            self.timer = set_timeout(self.on_timer.function(), millis);
            if let Some(ticker) = self.ticker.as_ref().filter(|_| self.document.hidden()) {
                ticker.post_message(&millis.into()).ok();
            }
        }
        poll_fn(|cx| self.shared.poll_woken(cx)).await;
    }

    /// Lets every task that is queued by now run first, and the page be drawn.
    pub(crate) async fn yield_to_event_loop(&mut self) {
        if self.shared.has_left() {
            return;
        }
        self.looped.set(false);
        self.loopback.port1().post_message(&JsValue::NULL).unwrap_throw();
        poll_fn(|cx| {
            _ = self.shared.poll_woken(cx);
            if self.looped.get() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if let Some(ticker) = &self.ticker {
            ticker.set_onmessage(None);
            ticker.terminate();
        }
        Url::revoke_object_url(&self.ticker_url).ok();
        self.loopback.port2().set_onmessage(None);
        self.loopback.port2().close();
        WINDOW.with(|window| {
            window.clear_timeout_with_handle(self.timer);
            window.remove_event_listener_with_callback("pagehide", self.on_pagehide.function()).ok();
        });
    }
}

/// A worker's script must have the page's origin, which a blob has wherever this module came from.
fn ticker_url() -> Result<String, JsValue> {
    let options = BlobPropertyBag::new();
    options.set_type("text/javascript");
    let source = Array::of1(&include_str!("ticker.js").into());
    Url::create_object_url_with_blob(&Blob::new_with_str_sequence_and_options(&source, &options)?)
}
