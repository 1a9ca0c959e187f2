//! A peer's links, at most one to each other peer, and when each next has something to send.

use std::ops::Index;

use rustc_hash::FxHashMap;
use slotmap::{SlotMap, new_key_type};

use super::link::{Handshake, Link};
use crate::{LinkId, PeerId, Time};

new_key_type! {
    /// Names a link in the table. It never names another, so a slot that outlives its link cannot go unnoticed.
    pub(crate) struct Slot;
}

impl Slot {
    /// Below [`Links::span`], for tables that are indexed by link. A closed link's index is used again.
    pub(crate) fn index(self) -> usize {
        // The low half of a key is its index, counted from 1.
        self.0.as_ffi() as u32 as usize - 1
    }
}

pub(crate) struct Links {
    slots: SlotMap<Slot, Link>,
    /// By index: no later than each link's [`Link::due`]. Kept apart, so that looking for due links touches little memory.
    due: Vec<(Time, Slot)>,
    earliest: Time,
    by_peer: FxHashMap<PeerId, Slot>,
    by_id: FxHashMap<LinkId, Slot>,
    last_id: u32,
    peak: u32,
    connections_opened: u64,
}

impl Default for Links {
    fn default() -> Self {
        let (slots, due, by_peer, by_id) = Default::default();
        Self { slots, due, earliest: Time::NEVER, by_peer, by_id, last_id: 0, peak: 0, connections_opened: 0 }
    }
}

impl Links {
    /// The most links, whatever the budget.
    pub(super) const MAX: usize = 4096;

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    /// One more than the highest slot's index.
    pub(crate) fn span(&self) -> usize {
        self.due.len()
    }

    pub(crate) fn to(&self, peer: PeerId) -> Option<Slot> {
        self.by_peer.get(&peer).copied()
    }

    pub(crate) fn usable_to(&self, now: Time, peer: PeerId) -> Option<Slot> {
        self.to(peer).filter(|&slot| self[slot].is_usable(now))
    }

    pub(crate) fn named(&self, id: LinkId) -> Option<Slot> {
        self.by_id.get(&id).copied()
    }

    /// `None` if the link has closed.
    pub(crate) fn still_held(&self, slot: Slot) -> Option<Slot> {
        self.slots.contains_key(slot).then_some(slot)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Slot, &Link)> {
        self.slots.iter()
    }

    pub(crate) fn usable(&self, now: Time) -> impl Iterator<Item = (Slot, &Link)> {
        self.iter().filter(move |(_, link)| link.is_usable(now))
    }

    /// For going through the links while some are closed.
    pub(crate) fn slots(&self) -> Vec<Slot> {
        self.slots.keys().collect()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Link> {
        self.slots.values_mut()
    }

    pub(super) fn get_mut(&mut self, slot: Slot) -> &mut Link {
        &mut self.slots[slot]
    }

    pub(super) fn insert(&mut self, peer: PeerId, handshake: Handshake) -> Slot {
        let id = self.new_id();
        let slot = self.slots.insert(Link::new(peer, id, handshake));
        self.due.resize(self.span().max(slot.index() + 1), (Time::NEVER, slot));
        self.due[slot.index()] = (Time::NEVER, slot);
        self.by_peer.insert(peer, slot);
        self.by_id.insert(id, slot);
        self.peak = self.peak.max(self.len() as u32);
        slot
    }

    pub(super) fn remove(&mut self, slot: Slot) -> Link {
        let link = self.slots.remove(slot).expect("a slot is dropped with its link");
        self.due[slot.index()].0 = Time::NEVER;
        self.by_peer.remove(&link.peer());
        self.by_id.remove(&link.id());
        link
    }

    /// Gives a link another handshake, and so a new connection and id. What waits to be sent on it stays.
    pub(super) fn restart(&mut self, slot: Slot, handshake: Handshake) -> LinkId {
        self.by_id.remove(&self[slot].id());
        let id = self.new_id();
        self.by_id.insert(id, slot);
        self.get_mut(slot).restart(id, handshake);
        id
    }

    fn new_id(&mut self) -> LinkId {
        self.last_id += 1;
        LinkId(self.last_id)
    }

    /// Has what is queued on a link leave by `at`.
    pub(super) fn send_by(&mut self, slot: Slot, at: Time) {
        self.get_mut(slot).queue_mut().send_by(at);
        self.wake_by(slot, at);
    }

    /// Has a link count as due by `at`.
    pub(super) fn wake_by(&mut self, slot: Slot, at: Time) {
        let due = &mut self.due[slot.index()].0;
        *due = at.min(*due);
        self.earliest = self.earliest.min(at);
    }

    /// The slot with this index, if its link is due by `at`.
    pub(super) fn due_at(&self, index: usize, at: Time) -> Option<Slot> {
        let (due, slot) = self.due[index];
        (due <= at && due != Time::NEVER).then_some(slot)
    }

    /// Call when a link's queues or timers have changed.
    pub(super) fn reschedule(&mut self, slot: Slot) {
        let due = self[slot].due();
        self.due[slot.index()].0 = due;
        self.earliest = self.earliest.min(due);
    }

    pub(super) fn find_earliest(&mut self) {
        self.earliest = self.due.iter().map(|&(due, _)| due).min().unwrap_or(Time::NEVER);
    }

    /// No link is due before this.
    pub(super) fn earliest(&self) -> Time {
        self.earliest
    }

    pub(super) fn note_connection_opened(&mut self) {
        self.connections_opened += 1;
    }

    pub(super) fn connections_opened(&self) -> u64 {
        self.connections_opened
    }

    /// The most links held at once.
    pub(super) fn peak(&self) -> u32 {
        self.peak
    }

    pub(super) fn reset_peak(&mut self) {
        self.peak = self.len() as u32;
    }
}

impl Index<Slot> for Links {
    type Output = Link;

    fn index(&self, slot: Slot) -> &Link {
        &self.slots[slot]
    }
}
