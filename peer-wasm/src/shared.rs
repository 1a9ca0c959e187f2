//! The state that the application, the driver and the I/O callbacks share.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures::{
    FutureExt,
    channel::oneshot,
    future,
    task::{ArcWake, AtomicWaker},
};
use nearmesh_overlay::{self as overlay, LinkId, MessageId, Settings, Time};
use rustc_hash::FxHashMap;

use crate::{
    Avatar, Data, Delivery, Event, IceServer, JoinError, MAX_MESSAGE, MAX_STATE, Outcome, PeerId, SendError,
    StateError, Status, platform,
    queue::EventQueue,
    signal::{Outgoing, WebRtcSignal},
    smooth::Glides,
};

/// How long a peer that leaves waits for the outcomes of its messages.
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// Counts the WebSockets, so that late news of an earlier one is ignored.
pub(crate) type SocketNumber = u32;

/// What the platform's I/O reports.
pub(crate) enum DriverInput<'a> {
    LoaderOpen(SocketNumber),
    LoaderFrame(SocketNumber, &'a [u8]),
    LoaderClosed(SocketNumber),
    Signal(LinkId, WebRtcSignal),
    LinkOpen(LinkId),
    LinkClosed(LinkId),
    Congestion(LinkId, bool),
    Packet(LinkId, &'a [u8]),
    Lag(Duration),
}

/// From the call of `leave`. To the application the peer is closed, while the overlay may still send its messages.
struct Leaving {
    deadline: Time,
    is_announced: bool,
}

/// The overlay, and what the application waits for.
pub(crate) struct Core {
    pub(crate) overlay: overlay::Peer,
    pub(crate) socket: SocketNumber,
    pub(crate) signals: Outgoing,
    /// The newest sample of the event loop's lag.
    pub(crate) lag: Duration,
    /// The ICE servers that the application gave.
    pub(crate) own_ice_servers: Vec<IceServer>,
    state: Option<Data>,
    leaving: Option<Leaving>,
    /// The last reading of the clock.
    now: Time,
    events: EventQueue,
    glides: Glides,
    joined: Option<oneshot::Sender<Result<(), JoinError>>>,
    sends: FxHashMap<MessageId, oneshot::Sender<Result<(), SendError>>>,
}

impl Core {
    /// As the application sees it.
    pub(crate) fn status(&self) -> Status {
        if self.leaving.is_some() { Status::Closed } else { self.overlay.status() }
    }

    /// The overlay, unless the application has left.
    pub(crate) fn open(&mut self) -> Option<&mut overlay::Peer> {
        (self.status() != Status::Closed).then_some(&mut self.overlay)
    }

    pub(crate) fn ice_servers(&self) -> Vec<IceServer> {
        [&self.own_ice_servers, self.overlay.ice_servers()].concat()
    }

    pub(crate) fn state(&self) -> Option<Data> {
        self.state.clone()
    }

    pub(crate) fn set_state(&mut self, now: Time, state: &Data) -> Result<(), StateError> {
        if state.as_bytes().len() > MAX_STATE {
            return Err(StateError::TooLarge(state.as_bytes().len()));
        }
        self.open().ok_or(StateError::Closed)?.set_state(now, &state.bytes)?;
        self.state = Some(state.clone());
        Ok(())
    }

    pub(crate) fn send(
        &mut self,
        now: Time,
        to: PeerId,
        data: &Data,
        delivery: Delivery,
    ) -> Outcome<Result<(), SendError>> {
        let accepted = match data.as_bytes().len() {
            size if size > MAX_MESSAGE => Err(SendError::TooLarge(size)),
            _ => self.open().ok_or(SendError::Closed).and_then(|open| open.send(now, to, data.bytes.clone(), delivery)),
        };
        let (sender, outcome) = oneshot::channel();
        let accepted = accepted.map(|message| self.sends.insert(message, sender)).map(drop);
        Outcome::new(async move {
            accepted?;
            outcome.await.unwrap_or(Err(SendError::Closed))
        })
    }

    pub(crate) fn nearby(&mut self, now: Time) -> Vec<Avatar> {
        self.open().map(|open| open.nearby(now)).unwrap_or_default().into_iter().map(Avatar::new).collect()
    }

    pub(crate) fn nearby_smooth(&mut self, now: Time) -> Vec<Avatar> {
        let mut nearby = self.nearby(now);
        for avatar in &mut nearby {
            avatar.position = self.glides.show(now, avatar.id, avatar.position);
        }
        nearby
    }

    /// The overlay's next event for the application. Outcomes are settled on the way.
    pub(crate) fn next_event(&mut self, now: Time) -> Option<Event> {
        if self.leaving.as_mut().is_some_and(|leaving| !std::mem::replace(&mut leaving.is_announced, true)) {
            return Some(Event::Status(Status::Closed));
        }
        loop {
            match self.overlay.poll_event()? {
                overlay::Event::Joined => settle(self.joined.take(), Ok(())),
                overlay::Event::JoinFailed(error) => settle(self.joined.take(), Err(error)),
                overlay::Event::Sent(message, result) => settle(self.sends.remove(&message), result),
                _ if self.leaving.is_some() => {}
                overlay::Event::Status(status) => return Some(Event::Status(status)),
                overlay::Event::Refused(error) => return Some(Event::Error(error)),
                overlay::Event::Readmitted if self.status() == Status::Online => {
                    return Some(Event::Status(Status::Online));
                }
                overlay::Event::Readmitted | overlay::Event::Object(_) => {}
                overlay::Event::Found(..) | overlay::Event::Announcement(_) => {}
                overlay::Event::Enter(avatar) => return Some(Event::Enter(Avatar::new(avatar))),
                overlay::Event::Update(avatar) => {
                    self.glides.moved(now, avatar.id, avatar.position, self.overlay.aoi());
                    return Some(Event::Update(Avatar::new(avatar)));
                }
                overlay::Event::Exit(avatar) => {
                    self.glides.forget(avatar.id);
                    return Some(Event::Exit(Avatar::new(avatar)));
                }
                overlay::Event::Message { from, subject, data } => {
                    return Some(Event::Message { from, data: Data::received(data.into(), subject) });
                }
            }
        }
    }

    pub(crate) fn queue(&mut self, event: Event) {
        self.events.push(event);
        self.overlay.pause_messages(self.events.is_full_of_messages());
    }

    pub(crate) fn poll_timeout(&self) -> Time {
        let flushed_by = self.leaving.as_ref().map_or(Time::NEVER, |leaving| leaving.deadline);
        self.overlay.poll_timeout().min(self.signals.next_due()).min(flushed_by)
    }

    fn leave_by(&mut self, now: Time, deadline: Time) {
        if self.overlay.status() != Status::Closed {
            let leaving = self.leaving.get_or_insert(Leaving { deadline, is_announced: false });
            leaving.deadline = leaving.deadline.min(deadline);
            self.leave_if_flushed(now);
        }
    }

    /// Says goodbye for an application that has left, once its messages have their outcomes or their time is up.
    pub(crate) fn leave_if_flushed(&mut self, now: Time) -> bool {
        let is_due = self.leaving.as_ref().is_some_and(|leaving| self.sends.is_empty() || now >= leaving.deadline);
        if is_due {
            self.overlay.leave(now);
        }
        is_due
    }

    /// Ends everything that the application may wait for.
    pub(crate) fn finish(&mut self) {
        self.joined = None;
        self.sends.clear();
        self.events.close();
    }

    pub(crate) fn handle(&mut self, now: Time, input: DriverInput<'_>) {
        let overlay = &mut self.overlay;
        match input {
            DriverInput::LoaderOpen(socket)
            | DriverInput::LoaderFrame(socket, _)
            | DriverInput::LoaderClosed(socket)
                if socket != self.socket => {}
            DriverInput::LoaderOpen(_) => overlay.handle_loader_open(now),
            DriverInput::LoaderFrame(_, bytes) => overlay.handle_loader_frame(now, bytes),
            DriverInput::LoaderClosed(_) => overlay.handle_loader_closed(now),
            DriverInput::Signal(link, signal) => self.signals.push(now, link, &signal),
            DriverInput::LinkOpen(link) => overlay.handle_link_open(now, link),
            DriverInput::LinkClosed(link) => overlay.handle_link_closed(now, link),
            DriverInput::Congestion(link, congested) => overlay.handle_congestion(now, link, congested),
            DriverInput::Packet(link, bytes) => overlay.handle_packet(now, link, bytes),
            DriverInput::Lag(lag) => {
                self.lag = lag;
                overlay.handle_lag(now, lag);
            }
        }
    }
}

fn settle<T>(waiter: Option<oneshot::Sender<T>>, result: T) {
    if let Some(waiter) = waiter {
        // The application need not wait for an outcome.
        waiter.send(result).ok();
    }
}

/// The core behind its lock, which is never held while the application's code or any I/O runs.
pub(crate) struct Shared {
    core: Mutex<Core>,
    woken: AtomicBool,
    driver: AtomicWaker,
    stopped: future::Shared<oneshot::Receiver<()>>,
}

impl Shared {
    pub(crate) fn new(
        settings: Settings,
        own_ice_servers: Vec<IceServer>,
        joined: oneshot::Sender<Result<(), JoinError>>,
        stopped: oneshot::Receiver<()>,
    ) -> Arc<Self> {
        let core = Core {
            overlay: overlay::Peer::new(settings, platform::random_seed(), platform::now()),
            socket: 0,
            signals: Outgoing::default(),
            lag: Duration::ZERO,
            own_ice_servers,
            state: None,
            leaving: None,
            now: Time::ZERO,
            events: EventQueue::default(),
            glides: Glides::default(),
            joined: Some(joined),
            sends: FxHashMap::default(),
        };
        let stopped = stopped.shared();
        Arc::new(Self { core: Mutex::new(core), woken: AtomicBool::new(false), driver: AtomicWaker::new(), stopped })
    }

    /// Uses the core in a way that gives the driver no work.
    pub(crate) fn read<T>(&self, read: impl FnOnce(&mut Core, Time) -> T) -> T {
        // The clock is read under the lock, so that the overlay never sees it go back.
        self.peek(|core, _| {
            core.now = platform::now();
            read(core, core.now)
        })
    }

    /// The same, at the time of the last use. In a page, reading the clock is a call out of wasm.
    pub(crate) fn peek<T>(&self, read: impl FnOnce(&mut Core, Time) -> T) -> T {
        let core = &mut *self.core.lock().unwrap_or_else(PoisonError::into_inner);
        read(core, core.now)
    }

    /// Uses the core, then lets the driver carry out what follows.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Core, Time) -> T) -> T {
        let result = self.read(change);
        self.wake();
        result
    }

    pub(crate) fn handle(&self, input: DriverInput<'_>) {
        self.change(|core, now| core.handle(now, input));
    }

    pub(crate) fn leave(&self) {
        self.change(|core, now| core.leave_by(now, now + FLUSH_TIME));
    }

    /// For when nothing will run later, so that no message can be waited for.
    pub(crate) fn leave_at_once(&self) {
        self.change(|core, now| core.leave_by(now, now));
    }

    #[cfg(target_arch = "wasm32")]
    pub(crate) fn has_said_goodbye(&self) -> bool {
        self.read(|core, _| core.overlay.status() == Status::Closed || core.overlay.is_suspended())
    }

    pub(crate) fn stopped(&self) -> Outcome<()> {
        Outcome::new(self.stopped.clone().map(drop))
    }

    pub(crate) fn poll_event(&self, waker: Option<&Waker>) -> Poll<Option<Event>> {
        self.read(|core, _| {
            let was_full = core.events.is_full_of_messages();
            let event = core.events.poll(waker);
            if was_full && !core.events.is_full_of_messages() {
                core.overlay.pause_messages(false);
                self.wake();
            }
            event
        })
    }

    pub(crate) fn wake(&self) {
        if !self.woken.swap(true, Ordering::AcqRel) {
            self.driver.wake();
        }
    }

    /// Ready if anything happened since it last was.
    pub(crate) fn poll_woken(&self, cx: &Context<'_>) -> Poll<()> {
        self.driver.register(cx.waker());
        if self.woken.swap(false, Ordering::AcqRel) { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl ArcWake for Shared {
    fn wake_by_ref(shared: &Arc<Self>) {
        Shared::wake(shared);
    }
}
