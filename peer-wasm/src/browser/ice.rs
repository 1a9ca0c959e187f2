//! The ICE servers that this browser takes. A single URL that it rejects would fail every connection.

use std::cell::RefCell;

use js_sys::Array;
use nearmesh_overlay::IceServer;
use wasm_bindgen::prelude::*;
use web_sys::{RtcConfiguration, RtcIceServer, RtcPeerConnection};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn warn(prefix: &str, url: &str, reason: &JsValue);
}

thread_local! {
    /// The last list and what is left of it, as finding that out takes connections.
    static SIFTED: RefCell<(Vec<IceServer>, Vec<IceServer>)> = RefCell::default();
}

/// `servers`, with each URL in a form that the browser takes or else left out.
#[inline(never)]
pub(crate) fn usable_ice_servers(servers: Vec<IceServer>) -> Vec<IceServer> {
    SIFTED.with_borrow_mut(|(given, usable)| {
        if *given != servers {
            *usable = if rejection(&servers).is_none() { servers.clone() } else { sift(&servers) };
            *given = servers;
        }
        usable.clone()
    })
}

fn sift(servers: &[IceServer]) -> Vec<IceServer> {
    let sift_one = |server: &IceServer| {
        let urls: Vec<_> = server.urls.iter().filter_map(|url| usable_url(server, url)).collect();
        (!urls.is_empty()).then(|| IceServer { urls, ..server.clone() })
    };
    servers.iter().filter_map(sift_one).collect()
}

fn usable_url(server: &IceServer, url: &str) -> Option<String> {
    let rejection_of = |url: &str| rejection(&[IceServer { urls: vec![url.into()], ..server.clone() }]);
    let Some(reason) = rejection_of(url) else { return Some(url.into()) };
    // Some builds of WebKit reject any query, and this one only names the scheme's default.
    let default_transport = if url.starts_with("turns:") { "?transport=tcp" } else { "?transport=udp" };
    let bare = url.strip_suffix(default_transport).filter(|bare| rejection_of(bare).is_none());
    if bare.is_none() {
        warn("nearmesh: this browser rejects an ICE server, which is left out:", url, &reason);
    }
    bare.map(Into::into)
}

fn rejection(servers: &[IceServer]) -> Option<JsValue> {
    let error = RtcPeerConnection::new_with_configuration(&configuration(servers)).map(|rtc| rtc.close()).err();
    // Where there is no `RTCPeerConnection`, a host judges the servers.
    let has_no_webrtc = |error: &JsValue| error.unchecked_ref::<js_sys::Error>().name() == "ReferenceError";
    error.filter(|error| !is_out_of_connections(error) && !has_no_webrtc(error))
}

/// Whether the browser refused a connection because it has too many.
pub(super) fn is_out_of_connections(error: &JsValue) -> bool {
    error.unchecked_ref::<js_sys::Error>().name() == "UnknownError"
}

pub(super) fn configuration(ice_servers: &[IceServer]) -> RtcConfiguration {
    let servers = ice_servers.iter().map(|IceServer { urls, username, credential }| {
        let server = RtcIceServer::new();
        server.set_urls(&urls.iter().map(|url| JsValue::from_str(url)).collect::<Array>());
        server.set_username(username);
        server.set_credential(credential);
        server
    });
    let configuration = RtcConfiguration::new();
    configuration.set_ice_servers(&servers.collect::<Array>());
    configuration
}
