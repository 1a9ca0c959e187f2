//! The seam between the driver and what it runs in: a page, or a host such as Node.

use js_sys::Function;
use wasm_bindgen::prelude::*;
use web_sys::{RtcConfiguration, RtcPeerConnection, WebSocket};

#[wasm_bindgen]
extern "C" {
    /// What a peer uses in place of a page. `js/host.d.ts` lists what the driver needs of it.
    #[derive(Clone)]
    pub type Host;
    #[wasm_bindgen(method, catch, js_name = openSocket)]
    fn open_socket(this: &Host, address: &str) -> Result<WebSocket, JsValue>;
    #[wasm_bindgen(method, catch, js_name = openConnection)]
    fn open_connection(this: &Host, configuration: &RtcConfiguration) -> Result<RtcPeerConnection, JsValue>;
    #[wasm_bindgen(method, js_name = setImmediate)]
    pub(super) fn set_immediate(this: &Host, callback: &Function);
}

/// Opens sockets and connections: the host's if there is one, and otherwise the page's.
#[derive(Clone)]
pub(super) struct Network(pub(super) Option<Host>);

impl Network {
    pub(super) fn open_socket(&self, address: &str) -> Result<WebSocket, JsValue> {
        self.0.as_ref().map_or_else(|| WebSocket::new(address), |host| host.open_socket(address))
    }

    pub(super) fn open_connection(&self, configuration: &RtcConfiguration) -> Result<RtcPeerConnection, JsValue> {
        match &self.0 {
            Some(host) => host.open_connection(configuration),
            None => RtcPeerConnection::new_with_configuration(configuration),
        }
    }
}
