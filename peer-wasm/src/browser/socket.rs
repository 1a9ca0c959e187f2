//! The WebSocket to the loader.

use std::{cell::OnceCell, rc::Rc, sync::Arc};

use nearmesh_overlay::rendezvous::MAX_FRAME;
use wasm_bindgen::JsValue;
use web_sys::{BinaryType, MessageEvent, Url, WebSocket};

use super::{Callback, Network, payload, probe::Probe, spawn};
use crate::shared::{DriverInput, Shared, SocketNumber};

/// A socket with this many bytes unsent is given up.
const MAX_UNSENT: u32 = 1024 * 1024;

pub(crate) type Address = String;

/// The loader's WebSocket, at `ws` under the server's URL, which may be relative to the page. `query` is added to its own.
pub(crate) fn loader_address(server: &str, query: &str) -> Option<Address> {
    let url = if server.starts_with(['/', '.']) {
        Url::new_with_base(server, &web_sys::window()?.location().href().ok()?).ok()?
    } else {
        Url::new(server).ok()?
    };
    url.set_protocol(match url.protocol().as_str() {
        "http:" | "ws:" => "ws:",
        "https:" | "wss:" => "wss:",
        _ => return None,
    });
    url.set_pathname(&[url.pathname().trim_end_matches('/'), "/ws"].concat());
    url.set_search([&url.search(), query].join("&").trim_matches('&'));
    url.set_hash("");
    Some(url.href())
}

struct Open {
    number: SocketNumber,
    socket: WebSocket,
    _on_open: Callback<JsValue>,
    _on_message: Callback<MessageEvent>,
    _on_close: Callback<JsValue>,
}

impl Open {
    #[inline(never)]
    fn new(shared: &Arc<Shared>, socket: WebSocket, number: SocketNumber, probe: Option<Probe>) -> Self {
        let on_open = Callback::new({
            let shared = shared.clone();
            move |_| {
                probe.iter().for_each(Probe::calibrate);
                shared.handle(DriverInput::LoaderOpen(number));
            }
        });
        let on_message = Callback::new({
            let shared = shared.clone();
            move |event| shared.handle(DriverInput::LoaderFrame(number, &payload(&event, MAX_FRAME)))
        });
        let shared = shared.clone();
        let on_close = Callback::new(move |_| shared.handle(DriverInput::LoaderClosed(number)));
        socket.set_binary_type(BinaryType::Arraybuffer);
        socket.set_onopen(Some(on_open.function()));
        socket.set_onmessage(Some(on_message.function()));
        socket.set_onclose(Some(on_close.function()));
        // In Chromium, a socket that a content security policy blocks fires only this.
        socket.set_onerror(Some(on_close.function()));
        Self { number, socket, _on_open: on_open, _on_message: on_message, _on_close: on_close }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.socket.set_onopen(None);
        self.socket.set_onmessage(None);
        self.socket.set_onclose(None);
        self.socket.set_onerror(None);
        self.socket.close().ok();
    }
}

pub(crate) struct Socket {
    shared: Arc<Shared>,
    network: Network,
    address: Address,
    probe: Option<Probe>,
    /// Filled once the probe allows.
    open: Rc<OnceCell<Open>>,
}

impl Socket {
    pub(super) fn new(shared: &Arc<Shared>, network: Network, address: Address) -> Self {
        let probe = if network.0.is_none() { Probe::new(&address) } else { None };
        Self { shared: shared.clone(), network, probe, address, open: Rc::default() }
    }

    #[inline(never)]
    pub(crate) fn connect(&mut self, number: SocketNumber) {
        self.close();
        let (shared, address, probe) = (self.shared.clone(), self.address.clone(), self.probe.clone());
        let (network, slot) = (self.network.clone(), Rc::downgrade(&self.open));
        spawn(async move {
            let is_allowed = match &probe {
                Some(probe) => probe.allows().await,
                None => true,
            };
            let Some(slot) = slot.upgrade() else { return };
            // An `https:` page may not open a `ws:` socket.
            match is_allowed.then(|| network.open_socket(&address).ok()).flatten() {
                Some(socket) => _ = slot.set(Open::new(&shared, socket, number, probe)),
                None => shared.handle(DriverInput::LoaderClosed(number)),
            }
        });
    }

    pub(crate) fn send(&mut self, frame: Vec<u8>) {
        let Some(open) = self.open.get().filter(|open| open.socket.ready_state() == WebSocket::OPEN) else { return };
        if open.socket.buffered_amount() > MAX_UNSENT || open.socket.send_with_u8_array(&frame).is_err() {
            self.shared.handle(DriverInput::LoaderClosed(open.number));
            self.close();
        }
    }

    pub(crate) fn close(&mut self) {
        self.open = Rc::default();
    }

    /// The browser sends the last frames by itself.
    pub(crate) async fn closed(&mut self) {
        self.close();
    }
}
