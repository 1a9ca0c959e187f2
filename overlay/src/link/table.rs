//! A peer's links, at most one to each other peer.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::Link;
use crate::{LinkId, PeerId, Time};

/// A link's place in the table. It is used again, so whoever keeps one must drop it when the link closes.
pub(crate) type Slot = u16;

pub(crate) struct Links {
    slots: Vec<Option<Link>>,
    /// No later than each link's [`Link::due`]. Kept apart, so that looking for due links touches little memory.
    due: Vec<Time>,
    earliest: Time,
    by_peer: FxHashMap<PeerId, Slot>,
    by_id: FxHashMap<LinkId, Slot>,
    last_id: u32,
}

impl Default for Links {
    fn default() -> Self {
        let (by_peer, by_id) = Default::default();
        Self { slots: Vec::new(), due: Vec::new(), earliest: Time::NEVER, by_peer, by_id, last_id: 0 }
    }
}

impl Links {
    /// The most links, whatever the budget.
    pub(crate) const MAX: usize = 4096;

    pub(crate) fn len(&self) -> usize {
        self.by_peer.len()
    }

    pub(crate) fn new_id(&mut self) -> LinkId {
        self.last_id += 1;
        LinkId(self.last_id)
    }

    pub(crate) fn insert(&mut self, link: Link) -> Slot {
        let index = self.slots.iter().position(Option::is_none).unwrap_or_else(|| {
            self.slots.push(None);
            self.due.push(Time::NEVER);
            self.slots.len() - 1
        });
        self.by_peer.insert(link.peer, index as Slot);
        self.by_id.insert(link.id, index as Slot);
        self.slots[index] = Some(link);
        index as Slot
    }

    pub(crate) fn remove(&mut self, slot: Slot) -> Link {
        let link = self.slots[usize::from(slot)].take().expect("a slot is dropped with its link");
        self.due[usize::from(slot)] = Time::NEVER;
        self.by_peer.remove(&link.peer);
        self.by_id.remove(&link.id);
        link
    }

    /// Gives a link a new id, for another connection.
    pub(crate) fn rename(&mut self, slot: Slot) -> LinkId {
        let id = self.new_id();
        let old = std::mem::replace(&mut self[slot].id, id);
        self.by_id.remove(&old);
        self.by_id.insert(id, slot);
        id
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

    pub(crate) fn get(&self, slot: Slot) -> Option<&Link> {
        self.slots.get(usize::from(slot))?.as_ref()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Slot, &Link)> {
        self.slots.iter().enumerate().filter_map(|(slot, link)| Some((slot as Slot, link.as_ref()?)))
    }

    pub(crate) fn usable(&self, now: Time) -> impl Iterator<Item = (Slot, &Link)> {
        self.iter().filter(move |(_, link)| link.is_usable(now))
    }

    /// One more than the highest slot.
    pub(crate) fn span(&self) -> Slot {
        self.slots.len() as Slot
    }

    /// Has what is queued on a link leave by `at`.
    pub(crate) fn send_by(&mut self, slot: Slot, at: Time) {
        let out = &mut self[slot].out;
        out.due = out.due.min(at);
        self.look_by(slot, at);
    }

    /// Has a link looked at by `at`.
    pub(crate) fn look_by(&mut self, slot: Slot, at: Time) {
        let due = &mut self.due[usize::from(slot)];
        *due = at.min(*due);
        self.earliest = self.earliest.min(at);
    }

    pub(crate) fn is_due(&self, slot: Slot, now: Time) -> bool {
        self.due[usize::from(slot)] <= now
    }

    /// Takes note that a link's queues or timers have changed.
    pub(crate) fn reschedule(&mut self, slot: Slot) {
        let due = self[slot].due();
        self.due[usize::from(slot)] = due;
        self.earliest = self.earliest.min(due);
    }

    pub(crate) fn find_earliest(&mut self) {
        self.earliest = self.due.iter().copied().min().unwrap_or(Time::NEVER);
    }

    /// No link is due before this.
    pub(crate) fn earliest(&self) -> Time {
        self.earliest
    }
}

impl Index<Slot> for Links {
    type Output = Link;

    fn index(&self, slot: Slot) -> &Link {
        self.get(slot).expect("a slot is dropped with its link")
    }
}

impl IndexMut<Slot> for Links {
    fn index_mut(&mut self, slot: Slot) -> &mut Link {
        self.slots[usize::from(slot)].as_mut().expect("a slot is dropped with its link")
    }
}
