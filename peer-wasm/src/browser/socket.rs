//! The WebSocket to the loader.

use std::sync::Arc;

use nearmesh_overlay::rendezvous::MAX_FRAME;
use wasm_bindgen::JsValue;
use web_sys::{BinaryType, MessageEvent, Url, WebSocket};

use super::{Callback, WINDOW, payload};
use crate::shared::{Input, Shared, SocketNumber};

/// A socket with this many bytes unsent is given up.
const MAX_UNSENT: u32 = 1024 * 1024;

pub(crate) type Address = String;

/// The loader's WebSocket, at `ws` under the server's URL, which may be relative to the page.
pub(crate) fn loader_address(server: &str) -> Option<Address> {
    let page = WINDOW.with(|window| window.location().href()).ok()?;
    let url = if server.starts_with(['/', '.']) { Url::new_with_base(server, &page) } else { Url::new(server) }.ok()?;
    url.set_protocol(match url.protocol().as_str() {
        "http:" | "ws:" => "ws:",
        "https:" | "wss:" => "wss:",
        _ => return None,
    });
    url.set_pathname(&[url.pathname().trim_end_matches('/'), "/ws"].concat());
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

impl Drop for Open {
    fn drop(&mut self) {
        self.socket.set_onopen(None);
        self.socket.set_onmessage(None);
        self.socket.set_onclose(None);
        self.socket.close().ok();
    }
}

pub(crate) struct Socket {
    shared: Arc<Shared>,
    address: Address,
    open: Option<Open>,
}

impl Socket {
    pub(crate) fn new(shared: &Arc<Shared>, address: Address) -> Self {
        Self { shared: shared.clone(), address, open: None }
    }

    #[inline(never)]
    pub(crate) fn connect(&mut self, number: SocketNumber) {
        self.close();
        // An `https:` page may not open a `ws:` socket.
        let Ok(socket) = WebSocket::new(&self.address) else { return self.shared.handle(Input::LoaderClosed(number)) };
        let shared = self.shared.clone();
        let on_open = Callback::new(move |_| shared.handle(Input::LoaderOpen(number)));
        let shared = self.shared.clone();
        let on_message =
            Callback::new(move |event| shared.handle(Input::LoaderFrame(number, &payload(&event, MAX_FRAME))));
        let shared = self.shared.clone();
        let on_close = Callback::new(move |_| shared.handle(Input::LoaderClosed(number)));
        socket.set_binary_type(BinaryType::Arraybuffer);
        socket.set_onopen(Some(on_open.function()));
        socket.set_onmessage(Some(on_message.function()));
        socket.set_onclose(Some(on_close.function()));
        self.open = Some(Open { number, socket, _on_open: on_open, _on_message: on_message, _on_close: on_close });
    }

    pub(crate) fn send(&mut self, frame: Vec<u8>) {
        let Some(open) = self.open.as_ref().filter(|open| open.socket.ready_state() == WebSocket::OPEN) else { return };
        if open.socket.buffered_amount() > MAX_UNSENT || open.socket.send_with_u8_array(&frame).is_err() {
            self.shared.handle(Input::LoaderClosed(open.number));
            self.close();
        }
    }

    pub(crate) fn close(&mut self) {
        self.open = None;
    }

    /// The browser sends the last frames by itself.
    pub(crate) async fn closed(&mut self) {
        self.close();
    }
}
