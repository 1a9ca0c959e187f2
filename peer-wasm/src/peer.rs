//! The application's handle on a peer.

use std::{fmt, future::poll_fn, pin::pin, sync::Arc, task::Poll};

use futures::{
    Stream,
    channel::oneshot,
    future::{Either, select},
    stream,
};

use crate::{
    Avatar, Data, Event, IceServer, Insight, JoinError, MoveError, Options, Outcome, PeerId, Position, Shedding,
    StateError, Stats, Status, World, internal, platform, shared::Shared,
};

/// Joins a world of the loader at `server`, an `http:` or `https:` URL that may have a path.
///
/// Natively, the peer runs on the current Tokio runtime, which needs its I/O and time drivers. Outside one it runs on
/// a background thread, so a game needs no runtime of its own. In a browser it runs on the page's event loop.
///
/// ```
/// # use nearmesh::{JoinError, Options};
/// # #[tokio::main] async fn main() {
/// let refused = nearmesh::join("localhost:8080", Options::new()).await;
/// assert!(matches!(refused, Err(JoinError::BadAddress(_))));
/// # }
/// ```
pub fn join(server: &str, options: Options) -> Outcome<Result<Peer, JoinError>> {
    if options.token_source.is_none() && options.ice_source.is_none() {
        return enter(server, options);
    }
    let (server, (mut sender, outcome)) = (server.to_owned(), oneshot::channel());
    platform::spawn(async move {
        let joining = pin!(async { enter(&server, options.with_first_values().await?).await });
        if let Either::Left((joined, _)) = select(joining, sender.cancellation()).await {
            sender.send(joined).ok();
        }
    });
    Outcome::new(async { outcome.await.unwrap_or(Err(JoinError::LoaderUnreachable)) })
}

fn enter(server: &str, options: Options) -> Outcome<Result<Peer, JoinError>> {
    let started = internal::start(server, options, internal::Hooks::default());
    Outcome::new(async move {
        let (peer, joined) = started?;
        joined.await.map(|()| peer)
    })
}

/// An avatar in a world. No method blocks. Clones share the one avatar, which leaves when the last is dropped.
#[derive(Clone)]
pub struct Peer(Arc<LeaveOnDrop>);

struct LeaveOnDrop(Arc<Shared>);

impl Drop for LeaveOnDrop {
    fn drop(&mut self) {
        self.0.leave();
    }
}

