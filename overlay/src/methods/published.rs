//! What the published methods ask of a node: as in the papers, any peer can be dialled and every update is acknowledged.
#![allow(dead_code)]

use serde::Serialize;

use crate::{
    LinkPurpose, PeerId,
    card::Card,
    link::{Path, Queued, Slot},
    node::Node,
    wire::{Age, Entry, EntryKind},
};

/// The most updates that wait on one link. Past it the oldest go.
const MAX_QUEUED: usize = 4096;

impl Node {
    /// The link to `peer`, dialled through the loader if there is none. It stays while `peer` is a contact or it is
    /// used, and then lingers.
    pub(super) fn connect(&mut self, peer: PeerId) -> Option<Slot> {
        let slot = self.dial(peer, LinkPurpose::Contact, Path::Loader)?;
        self.links[slot].used_at = self.now;
        Some(slot)
    }

    /// Sends a message reliably and in order. It waits for the link, and is lost with it.
    pub(super) fn send_message(&mut self, to: PeerId, message: &impl Serialize) {
        if let Some(slot) = self.connect(to) {
            self.tell(slot, message);
        }
    }

    /// Sends a position update, this peer's own or another's. It is repeated if lost, and the receiver may shed it.
    pub(super) fn send_update(&mut self, to: PeerId, card: &Card, attachment: &[u8]) {
        let Some(slot) = self.connect(to) else { return };
        let link = &mut self.links[slot];
        if !link.is_open() {
            link.out.entries.retain(|queued| queued.entry.card.id != card.id);
        }
        if link.out.entries.len() >= MAX_QUEUED {
            link.out.entries.pop_front();
        }
        let kind = EntryKind::Published(attachment.into());
        let entry = Entry { card: card.clone(), hops: 0, age: Age::default(), kind };
        link.out.entries.push_back(Queued { entry, made_at: self.now, repeat: true });
        self.links.send_by(slot, self.now);
    }

    /// Adds a contact, or replaces its card if this one is newer. `card` must fit the world.
    pub(super) fn learn(&mut self, card: Card) {
        match self.contacts.index_of(card.id) {
            Some(index) if card.version > self.contacts[index].card.version => {
                self.update_contact(index, card, self.now)
            }
            Some(_) => {}
            None => drop(self.add_contact(card, self.now)),
        }
    }

    pub(super) fn forget(&mut self, id: PeerId) {
        if let Some(index) = self.contacts.index_of(id) {
            self.remove_contact(index);
        }
    }
}
