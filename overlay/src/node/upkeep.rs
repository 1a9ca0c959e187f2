//! Ends links: those that do not open, fall silent, lie idle or are closed by the other end.

use std::time::Duration;

use super::Node;
use crate::{
    Action, Channel, LinkPurpose, PeerKind, Time,
    link::{Connection, Path, Slot},
    methods::News,
    wire::Packet,
};

const TICK: Duration = Duration::from_millis(200);
/// A tick goes with the avatar's move from this long after the last. The next then waits that long for one.
const EARLY_TICK: Duration = Duration::from_millis(180);
const LATE_TICK: Duration = Duration::from_millis(240);
/// After a pause this long between ticks, packets may wait behind the timer. After a sleep, every link is lost.
const PAUSE: Duration = Duration::from_millis(1200);
const PATIENCE: Duration = Duration::from_millis(600);
const SLEEP: Duration = Duration::from_secs(12);
/// How long a dial waits for an answer, and then for the connection.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(4);
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a peer with no link at all waits for a connection before the loader carries it.
const CARRY_AFTER: Duration = Duration::from_secs(3);
/// Doubles with each failure, up to sixteen times this.
const RETRY_WHEN_BLOCKED: Duration = Duration::from_secs(20);
/// A link is probed after this much silence: a little over a heartbeat if it is in use, longer if it is only held, and
/// longest if it is idle.
const PROBE_USED: Duration = Duration::from_millis(2600);
const PROBE_HELD: Duration = Duration::from_secs(7);
const PROBE_IDLE: Duration = Duration::from_secs(25);
/// A link is dead once it has been silent for this long, and a probe unanswered for that long.
const DEAD_SILENCE: Duration = Duration::from_millis(4500);
const DEAD_PROBE: Duration = Duration::from_secs(2);
/// A link whose control frames are this many bytes behind is closed.
const MAX_CONTROL_BACKLOG: usize = 512 * 1024;

impl Node {
    /// Has the next tick come within `delay`.
    pub(crate) fn tick_within(&mut self, delay: Duration) {
        self.tick_at = self.tick_at.min(self.now + delay);
    }

    pub(crate) fn is_tick_near(&self) -> bool {
        self.now >= self.last_tick + EARLY_TICK
    }

    /// The tick that has just been made went with a move, and the next one may too.
    pub(crate) fn await_move(&mut self) {
        if self.tick_at == self.now + TICK {
            self.tick_at = self.now + LATE_TICK;
        }
    }

    #[inline(never)]
    pub(crate) fn tick(&mut self) {
        let elapsed = self.now - std::mem::replace(&mut self.last_tick, self.now);
        self.tick_at = self.now + TICK;
        if elapsed > PAUSE {
            self.patient_until = self.now + PATIENCE;
        }
        if elapsed > SLEEP {
            self.close_links();
        }
        if self.links.iter().any(|(_, link)| link.is_open()) {
            self.in_touch_at = self.now;
        }
        // Links seldom die alone.
        let is_wary = self.links.iter().any(|(_, link)| link.is_suspect(self.now));
        for slot in 0..self.links.span() {
            if self.links.get(slot).is_some_and(|link| !link.ended) && self.now >= self.patient_until {
                self.tend_link(slot, is_wary);
            }
        }
        if !self.is_published() {
            self.tend_feeds(elapsed);
        }
        self.contacts.forget_departures(self.now);
        self.forget_attempts();
    }

    fn tend_link(&mut self, slot: Slot, is_wary: bool) {
        let (now, link) = (self.now, &self.links[slot]);
        if link.connection == Connection::Opening {
            let waited = now - link.handshake.began;
            if waited > OPEN_TIMEOUT || (link.handshake.delivered == 0 && waited > ANSWER_TIMEOUT && !link.carried) {
                return self.lose_connection(slot);
            }
            if waited > CARRY_AFTER && self.could_carry(slot) {
                self.carry(slot);
            }
        }
        // The published methods do worse with it: under DPMess their awareness delay peaks at seconds.
        let allowance = if self.is_published() { Duration::ZERO } else { self.saturation.allowance() };
        let linger = self.linger();
        let link = &mut self.links[slot];
        link.in_flight.allowance = allowance;
        if !link.is_open() {
            return;
        }
        let (silence, purpose) = (now - link.heard_at, link.purpose(now));
        let is_dead = silence > DEAD_SILENCE
            && link.in_flight.unanswered_since.is_some_and(|since| now - since > DEAD_PROBE + allowance);

        let is_spent = purpose == LinkPurpose::Idle && now - link.used_at > linger;
        if is_dead || is_spent || link.out.control.backlog > MAX_CONTROL_BACKLOG {
            return self.close_link(slot);
        }
        let is_used = is_wary || link.spot.is_some() || now < link.watched_until;
        let patience = match purpose {
            _ if is_used => PROBE_USED,
            LinkPurpose::Idle => PROBE_IDLE,
            _ => PROBE_HELD,
        };
        if silence > patience && link.in_flight.unanswered_since.is_none() {
            link.out.prompt = true;
            if link.congested {
                link.in_flight.unanswered_since = Some(now);
            }
            self.links.send_by(slot, now);
        }
    }

