//! Opens links. Signals travel through the overlay or the loader, sealed, so that nobody opens a link as another.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Node;
use crate::{
    Action, LinkPurpose, PeerId, Time,
    identity::{Purpose, SEAL_WINDOW, Seal},
    limits::MAX_SIGNAL,
    link::{Connection, Handshake, Link, Path, Slot},
    methods::News,
    wire::{self, Cargo, Trail},
};

/// The most signals that one end sends for a connection.
const MAX_SIGNALS: u8 = 32;
/// The most peers whose last attempt is remembered. While it is full, other peers' offers are ignored.
const MAX_ATTEMPTS: usize = 8192;
/// An offer made this soon after this peer's own may have crossed it on the way.
const CROSSING: Duration = Duration::from_secs(4);
const RETRY_WHEN_BUSY: Duration = Duration::from_secs(4);

#[derive(Serialize, Deserialize)]
struct Signal {
    attempt: Time,
    from_dialler: bool,
    purpose: LinkPurpose,
    content: Content,
}

#[derive(Serialize, Deserialize)]
enum Content {
    /// The driver's description or candidates, numbered from 0.
    Text(u8, String),
    /// There is no room for the link.
    Busy,
    /// The dialler has no other way in, so packets are to go through the loader.
    Carry,
}

#[derive(Serialize, Deserialize)]
struct Sealed {
    signal: ByteBuf,
    seal: Seal,
}

impl Node {
    /// The link to `peer`, dialled now if there is none and the budgets allow.
    pub(crate) fn dial(&mut self, peer: PeerId, purpose: LinkPurpose, path: Path) -> Option<Slot> {
        if let Some(slot) = self.links.to(peer) {
            return Some(slot);
        }
        if peer == self.id() || !self.may_dial(purpose) || !self.make(self.room_for(purpose, peer)) {
            return None;
        }
        self.last_attempt = self.clock().max(self.last_attempt + Duration::from_micros(1));
        let slot = self.add_link(peer, Handshake::new(self.now, self.last_attempt, true, purpose, path));
        self.actions.push_back(Action::Dial { link: self.links[slot].id, peer });
        Some(slot)
    }

    fn add_link(&mut self, peer: PeerId, handshake: Handshake) -> Slot {
        self.opens.spend(self.now, 1.0);
        let mut link = Link::new(peer, self.links.new_id(), handshake);
        if let Some(contact) = self.contacts.find(peer) {
            link.locate(contact);
        }
        let slot = self.links.insert(link);
        self.counters.peak_links = self.counters.peak_links.max(self.links.len() as u32);
        slot
    }

    /// Sends what the driver has for the other end.
    pub(crate) fn send_signal_text(&mut self, slot: Slot, text: String) {
        let handshake = &mut self.links[slot].handshake;
        if text.len() > MAX_SIGNAL || handshake.sent == MAX_SIGNALS {
            self.counters.refused += 1;
            return;
        }
        handshake.sent += 1;
        let content = Content::Text(handshake.sent - 1, text);
        self.signal(slot, content);
    }

    fn signal(&mut self, slot: Slot, content: Content) {
        let Link { peer, ref handshake, .. } = self.links[slot];
        let Handshake { attempt, dialled, purpose, .. } = **handshake;
        self.send_sealed(peer, handshake.path.clone(), &Signal { attempt, from_dialler: dialled, purpose, content });
    }

    fn seal(&self, to: PeerId, signal: &Signal) -> Option<Vec<u8>> {
        let signal = ByteBuf::from(wire::encode(signal));
        let seal = self.identity.seal(Purpose::Signal, to, self.clock(), &signal)?;
        Some(wire::encode(&Sealed { signal, seal }))
    }

    #[cfg(test)]
    pub(crate) fn sealed_offer(&self, to: PeerId) -> Vec<u8> {
        let (purpose, content) = (LinkPurpose::Standing, Content::Text(0, "offer".into()));
        self.seal(to, &Signal { attempt: self.clock(), from_dialler: true, purpose, content }).unwrap()
    }

    fn send_sealed(&mut self, to: PeerId, path: Path, signal: &Signal) {
        let Some(bytes) = self.seal(to, signal) else { return };
        match path {
            Path::Overlay(route) => drop(self.send_routed(route, Trail::default(), Cargo::Signal, bytes)),
            Path::Loader => {
                self.upload.charge(self.now, bytes.len());
                self.session.forward(to, bytes);
            }
        }
    }

