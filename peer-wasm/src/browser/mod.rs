//! The wasm platform: a page, or a [`Host`] that stands in for one.

mod alarm;
mod connection;
mod connection_count;
mod host;
mod ice;
mod links;
mod page;
mod probe;
mod socket;

use std::sync::Arc;

pub(crate) use alarm::Alarm;
pub use host::Host;
use host::Network;
pub(crate) use ice::usable_ice_servers;
use js_sys::{Function, Promise};
pub(crate) use links::Links;
use nearmesh_overlay::{PeerKind, Time};
pub(crate) use socket::{Address, Socket, loader_address};
use wasm_bindgen::{convert::FromWasmAbi, prelude::*};
use wasm_bindgen_futures::JsFuture;
pub(crate) use wasm_bindgen_futures::spawn_local as spawn;
use web_sys::Window;

use crate::{internal::Hooks, shared::Shared};

thread_local! {
    static WINDOW: Window = web_sys::window().expect_throw("nearmesh runs in a page: a worker has no WebRTC");
}

// Every JavaScript runtime has these.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn now_ms() -> f64;
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_randomly(bytes: &mut [u8]);
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Function, millis: i32) -> JsValue;
    #[wasm_bindgen(js_name = clearTimeout)]
    fn clear_timeout(timer: &JsValue);
}

pub(crate) fn kind(hooks: &Hooks) -> PeerKind {
    if hooks.host.is_some() { PeerKind::Native } else { PeerKind::Browser }
}

/// What the driver of one peer waits on and sends through.
pub(crate) fn attach(shared: &Arc<Shared>, address: Address, Hooks { host, .. }: Hooks) -> (Alarm, Links, Socket) {
    let network = Network(host.clone());
    (Alarm::new(shared, host), Links::new(shared, network.clone()), Socket::new(shared, network, address))
}

pub(crate) fn now() -> Time {
    Time::from_micros((now_ms() * 1000.0) as u64)
}

pub(crate) fn random_seed() -> [u8; 32] {
    let mut seed = [0; 32];
    fill_randomly(&mut seed);
    seed
}

async fn sleep(millis: i32) {
    JsFuture::from(Promise::new(&mut |resolve, _| _ = set_timeout(&resolve, millis))).await.ok();
}

/// An event handler. Whoever holds one takes it off its target before dropping it.
struct Callback<E>(Closure<dyn FnMut(E)>);

impl<E: FromWasmAbi + 'static> Callback<E> {
    fn new(handler: impl FnMut(E) + 'static) -> Self {
        Self(Closure::new(handler))
    }

    fn function(&self) -> &Function {
        self.0.as_ref().unchecked_ref()
    }
}

/// The bytes of a binary message of at most `limit` bytes. Anything else reads as empty, which the overlay refuses.
fn payload(event: &web_sys::MessageEvent, limit: usize) -> Vec<u8> {
    // `instanceof ArrayBuffer` would miss a buffer from another realm, as a host's may be.
    let bytes = Some(event.data()).filter(JsValue::is_object).map(|buffer| js_sys::Uint8Array::new(&buffer));
    bytes.filter(|bytes| bytes.length() as usize <= limit).map(|bytes| bytes.to_vec()).unwrap_or_default()
}