impl Peer {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self(Arc::new(LeaveOnDrop(shared)))
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.0
    }

    /// The id by which others know this avatar.
    pub fn id(&self) -> PeerId {
        self.shared().read(|core, _| core.overlay.id())
    }

    /// The subject of the token that admitted it.
    pub fn subject(&self) -> Option<Arc<str>> {
        self.shared().read(|core, _| core.overlay.subject().map(Arc::from))
    }

    /// The world and its rules.
    pub fn world(&self) -> World {
        self.shared().read(|core, _| core.overlay.world().cloned().unwrap_or_default())
    }

    /// Where this avatar is.
    pub fn position(&self) -> Position {
        self.shared().read(|core, _| core.overlay.position())
    }

    /// The radius of its area of interest, in metres.
    pub fn aoi(&self) -> f64 {
        self.shared().read(|core, _| core.overlay.aoi())
    }

    /// Whether the peer is in touch with its world.
    pub fn status(&self) -> Status {
        self.shared().read(|core, _| core.status())
    }

    /// The avatar's own state, as it was last set.
    pub fn state(&self) -> Option<Data> {
        self.shared().read(|core, _| core.state())
    }

    /// The STUN and TURN servers that new links use: the application's, then the loader's.
    pub fn ice_servers(&self) -> Vec<IceServer> {
        let servers = self.shared().read(|core, _| core.ice_servers());
        #[cfg(target_arch = "wasm32")]
        let servers = platform::usable_ice_servers(servers);
        servers
    }

    /// Moves the avatar, with an empty pose. Call it every frame if you like: at most 20 moves a second are sent,
    /// and always the last.
    pub fn move_to(&self, position: Position) -> Result<(), MoveError> {
        self.move_with_pose(position, &[])
    }

    /// Moves the avatar, with up to [`MAX_POSE`](crate::MAX_POSE) bytes that travel with the position.
    pub fn move_with_pose(&self, position: Position, pose: &[u8]) -> Result<(), MoveError> {
        self.shared().change(|core, now| core.open().ok_or(MoveError::Closed)?.move_to(now, position, pose))
    }

    /// Changes the radius of the area of interest, up to [`World::max_aoi`].
    pub fn set_aoi(&self, radius: f64) -> Result<(), MoveError> {
        self.shared().change(|core, now| core.open().ok_or(MoveError::Closed)?.set_aoi(now, radius))
    }

    /// Replaces the avatar's state, of up to [`MAX_STATE`](crate::MAX_STATE) bytes. Neighbours get the newest value.
    pub fn set_state(&self, state: impl Into<Data>) -> Result<(), StateError> {
        let state = state.into();
        self.shared().change(|core, now| core.set_state(now, &state))
    }

    /// Changes what the peer does with waiting position updates when its event loop is saturated.
    pub fn set_shedding(&self, shedding: Shedding) {
        self.shared().change(|core, _| core.overlay.set_shedding(shedding));
    }

    /// Leaves this much of the upload budget, in kbit/s, to traffic beside the overlay. It replaces what was reserved
    /// before. The overlay always keeps 64 kbit/s.
    pub fn reserve_upload(&self, kbps: f64) {
        self.shared().change(|core, now| core.overlay.reserve_upload(now, kbps));
    }

    /// The avatars in the area of interest, at their newest known positions.
    pub fn nearby(&self) -> Vec<Avatar> {
        self.shared().read(|core, now| core.nearby(now))
    }

    /// One of them.
    pub fn get(&self, id: PeerId) -> Option<Avatar> {
        self.shared().read(|core, now| core.open()?.avatar(now, id)).map(Avatar::new)
    }

    /// The nearby avatars, at positions between their updates, for a render loop. They trail by one or two updates.
    pub fn nearby_smooth(&self) -> Vec<Avatar> {
        self.shared().read(|core, now| core.nearby_smooth(now))
    }

    /// Waits for the next event. `None` once the peer has left. It loses nothing if cancelled, as in a `select!`.
    ///
    /// Events wait in a bounded queue. While it is full of messages, senders are held back and in the end told so.
    pub async fn next_event(&self) -> Option<Event> {
        poll_fn(|cx| self.shared().poll_event(Some(cx.waker()))).await
    }

    /// The next event if one waits, for a game loop.
    pub fn try_next_event(&self) -> Option<Event> {
        match self.shared().poll_event(None) {
            Poll::Ready(event) => event,
            Poll::Pending => None,
        }
    }

    /// The events of [`Self::next_event`] as a stream. Each event goes to one reader only.
    pub fn events(&self) -> impl Stream<Item = Event> + Send + Unpin + use<> {
        let shared = self.0.0.clone();
        stream::poll_fn(move |cx| shared.poll_event(Some(cx.waker())))
    }

    /// Counters and gauges.
    pub fn stats(&self) -> Stats {
        self.shared().read(|core, now| core.overlay.stats(now))
    }

    /// The peer's links, routes and regions, for drawing and diagnosis.
    pub fn insight(&self) -> Insight {
        self.shared().read(|core, _| core.overlay.insight())
    }

    /// Closes the peer at once. Messages and requests for objects get up to a second more, and then it says
    /// goodbye. Await the outcome before the process ends, or neighbours notice only after a few seconds.
    pub fn leave(&self) -> Outcome<()> {
        self.shared().leave();
        self.shared().stopped()
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Peer").field(&self.id()).finish()
    }
}
