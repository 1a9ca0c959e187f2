//! The state that the application, the driver and the I/O callbacks share.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures::{FutureExt, channel::oneshot, future, task::AtomicWaker};
use nearmesh_overlay::{self as overlay, LinkId, MessageId, Settings, Time};
use rustc_hash::FxHashMap;

use crate::{
    Avatar, Data, Delivery, Event, JoinError, MAX_MESSAGE, MAX_STATE, Outcome, PeerId, SendError, StateError, Status,
    platform,
    queue::EventQueue,
    signal::{Outgoing, Signal},
    smooth::Glides,
};

/// Counts the WebSockets, so that late news of an earlier one is ignored.
pub(crate) type SocketNumber = u32;

/// What the platform's I/O reports.
pub(crate) enum Input<'a> {
    LoaderOpen(SocketNumber),
    LoaderFrame(SocketNumber, &'a [u8]),
    LoaderClosed(SocketNumber),
    Signal(LinkId, Signal),
    LinkOpen(LinkId),
    LinkClosed(LinkId),
    Congestion(LinkId, bool),
    Packet(LinkId, &'a [u8]),
    Lag(Duration),
}

/// The overlay, and what the application waits for.
pub(crate) struct Core {
    pub(crate) overlay: overlay::Peer,
    pub(crate) socket: SocketNumber,
    pub(crate) signals: Outgoing,
    /// The newest sample of the event loop's lag.
    pub(crate) lag: Duration,
    /// The last reading of the clock.
    now: Time,
    events: EventQueue,
    glides: Glides,
    joined: Option<oneshot::Sender<Result<(), JoinError>>>,
    sends: FxHashMap<MessageId, oneshot::Sender<Result<(), SendError>>>,
}

impl Core {
    pub(crate) fn set_state(&mut self, now: Time, state: &Data) -> Result<(), StateError> {
        match state.as_bytes().len() {
            size if size > MAX_STATE => Err(StateError::TooLarge(size)),
            _ => self.overlay.set_state(now, &state.0),
        }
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
            _ => self.overlay.send(now, to, data.0.clone(), delivery),
        };
        let (sender, outcome) = oneshot::channel();
        let accepted = accepted.map(|message| self.sends.insert(message, sender)).map(drop);
        Outcome::new(async move {
            accepted?;
            outcome.await.unwrap_or(Err(SendError::Closed))
        })
    }

    pub(crate) fn nearby(&self, now: Time) -> Vec<Avatar> {
        self.overlay.nearby(now).into_iter().map(Avatar::new).collect()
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
        loop {
            match self.overlay.poll_event()? {
                overlay::Event::Joined => settle(self.joined.take(), Ok(())),
                overlay::Event::JoinFailed(error) => settle(self.joined.take(), Err(error)),
                overlay::Event::Sent(message, result) => settle(self.sends.remove(&message), result),
                overlay::Event::Status(status) => return Some(Event::Status(status)),
                overlay::Event::Enter(avatar) => return Some(Event::Enter(Avatar::new(avatar))),
                overlay::Event::Update(avatar) => {
                    self.glides.moved(now, avatar.id, avatar.position, self.overlay.aoi());
                    return Some(Event::Update(Avatar::new(avatar)));
                }
                overlay::Event::Exit(avatar) => {
                    self.glides.forget(avatar.id);
                    return Some(Event::Exit(Avatar::new(avatar)));
                }
                overlay::Event::Message { from, data } => {
                    return Some(Event::Message { from, data: Data(data.into()) });
                }
            }
        }
    }

    pub(crate) fn queue(&mut self, event: Event) {
        self.events.push(event);
        self.overlay.pause_messages(self.events.is_full_of_messages());
    }

    /// Ends everything that the application may wait for.
    pub(crate) fn finish(&mut self) {
        self.joined = None;
        self.sends.clear();
        self.events.close();
    }

    pub(crate) fn handle(&mut self, now: Time, input: Input<'_>) {
        let overlay = &mut self.overlay;
        match input {
            Input::LoaderOpen(socket) | Input::LoaderFrame(socket, _) | Input::LoaderClosed(socket)
                if socket != self.socket => {}
            Input::LoaderOpen(_) => overlay.handle_loader_open(now),
            Input::LoaderFrame(_, bytes) => overlay.handle_loader_frame(now, bytes),
            Input::LoaderClosed(_) => overlay.handle_loader_closed(now),
            Input::Signal(link, signal) => self.signals.push(now, link, &signal),
            Input::LinkOpen(link) => overlay.handle_link_open(now, link),
            Input::LinkClosed(link) => overlay.handle_link_closed(now, link),
            Input::Congestion(link, congested) => overlay.handle_congestion(now, link, congested),
            Input::Packet(link, bytes) => overlay.handle_packet(now, link, bytes),
            Input::Lag(lag) => {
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
        joined: oneshot::Sender<Result<(), JoinError>>,
        stopped: oneshot::Receiver<()>,
    ) -> Arc<Self> {
        let core = Core {
            overlay: overlay::Peer::new(settings, platform::random_seed(), platform::now()),
            socket: 0,
            signals: Outgoing::default(),
            lag: Duration::ZERO,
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

    pub(crate) fn handle(&self, input: Input<'_>) {
        self.change(|core, now| core.handle(now, input));
    }

    pub(crate) fn leave(&self) {
        self.change(|core, now| {
            if core.overlay.status() != Status::Closed {
                core.overlay.leave(now);
            }
        });
    }

    #[cfg(target_arch = "wasm32")]
    pub(crate) fn has_left(&self) -> bool {
        self.read(|core, _| core.overlay.status() == Status::Closed)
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