    /// `path` is the way back to `from`.
    pub(crate) fn handle_sealed_signal(&mut self, from: PeerId, path: Path, bytes: &[u8]) {
        let clock = self.clock();
        let sealed = self.signal_allowance.take(self.now, 1.0).then(|| wire::decode::<Sealed>(bytes)).flatten();
        let is_authentic =
            |sealed: &Sealed| self.identity.verify(Purpose::Signal, from, clock, &sealed.signal, &sealed.seal).is_ok();
        let signal = sealed.filter(is_authentic).and_then(|sealed| wire::decode::<Signal>(&sealed.signal));
        let is_timely = |signal: &Signal| (clock - signal.attempt).max(signal.attempt - clock) < SEAL_WINDOW;
        let Some(signal) = signal.filter(|signal| is_timely(signal) && from != self.id()) else {
            self.counters.refused += 1;
            return;
        };
        let is_its_attempt = |&slot: &Slot| {
            let handshake = &self.links[slot].handshake;
            handshake.attempt == signal.attempt && handshake.dialled != signal.from_dialler
        };
        let Some(slot) = self.links.to(from).filter(is_its_attempt).or_else(|| self.answer(from, path, &signal)) else {
            return;
        };
        let link = &mut self.links[slot];
        match signal.content {
            Content::Text(index, text) => {
                let handshake = &mut link.handshake;
                let is_new = (handshake.delivered..MAX_SIGNALS).contains(&index);
                if is_new && text.len() <= MAX_SIGNAL && link.connection != Connection::Absent {
                    handshake.early.insert(index, text);
                }
                while let Some(text) = handshake.early.remove(&handshake.delivered) {
                    handshake.delivered += 1;
                    self.actions.push_back(Action::Signal { link: link.id, text });
                }
            }
            Content::Busy if !link.is_open() => {
                if let Some(contact) = self.contacts.find_mut(from) {
                    contact.dial_after = self.now + RETRY_WHEN_BUSY;
                }
                self.remove_link(slot, false);
            }
            Content::Carry if !link.is_open() => {
                link.carried = true;
                self.begin(slot);
            }
            Content::Busy | Content::Carry => {}
        }
    }

    /// Takes up an attempt that this peer has no link for, unless it is stale or there is no room.
    fn answer(&mut self, from: PeerId, path: Path, signal: &Signal) -> Option<Slot> {
        let Signal { attempt, purpose, .. } = *signal;
        let wants_carrying = matches!(signal.content, Content::Carry) && matches!(path, Path::Loader);
        // A connection that fails at once is gone by the time that its dialler asks for the loader's help.
        let is_stale = self.attempts.get(&from).map_or(self.attempts.len() >= MAX_ATTEMPTS, |&last| {
            attempt < last || (attempt == last && !wants_carrying)
        });
        if !signal.from_dialler || is_stale {
            return None;
        }
        self.attempts.insert(from, attempt);
        let handshake = Handshake::new(self.now, attempt, false, purpose, path.clone());
        if let Some(slot) = self.links.to(from) {
            let link = &mut self.links[slot];
            let has_crossed = link.handshake.dialled && attempt < link.handshake.attempt + CROSSING;
            if has_crossed && (link.is_open() || self.card.id < from) {
                link.standing |= purpose == LinkPurpose::Standing;
                return None;
            }
            if link.handshake.dialled && link.connection == Connection::Opening && !link.carried && !wants_carrying {
                // Both ends offered, and the lower id's offer stands. What waits on the link stays.
                self.actions.push_back(Action::Close { link: link.id });
                link.standing |= purpose == LinkPurpose::Standing;
                *link.handshake = handshake;
                let link = self.links.rename(slot);
                self.actions.push_back(Action::Answer { link, peer: from });
                return Some(slot);
            }
            // The other end has lost this link, or it would not dial.
            self.remove_link(slot, false);
        }
        if !self.may_answer(purpose) || !self.make(self.room_for(purpose, from)) {
            self.send_sealed(from, path, &Signal { attempt, from_dialler: false, purpose, content: Content::Busy });
            return None;
        }
        let slot = self.add_link(from, handshake);
        if wants_carrying {
            self.links[slot].connection = Connection::Absent;
        } else {
            self.actions.push_back(Action::Answer { link: self.links[slot].id, peer: from });
        }
        Some(slot)
    }

    /// Has the loader carry a link that this peer dialled through it. The connection may still open and take over.
    pub(super) fn carry(&mut self, slot: Slot) {
        self.signal(slot, Content::Carry);
        self.links[slot].carried = true;
        self.begin(slot);
    }

    pub(crate) fn connection_opened(&mut self, slot: Slot) {
        let link = &mut self.links[slot];
        if link.connection == Connection::Opening {
            link.connection = Connection::Open;
            self.counters.links_opened += 1;
            if let Some(contact) = self.contacts.find_mut(link.peer) {
                contact.failed_dials = 0;
            }
            if !std::mem::take(&mut link.carried) {
                self.begin(slot);
            }
        }
    }

    /// A link can carry packets from now on.
    fn begin(&mut self, slot: Slot) {
        let link = &mut self.links[slot];
        (link.heard_at, link.used_at) = (self.now, self.now);
        self.news.push_back(News::LinkOpened(link.peer));
        self.links.reschedule(slot);
        if !self.is_published() {
            self.follow_directly(slot);
        }
    }

    pub(super) fn forget_attempts(&mut self) {
        let clock = self.clock();
        self.attempts.retain(|_, &mut attempt| clock - attempt <= SEAL_WINDOW);
    }
}
