//! What the swarm and the JavaScript bindings need beyond the API. It may change in any release.

use std::time::Duration;

use futures::channel::oneshot;
pub use nearmesh_overlay::{Budgets, Settings};

#[cfg(target_arch = "wasm32")]
pub use crate::browser::Host;
#[cfg(not(target_arch = "wasm32"))]
pub use crate::native::{Hub, ice, mdns, stack};
use crate::{
    Data, DataKind, Event, JoinError, Options, Outcome, Peer, driver, platform, renewal::Renewals, shared::Shared,
};
pub use crate::{event::Entity, source::MaybeSend};

/// Takes each event inside the drain, so that its cost shows as a backlog. It may call the peer.
#[cfg(not(target_arch = "wasm32"))]
pub type OnEvent = Box<dyn FnMut(Event) + Send>;
/// Takes each event inside the drain, so that its cost shows as a backlog. It may call the peer.
#[cfg(target_arch = "wasm32")]
pub type OnEvent = Box<dyn FnMut(Event)>;

/// Ways into the driver.
#[derive(Default)]
pub struct Hooks {
    /// With this, no event goes to the queue.
    pub on_event: Option<OnEvent>,
    /// Peers that share a hub link through memory.
    #[cfg(not(target_arch = "wasm32"))]
    pub hub: Option<Hub>,
    /// Carries the peer's links in place of `webrtc`, as far as it can.
    #[cfg(not(target_arch = "wasm32"))]
    pub stack: Option<Box<dyn stack::LinkStack>>,
    /// What the peer runs in, if not a page.
    #[cfg(target_arch = "wasm32")]
    pub host: Option<Host>,
}

/// Whether a peer got in.
pub type Joined = Outcome<Result<(), JoinError>>;

/// Starts to join. The peer has its id and may move at once; its world is the default one until it has joined.
/// The options' functions are asked only for later values.
pub fn start(server: &str, options: Options, hooks: Hooks) -> Result<(Peer, Joined), JoinError> {
    let query = nearmesh_overlay::rendezvous::socket_query(&options.settings.world);
    let address = platform::loader_address(server, &query).ok_or_else(|| JoinError::BadAddress(server.into()))?;
    let renewals = Renewals::new(platform::now(), &options);
    let settings = Settings { kind: platform::kind(&hooks), ..options.settings };
    let (joined, outcome) = oneshot::channel();
    let (running, stopped) = oneshot::channel();
    let shared = Shared::new(settings, options.ice_servers, joined, stopped);
    if let Some(state) = &options.state {
        shared.change(|core, now| core.set_state(now, state))?;
    }
    platform::spawn(driver::run(shared.clone(), address, hooks, renewals, running));
    Ok((Peer::new(shared), Outcome::new(async { outcome.await.unwrap_or(Err(JoinError::LoaderUnreachable)) })))
}

/// Options with these settings.
pub fn options(settings: Settings) -> Options {
    Options { settings, ..Options::default() }
}

/// Data of any kind, unchecked.
pub fn data(kind: DataKind, content: &[u8]) -> Data {
    Data::new(kind, content)
}

/// One nearby avatar, without the cost of listing all.
pub fn avatar(peer: &Peer, id: crate::PeerId) -> Option<nearmesh_overlay::Avatar> {
    peer.shared().read(|core, now| core.overlay.avatar(now, id))
}

/// The ASR samples since the last call. Only the newest thousand or so are kept.
pub fn take_round_trips(peer: &Peer) -> Vec<Duration> {
    peer.shared().read(|core, _| std::iter::from_fn(|| core.overlay.poll_round_trip()).collect())
}

/// Starts the peaks in the peer's stats afresh.
pub fn reset_peaks(peer: &Peer) {
    peer.shared().read(|core, _| core.overlay.reset_peaks());
}

/// `data` as a message on `topic`, for any verb that sends.
pub fn on_topic(data: &crate::Data, topic: &str) -> Result<crate::Data, crate::SendError> {
    data.on_topic(topic)
}