    /// How long an idle link stays. Opening one is dear to a browser, and the published methods are blind meanwhile.
    fn linger(&self) -> Duration {
        Duration::from_secs(match self.settings.kind {
            PeerKind::Browser => 60,
            PeerKind::Native if self.is_published() => 20,
            PeerKind::Native => 10,
        })
    }

    /// Only a peer that may have no other way in leans on the loader.
    fn could_carry(&self, slot: Slot) -> bool {
        let link = &self.links[slot];
        let is_entry = link.handshake.dialled && matches!(link.handshake.path, Path::Loader) && !link.is_open();
        let is_connected = self.links.usable(self.now).any(|(_, other)| other.connection == Connection::Open);
        is_entry && (!is_connected || self.may_rule_island) && self.session.is_connected() && !self.is_published()
    }

    /// A link's connection failed, or the other end closed it.
    pub(crate) fn lose_connection(&mut self, slot: Slot) {
        if self.links[slot].connection == Connection::Open {
            return self.end_link(slot, None);
        }
        if self.could_carry(slot) {
            self.carry(slot);
        }
        let link = &mut self.links[slot];
        if link.carried {
            if std::mem::replace(&mut link.connection, Connection::Absent) != Connection::Absent {
                self.actions.push_back(Action::Close { link: link.id });
            }
            return;
        }
        if let Some(contact) = self.contacts.find_mut(link.peer).filter(|_| link.handshake.delivered > 0) {
            contact.dial_after = self.now + RETRY_WHEN_BLOCKED * (1 << contact.failed_dials.min(4));
            contact.failed_dials = contact.failed_dials.saturating_add(1);
        }
        self.remove_link(slot, false);
    }

    pub(crate) fn close_link(&mut self, slot: Slot) {
        self.say_bye(slot, None);
        self.remove_link(slot, false);
    }

    fn close_links(&mut self) {
        for slot in 0..self.links.span() {
            if self.links.get(slot).is_some() {
                self.close_link(slot);
            }
        }
    }

    fn say_bye(&mut self, slot: Slot, last_version: Option<u32>) {
        if self.links[slot].is_open() {
            self.transmit(slot, Channel::Reliable, Packet::Bye(last_version).encode(8));
        }
    }

    /// The end of a link has come out of the inbox.
    pub(super) fn finish_link(&mut self, slot: Slot, last_version: Option<u32>) {
        let peer = self.links[slot].peer;
        if let Some(version) = last_version {
            self.contacts.note_departure(self.now, peer, version);
            if let Some(index) = self.contacts.index_of(peer) {
                self.bury(index, version);
            }
        }
        self.remove_link(slot, last_version.is_some());
    }

    pub(super) fn remove_link(&mut self, slot: Slot, left: bool) {
        let link = self.links.remove(slot);
        if link.connection != Connection::Absent {
            self.actions.push_back(Action::Close { link: link.id });
        }
        if let Some(contact) = self.contacts.find_mut(link.peer) {
            contact.dial_after = contact.dial_after.max(self.now + Duration::from_secs(1));
        }
        self.unplug(slot);
        self.news.push_back(News::LinkLost { peer: link.peer, left });
    }

    /// Sends the last control frames and a goodbye on every link, and closes them all.
    pub(crate) fn depart(&mut self) {
        for slot in 0..self.links.span() {
            let Some(link) = self.links.get(slot) else { continue };
            if !link.out.control.is_empty() {
                // Nobody will be here to repeat them, and they must not arrive behind the goodbye.
                self.links.send_by(slot, self.now);
                self.links[slot].out.entries.clear();
                self.flush_link(slot, Channel::Reliable);
            }
            self.say_bye(slot, Some(self.card.version));
            let link = self.links.remove(slot);
            if link.connection != Connection::Absent {
                self.actions.push_back(Action::Close { link: link.id });
            }
        }
        self.contacts = Default::default();
        self.subscribers.clear();
        self.tick_at = Time::NEVER;
    }
}
