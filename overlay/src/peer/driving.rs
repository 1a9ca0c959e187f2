//! What a driver tells a peer, and takes from it. A link that the peer does not know is ignored throughout.

use std::time::Duration;

use super::Peer;
use crate::{Action, Event, LinkId, Time, link::Slot, methods::News, node::Node};

impl Peer {
    /// The WebSocket opened.
    pub fn handle_loader_open(&mut self, now: Time) {
        self.advance(now);
        self.node.session.handle_open(self.node.now);
    }

    /// A binary frame came from the loader.
    #[inline(never)]
    pub fn handle_loader_frame(&mut self, now: Time, bytes: &[u8]) {
        self.advance(now);
        self.node.session.handle_frame(self.node.now, &mut self.node.identity, bytes);
        self.settle();
    }

    /// The WebSocket closed or did not open.
    #[inline(never)]
    pub fn handle_loader_closed(&mut self, now: Time) {
        self.advance(now);
        self.node.session.handle_closed(self.node.now);
        self.settle();
    }

    /// The driver has a description or candidates for the other end. Each costs a signature, so gather a few.
    pub fn handle_signal(&mut self, now: Time, link: LinkId, text: String) {
        self.with_link(now, link, |node, slot| node.send_signal_text(slot, text));
    }

    /// Both channels of a link opened.
    pub fn handle_link_open(&mut self, now: Time, link: LinkId) {
        self.with_link(now, link, |node, slot| node.connection_opened(slot));
    }

    /// A connection failed or was closed by the other end. An [`Action::Close`] follows.
    pub fn handle_link_closed(&mut self, now: Time, link: LinkId) {
        self.with_link(now, link, Node::lose_connection);
    }

    /// A link's send buffers filled up, or emptied again. Nothing is sent on it in between.
    pub fn handle_congestion(&mut self, now: Time, link: LinkId, congested: bool) {
        self.with_link(now, link, |node, slot| {
            node.links[slot].congested = congested;
            node.links.reschedule(slot);
        });
    }

    /// A packet came on either channel. It is only split, stamped and queued.
    pub fn handle_packet(&mut self, now: Time, link: LinkId, bytes: &[u8]) {
        self.with_link(now, link, |node, slot| node.receive(slot, bytes));
    }

    fn with_link(&mut self, now: Time, link: LinkId, act: impl FnOnce(&mut Node, Slot)) {
        self.advance(now);
        if let Some(slot) = self.node.links.named(link) {
            act(&mut self.node, slot);
            self.tell_method();
        }
    }

    /// A sample of the event loop's lag: about ten times a second, or a few while there is none.
    pub fn handle_lag(&mut self, now: Time, lag: Duration) {
        self.advance(now);
        let node = &mut self.node;
        node.saturation.sample(node.now, lag.max(node.inbox.wait(node.now)));
        self.apply_shedding();
    }

    /// Does what is due.
    #[inline(never)]
    pub fn handle_timeout(&mut self, now: Time) {
        self.advance(now);
        let now = self.node.now;
        self.node.session.handle_timeout(now);
        if self.node.mail.poll_timeout() <= now {
            self.node.mail.handle_timeout(now);
        }
        if let Some(method) = &self.method {
            let is_tick = self.node.tick_at <= now;
            if is_tick || method.poll_timeout() <= now {
                self.node.news.push_back(News::Tick);
            }
            if is_tick {
                self.node.tick();
                self.update_status();
            }
            self.publish_if_due();
            if self.node.exits_at <= now {
                self.node.check_edges();
            }
        }
        self.settle();
        if self.is_monitored() && self.node.reporter.due_at() <= now {
            self.report();
        }
    }

    /// Hands on the next message of the inbox, control first. False if there was none.
    pub fn drain_one(&mut self, now: Time) -> bool {
        self.advance(now);
        let drained = self.node.drain_one();
        self.tell_method();
        drained
    }

    /// Whether the inbox holds anything.
    pub fn has_backlog(&self) -> bool {
        !self.node.inbox.is_empty()
    }

    /// The next piece of work for the driver. Packets are put together here, so that they carry all that is due.
    #[inline(never)]
    pub fn poll_action(&mut self, now: Time) -> Option<Action> {
        self.advance(now);
        if self.node.actions.is_empty() && self.method.is_some() {
            self.node.flush();
        }
        self.node.actions.pop_front().or_else(|| self.node.session.poll_action())
    }

    /// The next event for the application.
    pub fn poll_event(&mut self) -> Option<Event> {
        let event = self.node.next_event()?;
        if matches!(event, Event::Enter(_) | Event::Exit(_)) && self.is_monitored() {
            let clock = self.node.clock();
            self.node.reporter.note_event(clock, &event);
        }
        Some(event)
    }

    /// The next ASR sample. Only the newest thousand or so are kept.
    pub fn poll_round_trip(&mut self) -> Option<Duration> {
        self.node.round_trips.pop_front()
    }

    /// When `handle_timeout` is next due: [`Time::NEVER`] once closed. Ask after the actions are drained.
    pub fn poll_timeout(&self) -> Time {
        let node = &self.node;
        let Some(method) = &self.method else { return node.session.poll_timeout() };
        let report = if self.is_monitored() { self.node.reporter.due_at() } else { Time::NEVER };
        let timers = [
            node.tick_at,
            node.exits_at,
            node.links.earliest(),
            node.mail.poll_timeout(),
            self.avatar.due(node),
            report,
        ];
        timers.into_iter().fold(node.session.poll_timeout().min(method.poll_timeout()), Time::min)
    }
}
