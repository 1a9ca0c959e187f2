//! What only a page has: visibility, a worker's timers, and a life that can end or pause at any time.

use std::{cell::Cell, rc::Rc, sync::Arc};

use js_sys::{Array, Date};
use wasm_bindgen::prelude::*;
use web_sys::{
    Blob, BlobPropertyBag, Document, MessageChannel, MessageEvent, PageTransitionEvent, Url, Window, Worker,
};

use super::{Callback, WINDOW, alarm::lag};
use crate::{
    Status,
    shared::{DriverInput, Shared},
};

const TRANSITIONS: [&str; 3] = ["pagehide", "pageshow", "online"];

pub(super) struct Page {
    document: Document,
    ticker: Option<Worker>,
    /// Whether it has said that it runs. One that is forbidden may be constructed all the same.
    ticker_runs: Rc<Cell<bool>>,
    ticker_url: String,
    /// A message to oneself joins the back of the event queue, without `setTimeout`'s delay.
    loopback: MessageChannel,
    on_visibility: Callback<JsValue>,
    on_transition: Callback<PageTransitionEvent>,
    _on_tick: Callback<MessageEvent>,
    _on_loopback: Callback<JsValue>,
}

impl Page {
    /// `ring` is called when the worker's alarm is due or the visibility changes, and `resume` when the driver must run.
    pub(super) fn new(
        shared: &Arc<Shared>,
        ring: impl Fn() + Clone + 'static,
        resume: impl Fn() + Clone + 'static,
    ) -> Self {
        let ticker_runs = Rc::<Cell<bool>>::default();
        let on_tick = Callback::new({
            let (shared, ring, ticker_runs) = (shared.clone(), ring.clone(), ticker_runs.clone());
            move |event: MessageEvent| match event.data().as_f64() {
                None => ticker_runs.set(true),
                Some(0.0) => ring(),
                Some(posted) => shared.handle(DriverInput::Lag(lag(Date::now() - posted))),
            }
        });
        let ticker_url = ticker_url().unwrap_throw();
        let ticker = Worker::new(&ticker_url).ok();
        if let Some(ticker) = &ticker {
            ticker.set_onmessage(Some(on_tick.function()));
        }

        let on_transition = on_transition(shared.clone(), resume.clone());
        for name in TRANSITIONS {
            WINDOW.with(|window| window.add_event_listener_with_callback(name, on_transition.function())).ok();
        }
        let (loopback, on_loopback) = (MessageChannel::new().unwrap_throw(), Callback::new(move |_| resume()));
        loopback.port2().set_onmessage(Some(on_loopback.function()));
        let (document, on_visibility) = (WINDOW.with(Window::document).unwrap_throw(), Callback::new(move |_| ring()));
        document.add_event_listener_with_callback("visibilitychange", on_visibility.function()).ok();
        Self {
            document,
            ticker,
            ticker_runs,
            ticker_url,
            loopback,
            on_visibility,
            on_transition,
            _on_tick: on_tick,
            _on_loopback: on_loopback,
        }
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.document.hidden()
    }

    pub(super) fn has_ticker(&self) -> bool {
        self.ticker_runs.get()
    }

    /// `ticker.js` lists the messages.
    pub(super) fn tell_ticker(&self, message: JsValue) {
        self.ticker.iter().for_each(|ticker| _ = ticker.post_message(&message));
    }

    /// Has `resume` called after the tasks that are queued by now.
    pub(super) fn resume_later(&self) {
        self.loopback.port1().post_message(&JsValue::NULL).unwrap_throw();
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if let Some(ticker) = &self.ticker {
            ticker.set_onmessage(None);
            ticker.terminate();
        }
        Url::revoke_object_url(&self.ticker_url).ok();
        self.loopback.port2().set_onmessage(None);
        self.loopback.port2().close();
        self.document.remove_event_listener_with_callback("visibilitychange", self.on_visibility.function()).ok();
        for name in TRANSITIONS {
            WINDOW.with(|window| window.remove_event_listener_with_callback(name, self.on_transition.function())).ok();
        }
    }
}

/// Says goodbye when the page goes, and gets back in if it returns from the back/forward cache or its network does.
/// A page that goes runs no further task, so `run_driver` must have the goodbye sent in this one's microtasks.
fn on_transition(shared: Arc<Shared>, run_driver: impl Fn() + 'static) -> Callback<PageTransitionEvent> {
    Callback::new(move |event: PageTransitionEvent| {
        let may_return = || event.persisted() && shared.read(|core, _| core.status() != Status::Closed);
        match event.type_().as_str() {
            "pageshow" => shared.change(|core, now| core.overlay.resume(now)),
            "online" => shared.change(|core, now| core.overlay.handle_network_change(now)),
            _ if may_return() => shared.change(|core, now| core.overlay.suspend(now)),
            _ => shared.leave_at_once(),
        }
        run_driver();
    })
}

/// A worker's script must have the page's origin, which a blob has wherever this module came from.
fn ticker_url() -> Result<String, JsValue> {
    let options = BlobPropertyBag::new();
    options.set_type("text/javascript");
    let source = Array::of1(&include_str!("ticker.js").into());
    Url::create_object_url_with_blob(&Blob::new_with_str_sequence_and_options(&source, &options)?)
}
