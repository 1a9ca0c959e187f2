//! The avatars that a peer tracks.

use std::{
    ops::{Deref, DerefMut},
    time::Duration,
};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    PeerId, Time,
    card::{Card, Spot},
    course::Course,
    drift::Drift,
    link::Slot,
    pacing::Subscriber,
    reckoning::Track,
    wire::Need,
};

/// The most contacts. Further avatars stay unknown until there is room.
pub(crate) const MAX_CONTACTS: usize = 8192;
/// How long a departure is remembered, so that cards still on their way do not bring the avatar back.
const MOURNING: Duration = Duration::from_secs(10);

pub(crate) struct Contact {
    /// As in its card while it is nearby, and otherwise where its course had led at the last tick.
    pub(crate) spot: Spot,
    pub(crate) course: Course,
    /// The application has been told `enter`, and not yet `exit`.
    pub(crate) nearby: bool,
    /// This peer has moved away from it, and `exit` fires then unless a newer card comes first.
    pub(crate) exit_at: Option<Time>,
    /// The card came from the avatar itself.
    pub(crate) first_hand: bool,
    /// When the avatar made the card, or when a newer one was shed unread.
    pub(crate) alive_at: Time,
    pub(crate) drift: Drift,
    pub(crate) card: Card,
    pub(crate) feed: Feed,
    /// The links that its updates are passed on to.
    pub(crate) subscribers: SmallVec<[Subscriber; 2]>,
    /// Some subscriber lacks the newest card.
    pub(crate) held: bool,
    /// The links whose other ends were last seen in range of it.
    pub(crate) near_links: SlotSet,
    pub(crate) learned_at: Time,
    pub(crate) dial_after: Time,
    /// How many links to it in a row failed to open.
    pub(crate) failed_dials: u8,
}

/// Where a contact's updates come from, which is also the way to it.
#[derive(Default)]
pub(crate) struct Feed {
    pub(crate) upstream: Option<Slot>,
    /// How many links they cross.
    pub(crate) hops: u8,
    /// A link that has been asked to take over, with the hops that it promises. The old one feeds until it does.
    pub(crate) asked: Option<(Slot, u8)>,
    /// One has come since the avatar was introduced.
    pub(crate) proven: bool,
    /// They are overdue.
    pub(crate) starved: bool,
    /// When to look for another source, unless one comes.
    pub(crate) retry_at: Time,
    pub(crate) tries: u8,
    /// What the upstream was last told.
    pub(crate) need: Need,
}

impl Feed {
    /// The link that leads to the avatar.
    pub(crate) fn way(&self) -> Option<Slot> {
        self.asked.filter(|_| self.starved).map(|(slot, _)| slot).or(self.upstream)
    }
}

impl Contact {
    pub(crate) fn new(now: Time, card: Card, spot: Spot, course: Course) -> Self {
        Self {
            spot,
            course,
            nearby: false,
            exit_at: None,
            first_hand: false,
            alive_at: course.since,
            drift: Drift::default(),
            card,
            feed: Feed::default(),
            subscribers: SmallVec::new(),
            held: false,
            near_links: SlotSet::default(),
            learned_at: now,
            dial_after: now,
            failed_dials: 0,
        }
    }

    pub(crate) fn id(&self) -> PeerId {
        self.card.id
    }

    pub(crate) fn track(&self) -> Track {
        Track { spot: self.spot, course: self.course }
    }

    /// Whether its updates come so fast that a packet to stop them pays.
    pub(crate) fn is_streaming(&self) -> bool {
        self.feed.need != Need::Course && self.course.is_moving()
    }

    /// When the avatar made the card, on this peer's clock.
    pub(crate) fn made_at(&self) -> Time {
        self.course.since
    }
}

/// A set of link slots, a bit each.
#[derive(Default)]
pub(crate) struct SlotSet(SmallVec<[u64; 2]>);

impl SlotSet {
    /// Sixty-four slots, from `index` times that.
    pub(crate) fn word(&mut self, index: usize) -> &mut u64 {
        if self.0.len() <= index {
            self.0.resize(index + 1, 0);
        }
        &mut self.0[index]
    }

    pub(crate) fn remove(&mut self, slot: Slot) {
        if let Some(word) = self.0.get_mut(usize::from(slot / 64)) {
            *word &= !(1 << (slot % 64));
        }
    }
}

/// The contacts, as a slice in no particular order. Removing one moves the last into its place.
#[derive(Default)]
pub(crate) struct Contacts {
    list: Vec<Contact>,
    places: FxHashMap<PeerId, u32>,
    departed: FxHashMap<PeerId, (u32, Time)>,
}

impl Contacts {
    pub(crate) fn index_of(&self, id: PeerId) -> Option<usize> {
        self.places.get(&id).map(|&index| index as usize)
    }

    pub(crate) fn find(&self, id: PeerId) -> Option<&Contact> {
        self.index_of(id).map(|index| &self.list[index])
    }

    pub(crate) fn find_mut(&mut self, id: PeerId) -> Option<&mut Contact> {
        self.index_of(id).map(|index| &mut self.list[index])
    }

    /// The new contact's index, unless the table is full or the avatar has left.
    pub(crate) fn insert(&mut self, contact: Contact) -> Option<usize> {
        let has_left = self.departure(contact.id()).is_some_and(|version| contact.card.version <= version);
        if has_left || self.list.len() == MAX_CONTACTS {
            return None;
        }
        self.places.insert(contact.id(), self.list.len() as u32);
        self.list.push(contact);
        Some(self.list.len() - 1)
    }

    pub(crate) fn remove(&mut self, index: usize) -> Contact {
        let contact = self.list.swap_remove(index);
        self.places.remove(&contact.id());
        if let Some(moved) = self.list.get(index) {
            self.places.insert(moved.id(), index as u32);
        }
        contact
    }

    pub(crate) fn note_departure(&mut self, now: Time, id: PeerId, last_version: u32) {
        if self.departed.len() < MAX_CONTACTS {
            self.departed.insert(id, (last_version, now + MOURNING));
        }
    }

    /// The last version of an avatar that has left lately.
    pub(crate) fn departure(&self, id: PeerId) -> Option<u32> {
        self.departed.get(&id).map(|&(version, _)| version)
    }

    /// The avatar has spoken for itself, which outweighs any word of its departure.
    pub(crate) fn note_alive(&mut self, id: PeerId) {
        self.departed.remove(&id);
    }

    pub(crate) fn forget_departures(&mut self, now: Time) {
        self.departed.retain(|_, &mut (_, until)| now < until);
    }
}

impl Deref for Contacts {
    type Target = [Contact];

    fn deref(&self) -> &[Contact] {
        &self.list
    }
}

impl DerefMut for Contacts {
    fn deref_mut(&mut self) -> &mut [Contact] {
        &mut self.list
    }
}
