//! What a driver tells a peer, and takes from it. A link that the peer does not know is ignored throughout.

use std::time::Duration;

use super::Peer;
use crate::{Action, Event, LinkId, Time, transport::Slot};

impl Peer {
    /// The WebSocket opened.
    pub fn handle_loader_open(&mut self, now: Time) {
        let _span = self.begin(now);
        self.session.handle_open(self.now);
    }

    /// A binary frame came from the loader.
    #[inline(never)]
    pub fn handle_loader_frame(&mut self, now: Time, bytes: &[u8]) {
        let _span = self.begin(now);
        self.session.handle_frame(self.now, &mut self.identity, bytes);
        self.dispatch();
    }

    /// The WebSocket closed or did not open.
    #[inline(never)]
    pub fn handle_loader_closed(&mut self, now: Time) {
        let _span = self.begin(now);
        self.session.handle_closed(self.now);
        self.dispatch();
    }

    /// The machine's network has changed or come back, so the loader is worth trying at once.
    pub fn handle_network_change(&mut self, now: Time) {
        let _span = self.begin(now);
        self.session.check_path(self.now);
    }

    /// The driver has a description or candidates for the other end. Each costs a signature, so gather a few.
    pub fn handle_signal(&mut self, now: Time, link: LinkId, text: String) {
        self.with_link(now, link, |peer, slot| {
            peer.refusals.check(peer.transport.handle_local_signal(slot, text));
        });
    }

    /// Both channels of a link opened.
    pub fn handle_link_open(&mut self, now: Time, link: LinkId) {
        self.with_link(now, link, |peer, slot| peer.transport.handle_connection_open(peer.now, slot));
    }

    /// A connection failed or was closed by the other end. An [`Action::Close`] follows.
    pub fn handle_link_closed(&mut self, now: Time, link: LinkId) {
        self.with_link(now, link, |peer, slot| {
            peer.transport.handle_connection_lost(peer.now, slot, peer.loader_fallback());
        });
    }

    /// A link's send buffers filled up, or emptied again. Nothing is sent on it in between.
    pub fn handle_congestion(&mut self, now: Time, link: LinkId, congested: bool) {
        self.with_link(now, link, |peer, slot| peer.transport.handle_congestion(slot, congested));
    }

    /// A packet came on either channel. It is only split, stamped and queued.
    pub fn handle_packet(&mut self, now: Time, link: LinkId, bytes: &[u8]) {
        self.with_link(now, link, |peer, slot| peer.receive_packet(slot, bytes));
    }

    fn with_link(&mut self, now: Time, link: LinkId, act: impl FnOnce(&mut Self, Slot)) {
        let _span = self.begin(now);
        if let Some(slot) = self.transport.links().named(link) {
            act(self, slot);
            self.dispatch();
        }
    }

    /// A sample of the event loop's lag: about ten times a second, or a few while there is none.
    pub fn handle_lag(&mut self, now: Time, lag: Duration) {
        let _span = self.begin(now);
        self.transport.handle_lag(self.now, lag);
    }

    /// Does what is due.
    #[inline(never)]
    pub fn handle_timeout(&mut self, now: Time) {
        let _span = self.begin(now);
        let now = self.now;
        self.session.handle_timeout(now);
        if self.mail.poll_timeout() <= now {
            self.mail.handle_timeout(now);
        }
        if self.discovery.is_some() {
            if self.ticker.due() <= now {
                self.tick();
            }
            self.serve_objects();
            self.publish_if_due();
            if self.presence.exits_due() <= now {
                let (presence, net) = self.presence();
                presence.check_edges(&net);
            }
        }
        self.dispatch();
        if self.is_monitored() && self.reporter.due_at() <= now {
            self.report();
        }
    }

    /// Hands on the next message of the inbox, control first. False if there was none.
    pub fn drain_one(&mut self, now: Time) -> bool {
        let _span = self.begin(now);
        let had_backlog = self.has_backlog();
        if let Some((slot, message, waited)) = self.transport.poll_message(self.now) {
            self.presence.set_inbox_wait(waited);
            self.handle_message(slot, message);
            self.dispatch();
            self.presence.set_inbox_wait(Duration::ZERO);
        }
        had_backlog
    }

    /// Whether the inbox holds anything.
    pub fn has_backlog(&self) -> bool {
        self.transport.has_backlog()
    }

    /// The next piece of work for the driver. Packets are put together here, so that they carry all that is due.
    #[inline(never)]
    pub fn poll_action(&mut self, now: Time) -> Option<Action> {
        let _span = self.begin(now);
        if !self.transport.has_actions() && self.discovery.is_some() {
            self.flush();
        }
        let action = self.transport.poll_action().or_else(|| self.session.poll_action());
        if let Some(Action::SendLoader(bytes)) = &action {
            self.transport.charge_loader_frame(self.now, bytes.len());
        }
        action
    }

    /// The next event for the application.
    pub fn poll_event(&mut self) -> Option<Event> {
        let event = loop {
            let event = self
                .events
                .pop_front()
                .or_else(|| self.objects.poll_event().map(Event::Object))
                .or_else(|| self.mail.has_events().then(|| self.next_mail_event())?)?;
            if !self.withholds(&event) {
                break event;
            }
        };
        if matches!(event, Event::Enter(_) | Event::Exit(_)) && self.is_monitored() {
            self.reporter.note_event(self.clock(), &event);
        }
        Some(event)
    }

    /// The next ASR sample. Only the newest thousand or so are kept.
    pub fn poll_round_trip(&mut self) -> Option<Duration> {
        self.round_trips.pop_front()
    }

    /// When `handle_timeout` is next due: [`Time::NEVER`] once closed. Ask after the actions are drained.
    pub fn poll_timeout(&self) -> Time {
        if self.discovery.is_none() {
            return self.session.poll_timeout();
        }
        let timers = [
            self.ticker.due(),
            self.transport.poll_timeout(),
            self.presence.card_due(),
            self.presence.exits_due(),
            self.mail.poll_timeout(),
            self.objects.poll_timeout(),
            self.lookups.poll_timeout(),
            if self.is_monitored() { self.reporter.due_at() } else { Time::NEVER },
        ];
        timers.into_iter().fold(self.session.poll_timeout(), Time::min)
    }
}
