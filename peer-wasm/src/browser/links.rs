//! A peer's links.

use std::{cell::OnceCell, rc::Rc, sync::Arc};

use futures::{
    channel::mpsc,
    future::{AbortHandle, abortable},
};
use nearmesh_overlay::{Channel, IceServer, LinkId};
use rustc_hash::FxHashMap;

use super::{Network, connection::Connection, connection_count::ConnectionCount, spawn, usable_ice_servers};
use crate::{
    PeerId,
    driver::HandshakeRole,
    shared::{DriverInput, Shared},
    signal::{MAX_SIGNALS, WebRtcSignal},
};

struct BrowserLink {
    connection: Rc<OnceCell<Connection>>,
    signals: mpsc::UnboundedSender<WebRtcSignal>,
    signals_left: usize,
    negotiation: AbortHandle,
}

/// A closed connection's promises never settle, and a task that waited for one would keep it from being collected.
impl Drop for BrowserLink {
    fn drop(&mut self) {
        self.negotiation.abort();
    }
}

pub(crate) struct Links {
    shared: Arc<Shared>,
    network: Network,
    links: FxHashMap<LinkId, BrowserLink>,
    unclosed: ConnectionCount,
}

impl Links {
    pub(super) fn new(shared: &Arc<Shared>, network: Network) -> Self {
        Self { shared: shared.clone(), network, links: FxHashMap::default(), unclosed: ConnectionCount::default() }
    }

    #[inline(never)]
    pub(crate) fn open(&mut self, link: LinkId, _: PeerId, role: HandshakeRole, ice_servers: Vec<IceServer>) {
        let (signals, incoming) = mpsc::unbounded();
        let connection = Rc::new(OnceCell::new());
        let (shared, slot, unclosed) = (self.shared.clone(), connection.clone(), self.unclosed.clone());
        let network = self.network.clone();
        let (task, negotiation) = abortable(async move {
            // The peak is within the budget, and counts this link.
            let counted = unclosed.take(|| shared.peek(|core, now| core.overlay.stats(now).peak_links)).await;
            let ice_servers = usable_ice_servers(ice_servers);
            if let Ok(connection) = Connection::new(&shared, &network, link, &ice_servers, counted).await {
                slot.get_or_init(|| connection).negotiate(role, incoming).await.ok();
            }
            shared.handle(DriverInput::LinkClosed(link));
        });
        spawn(async { _ = task.await });
        self.links.insert(link, BrowserLink { connection, signals, signals_left: MAX_SIGNALS, negotiation });
    }

    #[inline(never)]
    pub(crate) fn signal(&mut self, link: LinkId, text: &str) {
        let Some(link) = self.links.get_mut(&link) else { return };
        for signal in WebRtcSignal::parse(text).take(link.signals_left) {
            link.signals_left -= 1;
            link.signals.unbounded_send(signal).ok();
        }
    }

    pub(crate) fn send(&mut self, link: LinkId, channel: Channel, bytes: Vec<u8>) {
        if let Some(connection) = self.links.get(&link).and_then(|link| link.connection.get()) {
            connection.send(channel, &bytes);
        }
    }

    pub(crate) fn close(&mut self, link: LinkId) {
        self.links.remove(&link);
    }

    /// The browser sends the last packets by itself.
    pub(crate) async fn closed(&mut self) {
        self.links.clear();
    }
}
