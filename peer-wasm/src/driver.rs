//! The loop that runs the overlay, on either platform.
#![cfg_attr(target_arch = "wasm32", allow(unreachable_pub, reason = "only a native `LinkStack` needs these"))]

use std::{sync::Arc, time::Duration};

use futures::channel::oneshot;
use nearmesh_overlay::{Action, Time};

use crate::{
    Event, Status,
    internal::{Hooks, OnEvent},
    platform::{self, Address, Links, Socket},
    renewal::Renewals,
    shared::{Core, Shared},
};

/// How long the drain may hold the event loop.
const SLICE: Duration = Duration::from_millis(4);
/// After a drain or a lag this long, more packets probably wait in the event loop's own queue.
const BUSY_DRAIN: Duration = Duration::from_millis(1);
const BUSY_LAG: Duration = Duration::from_millis(8);

/// A link takes no more packets above the first of these many unsent bytes, until it is back at the second.
pub const CONGESTED: usize = 256 * 1024;
/// See [`CONGESTED`].
pub const RELIEVED: usize = 64 * 1024;

/// Runs a peer until it has left. `_running` is dropped when its last packets are out.
pub(crate) async fn run(
    shared: Arc<Shared>,
    address: Address,
    mut hooks: Hooks,
    renewals: Renewals,
    _running: oneshot::Sender<()>,
) {
    let on_event = hooks.on_event.take();
    let (mut alarm, links, socket) = platform::attach(&shared, address, hooks);
    let mut driver = Driver { shared, on_event, links, socket, renewals, due: Time::ZERO, actions: Vec::new() };
    loop {
        let drained_for = driver.drain();
        driver.renew();
        driver.act();
        let (closed, backlog, lag) = driver.shared.peek(|core, _| {
            driver.due = core.poll_timeout();
            (core.overlay.status() == Status::Closed, core.overlay.has_backlog(), core.lag)
        });
        // Putting packets together settles sends, and a listener may have called the peer meanwhile.
        driver.hand_on_events();
        if closed || driver.shared.peek(Core::leave_if_flushed) {
            break;
        }
        if !backlog {
            alarm.wait(driver.due).await;
        }
        // Packets can be shed only from the inbox, so a busy peer lets them all in before it drains.
        if backlog || drained_for >= BUSY_DRAIN || lag >= BUSY_LAG {
            alarm.yield_to_event_loop().await;
        }
    }
    driver.act();
    driver.hand_on_events();
    driver.shared.peek(|core, _| core.finish());
    driver.links.closed().await;
    driver.socket.closed().await;
}

struct Driver {
    shared: Arc<Shared>,
    on_event: Option<OnEvent>,
    links: Links,
    socket: Socket,
    renewals: Renewals,
    due: Time,
    actions: Vec<Action>,
}

impl Driver {
    /// Serves what is due, then hands on messages for one slice. Returns how long the messages took.
    fn drain(&mut self) -> Duration {
        let began = self.shared.read(|core, now| {
            if now >= self.due {
                while let Some((link, text)) = core.signals.pop_due(now) {
                    core.overlay.handle_signal(now, link, text);
                }
                core.overlay.handle_timeout(now);
            }
            now
        });
        loop {
            self.hand_on_events();
            let (more, spent) = self.shared.read(|core, now| {
                let spent = now - began;
                (spent < SLICE && core.overlay.drain_one(now), spent)
            });
            if !more {
                return spent;
            }
        }
    }

    fn hand_on_events(&mut self) {
        let Some(on_event) = &mut self.on_event else {
            return self.shared.peek(|core, now| {
                while let Some(event) = core.next_event(now) {
                    if !self.renewals.absorbs(now, &event) {
                        core.queue(event);
                    }
                }
            });
        };
        while let Some((now, event)) = self.shared.peek(|core, now| Some((now, core.next_event(now)?))) {
            if !self.renewals.absorbs(now, &event) {
                on_event(event);
            }
        }
    }

    fn renew(&mut self) {
        let is_open = |shared: &Shared| shared.peek(|core, now| (core.status() != Status::Closed).then_some(now));
        let Some(now) = is_open(&self.shared) else { return };
        for event in self.renewals.poll(now, &self.shared).into_iter().map(Event::Error) {
            match &mut self.on_event {
                _ if is_open(&self.shared).is_none() => {}
                Some(on_event) => on_event(event),
                None => self.shared.peek(|core, _| core.queue(event)),
            }
        }
    }

    fn act(&mut self) {
        self.shared.peek(|core, now| self.actions.extend(std::iter::from_fn(|| core.overlay.poll_action(now))));
        let ice_servers = || self.shared.peek(|core, _| core.ice_servers());
        let next_socket = || {
            self.shared.peek(|core, _| {
                core.socket = core.socket.wrapping_add(1);
                core.socket
            })
        };
        for action in self.actions.drain(..) {
            match action {
                Action::ConnectLoader => self.socket.connect(next_socket()),
                Action::SendLoader(frame) => self.socket.send(frame),
                Action::CloseLoader => {
                    next_socket();
                    self.socket.close();
                }
                Action::Dial { link, peer } => self.links.open(link, peer, HandshakeRole::Offerer, ice_servers()),
                Action::Answer { link, peer } => self.links.open(link, peer, HandshakeRole::Answerer, ice_servers()),
                Action::Signal { link, text } => self.links.signal(link, &text),
                Action::Send { link, channel, bytes } => self.links.send(link, channel, bytes),
                Action::Close { link } => self.links.close(link),
            }
        }
    }
}

/// A runtime that shuts down drops the driver, and nobody may wait for it after that.
impl Drop for Driver {
    fn drop(&mut self) {
        self.shared.leave_at_once();
        self.shared.peek(|core, _| core.finish());
    }
}

/// Which end of a link a peer is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HandshakeRole {
    /// The one that dials.
    Offerer,
    /// The one that is dialled.
    Answerer,
}
