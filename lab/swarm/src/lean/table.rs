//! The links on one socket: which of them a datagram is for, and when the next is due.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use nearmesh::{PeerId, internal::stack::LinkReporter};
use rtc::{shared::error::Result, stun::message::is_stun_message};
use rustc_hash::FxHashMap;
use slotmap::{SlotMap, new_key_type};
use tracing::debug;

use super::link::{Link, LinkEvent, Transmit};

/// How late an open link's timer may be served, so that one wake-up serves many. SCTP's delayed acknowledgement then
/// takes 250 ms at most, of the 500 that RFC 9260 allows.
const TIMER_SLACK: Duration = Duration::from_millis(50);

new_key_type! {
    pub(super) struct LinkKey;
}

struct Entry {
    link: Box<Link>,
    /// The link's timeout, and whether it is open. They are kept here, so that a search of the table stays in it.
    due: Option<Instant>,
    is_open: bool,
    peer: PeerId,
    /// `None` once the peer has closed the link.
    reporter: Option<LinkReporter>,
}

impl Entry {
    fn wake_at(&self) -> Option<Instant> {
        self.due.map(|due| if self.is_open { due + TIMER_SLACK } else { due })
    }

    fn report_events(&mut self) {
        while let Some(event) = self.link.poll_event() {
            self.is_open |= event == LinkEvent::Opened;
            let Some(reporter) = &self.reporter else { continue };
            match event {
                LinkEvent::Signal(signal) => reporter.signal(*signal),
                LinkEvent::Opened => reporter.opened(),
                LinkEvent::Packet(packet) => reporter.packet(&packet),
                LinkEvent::Congestion(is_congested) => reporter.congestion(is_congested),
            }
        }
    }
}

#[derive(Default)]
pub(super) struct LinkTable {
    entries: SlotMap<LinkKey, Entry>,
    /// The addresses that ICE has authenticated.
    routes: FxHashMap<SocketAddr, LinkKey>,
    wake_at: Option<Instant>,
    has_ended: bool,
}

impl LinkTable {
    /// Whether it has had links, and lost the last. It takes no more.
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(super) fn has_link_to(&self, peer: PeerId) -> bool {
        self.entries.values().any(|entry| entry.peer == peer)
    }

    /// When to call [`Self::handle_timeout`].
    pub(super) fn wake_at(&self) -> Option<Instant> {
        self.wake_at
    }

    pub(super) fn insert(&mut self, peer: PeerId, link: Link, reporter: LinkReporter) -> LinkKey {
        let mut entry = Entry { link: Box::new(link), due: None, is_open: false, peer, reporter: Some(reporter) };
        entry.report_events();
        self.entries.insert(entry)
    }

    pub(super) fn stop_reporting(&mut self, key: LinkKey) {
        if let Some(entry) = self.entries.get_mut(key) {
            entry.reporter = None;
        }
    }

    /// Gives a link some input, if it is still there, and acts on what follows.
    pub(super) fn update(&mut self, key: LinkKey, input: impl FnOnce(&mut Link) -> Result<()>) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        let result = input(&mut entry.link);
        entry.report_events();
        entry.due = entry.link.poll_timeout();
        let Err(error) = result else {
            self.wake_at = self.wake_at.into_iter().chain(entry.wake_at()).min();
            return;
        };
        if let Some(reporter) = &entry.reporter {
            debug!(peer = %entry.peer, %error, "a link failed");
            reporter.closed();
        }
        self.entries.remove(key);
        self.routes.retain(|_, route| *route != key);
        self.has_ended = self.entries.is_empty();
    }

    pub(super) fn handle_datagram(&mut self, now: Instant, from: SocketAddr, datagram: &[u8], transmit: Transmit) {
        match (self.routes.get(&from), is_stun_message(datagram)) {
            (Some(&key), false) => self.update(key, |link| link.handle_dtls(now, from, datagram, transmit)),
            (Some(&key), true) => self.update(key, |link| link.handle_stun(now, from, datagram, transmit)),
            (None, true) => self.find_route(now, from, datagram, transmit),
            (None, false) => {}
        }
    }

    /// STUN from a new address is for the opening link whose credentials it has.
    fn find_route(&mut self, now: Instant, from: SocketAddr, datagram: &[u8], transmit: Transmit) {
        for key in self.keys_where(|entry| !entry.is_open) {
            self.update(key, |link| link.handle_stun(now, from, datagram, transmit));
            if self.entries.get(key).is_some_and(|entry| entry.link.has_authenticated(from)) {
                self.routes.insert(from, key);
                return;
            }
        }
    }

    pub(super) fn handle_timeout(&mut self, now: Instant, transmit: Transmit) {
        for key in self.keys_where(|entry| entry.due.is_some_and(|due| due <= now)) {
            self.update(key, |link| link.handle_timeout(now, transmit));
        }
        self.wake_at = self.entries.values().filter_map(Entry::wake_at).min();
    }

    fn keys_where(&self, holds: impl Fn(&Entry) -> bool) -> Vec<LinkKey> {
        self.entries.iter().filter(|(_, entry)| holds(entry)).map(|(key, _)| key).collect()
    }
}
