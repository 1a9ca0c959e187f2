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
use nearmesh_overlay::{self as overlay, LinkId, ObjectEvent, Settings, Time};

use crate::{
    Avatar, Data, DataKind, Event, IceServer, JoinError, MAX_STATE, Object, Outcome, StateError, Status,
    event::Entity,
    platform,
    queue::EventQueue,
    requests::Requests,
    signal::{Outgoing, WebRtcSignal},
    smooth::Smoothing,
};

/// How long a peer that leaves waits for the outcomes of its requests.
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
    pub(crate) requests: Requests,
    pub(crate) smoothing: Smoothing,
    state: Option<Data>,
    leaving: Option<Leaving>,
    /// The last reading of the clock.
    now: Time,
    events: EventQueue,
    joined: Option<oneshot::Sender<Result<(), JoinError>>>,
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

    pub(crate) fn nearby(&mut self, now: Time) -> Vec<Avatar> {
        self.open().map(|open| open.nearby(now)).unwrap_or_default().into_iter().map(Avatar::new).collect()
    }

    pub(crate) fn nearby_smooth(&mut self, now: Time) -> Vec<Avatar> {
        let mut nearby = self.nearby(now);
        for avatar in &mut nearby {
            avatar.position = self.smoothing.show(now, Entity::Avatar(avatar.id), avatar.position);
        }
        nearby
    }

    /// The overlay's next event for the application. Outcomes are settled on the way.
    pub(crate) fn next_event(&mut self, now: Time) -> Option<Event> {
        if self.leaving.as_mut().is_some_and(|leaving| !std::mem::replace(&mut leaving.is_announced, true)) {
            return Some(Event::Status(Status::Closed));
        }
        loop {
            let event = self.overlay.poll_event()?;
            if let Some(event) = self.requests.settle(now, event).and_then(|event| self.translate(now, event)) {
                return Some(event);
            }
        }
    }

    fn translate(&mut self, now: Time, event: overlay::Event) -> Option<Event> {
        Some(match event {
            overlay::Event::Joined => return self.settle_join(Ok(())),
            overlay::Event::JoinFailed(error) => return self.settle_join(Err(error)),
            _ if self.leaving.is_some() => return None,
            overlay::Event::Status(status) => Event::Status(status),
            overlay::Event::Refused(error) => Event::Error(error),
            overlay::Event::Readmitted if self.status() == Status::Online => Event::Status(Status::Online),
            overlay::Event::Enter(avatar) => Event::Enter(Avatar::new(avatar)),
            overlay::Event::Update(avatar) => {
                self.smoothing.moved(
                    now,
                    &Entity::Avatar(avatar.id),
                    avatar.position,
                    avatar.moved_at,
                    self.overlay.aoi(),
                );
                Event::Update(Avatar::new(avatar))
            }
            overlay::Event::Exit(avatar) => {
                self.smoothing.forget(&Entity::Avatar(avatar.id));
                Event::Exit(Avatar::new(avatar))
            }
            overlay::Event::Object(ObjectEvent::Enter(object)) => Event::ObjectEnter(Object::new(object)),
            overlay::Event::Object(ObjectEvent::Update(object)) => {
                self.smoothing.moved(
                    now,
                    &Entity::Object(object.id.clone()),
                    object.position,
                    None,
                    self.overlay.aoi(),
                );
                Event::ObjectUpdate(Object::new(object))
            }
            overlay::Event::Object(ObjectEvent::Exit(object)) => {
                self.smoothing.forget(&Entity::Object(object.id.clone()));
                Event::ObjectExit(Object::new(object))
            }
            overlay::Event::Message { from, subject, data } => {
                let (topic, content) = Data::split_topic(&data)?;
                let data = Data::received(content.into(), subject);
                match topic {
                    Some(topic) => Event::TopicMessage { topic: topic.into(), from, data },
                    None => Event::Message { from, data },
                }
            }
            overlay::Event::Announcement(json) => Event::Announcement(Data::new(DataKind::Json, &json)),
            overlay::Event::Readmitted
            | overlay::Event::Sent(..)
            | overlay::Event::Found(..)
            | overlay::Event::Object(ObjectEvent::Done(..)) => return None,
        })
    }

    fn settle_join(&mut self, outcome: Result<(), JoinError>) -> Option<Event> {
        // The application may have given up.
        self.joined.take()?.send(outcome).ok();
        None
    }

    pub(crate) fn queue(&mut self, event: Event) {
        self.events.push(event);
        self.overlay.pause_messages(self.events.is_full_of_messages());
    }

    pub(crate) fn poll_timeout(&self) -> Time {
        self.overlay.poll_timeout().min(self.signals.next_due()).min(self.goodbye_due())
    }

    fn goodbye_due(&self) -> Time {
        self.leaving.as_ref().map_or(Time::NEVER, |leaving| leaving.deadline.min(self.requests.flushed_at()))
    }

    fn leave_by(&mut self, now: Time, deadline: Time) {
        if self.overlay.status() != Status::Closed {
            let leaving = self.leaving.get_or_insert(Leaving { deadline, is_announced: false });
            leaving.deadline = leaving.deadline.min(deadline);
            self.leave_if_flushed(now);
        }
    }

    /// Says goodbye for an application that has left, once its requests have their outcomes or their time is up.
    pub(crate) fn leave_if_flushed(&mut self, now: Time) -> bool {
        let is_due = now >= self.goodbye_due();
        if is_due {
            self.overlay.leave(now);
        }
        is_due
    }

    /// Ends everything that the application may wait for.
    pub(crate) fn finish(&mut self) {
        self.joined = None;
        self.requests.clear();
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
            smoothing: Smoothing::default(),
            joined: Some(joined),
            requests: Requests::default(),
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
