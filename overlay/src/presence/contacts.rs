//! The table of contacts, and the tombstones of avatars that have left.

use std::{
    ops::{Index, IndexMut},
    time::Duration,
};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::contact::Contact;
use crate::{PeerId, Time, routing::NextHop, transport::Slot, wire::MAX_ROUTE};

/// Further avatars stay unknown until there is room.
const MAX_CONTACTS: usize = 8192;
/// How long a departure is remembered, so that cards still on their way do not bring the avatar back.
const TOMBSTONE_LIFETIME: Duration = Duration::from_secs(10);

struct Tombstone {
    last_version: u32,
    expires: Time,
}

/// An index holds until the next removal, which moves the last contact into the gap.
#[derive(Default)]
pub(crate) struct Contacts {
    table: IndexMap<PeerId, Contact, FxBuildHasher>,
    tombstones: FxHashMap<PeerId, Tombstone>,
    /// Those who may not become contacts, whatever they say.
    barred: FxHashSet<PeerId>,
}

impl Contacts {
    pub(crate) fn len(&self) -> usize {
        self.table.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Contact> {
        self.table.values()
    }

    pub(crate) fn index_of(&self, id: PeerId) -> Option<usize> {
        self.table.get_index_of(&id)
    }

    pub(crate) fn find(&self, id: PeerId) -> Option<&Contact> {
        self.index_of(id).map(|index| &self[index])
    }

    pub(super) fn find_mut(&mut self, id: PeerId) -> Option<&mut Contact> {
        self.index_of(id).map(|index| &mut self[index])
    }

    /// The new contact's index, unless the table is full or the avatar has left.
    pub(super) fn insert(&mut self, contact: Contact) -> Option<usize> {
        let has_left = self.tombstone(contact.id()).is_some_and(|version| contact.card().version() <= version);
        let is_welcome = !has_left && !self.barred.contains(&contact.id());
        (is_welcome && self.len() < MAX_CONTACTS).then(|| self.table.insert_full(contact.id(), contact).0)
    }

    pub(super) fn remove(&mut self, index: usize) -> Contact {
        self.table.swap_remove_index(index).expect("an index holds until the next removal").1
    }

    pub(crate) fn is_barred(&self, id: PeerId) -> bool {
        self.barred.contains(&id)
    }

    pub(super) fn set_barred(&mut self, id: PeerId, is_barred: bool) {
        _ = if is_barred { self.barred.insert(id) } else { self.barred.remove(&id) };
    }

    /// Forgets everyone, but not who is barred.
    pub(super) fn clear(&mut self) {
        *self = Self { barred: std::mem::take(&mut self.barred), ..Self::default() };
    }

    pub(super) fn add_tombstone(&mut self, now: Time, id: PeerId, last_version: u32) {
        if self.tombstones.len() < MAX_CONTACTS {
            self.tombstones.insert(id, Tombstone { last_version, expires: now + TOMBSTONE_LIFETIME });
        }
    }

    /// The last version of an avatar that has left lately.
    pub(crate) fn tombstone(&self, id: PeerId) -> Option<u32> {
        self.tombstones.get(&id).map(|tombstone| tombstone.last_version)
    }

    pub(super) fn remove_tombstone(&mut self, id: PeerId) {
        self.tombstones.remove(&id);
    }

    pub(super) fn expire_tombstones(&mut self, now: Time) {
        self.tombstones.retain(|_, tombstone| now < tombstone.expires);
    }
}

impl Index<usize> for Contacts {
    type Output = Contact;

    fn index(&self, index: usize) -> &Contact {
        &self.table[index]
    }
}

impl IndexMut<usize> for Contacts {
    fn index_mut(&mut self, index: usize) -> &mut Contact {
        &mut self.table[index]
    }
}

/// The way up a contact's feed leads to the avatar. One that is stalled counts as the longest of routes.
impl NextHop for Contacts {
    fn next_hop(&self, peer: PeerId) -> Option<(Slot, usize)> {
        let feed = &self.find(peer)?.feed;
        Some((feed.next_hop()?, if feed.is_stalled() { MAX_ROUTE } else { feed.hops().max(2).into() }))
    }
}
