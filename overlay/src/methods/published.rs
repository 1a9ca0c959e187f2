//! What the published methods ask of a node: as in the papers, any peer can be dialled and every update is acknowledged.

use std::time::Duration;

use serde::Serialize;

use crate::{
    LinkPurpose, PeerId, Time,
    card::{Card, Spot},
    contacts::Contact,
    link::{Path, Queued, Slot},
    node::Node,
    wire::{Age, Entry, EntryKind},
};

/// The most updates that wait on one link. Past it the oldest go.
const MAX_QUEUED: usize = 4096;
/// Keeps a list of cards within one packet, poses included.
pub(super) const CARDS_A_MESSAGE: usize = 100;
const ASKING_GAP: Duration = Duration::from_secs(5);
/// Each peer passes a crashed avatar's card on until its own dial fails, so the card can go round for this long.
const RUMOUR_LIFE: Duration = Duration::from_secs(50);

/// Sends a peer that knows nobody back to the loader.
#[derive(Default)]
pub(super) struct Newcomer {
    ask_at: Time,
}

impl Newcomer {
    pub(super) fn ask(&mut self, node: &mut Node) {
        self.ask_at = node.now + ASKING_GAP;
        node.ask_for_neighbours();
    }

    pub(super) fn ask_again_if_alone(&mut self, node: &mut Node) {
        if node.contacts.is_empty() && node.now >= self.ask_at {
            self.ask(node);
        }
    }
}

/// How often this peer moves, which is its best guess at how often others do.
#[derive(Default)]
pub(super) struct Pace {
    moved_at: Time,
    period: Duration,
}

impl Pace {
    pub(super) fn note_move(&mut self, now: Time) {
        self.period = now - std::mem::replace(&mut self.moved_at, now);
    }

    pub(super) fn standing(&self, now: Time) -> Duration {
        now - self.moved_at
    }

    /// How long a position that came from a third party is believed, unless it is named again.
    pub(super) fn hearsay_life(&self, now: Time) -> Duration {
        self.period.max(self.standing(now)).mul_f32(1.5).clamp(Duration::from_millis(500), Duration::from_secs(10))
    }
}

impl Spot {
    /// Whether, on the ground, either is in the other's AOI widened by `factor`.
    pub(super) fn sees_or_is_seen(&self, other: &Self, factor: f32) -> bool {
        // Two millimetres, as an avatar exactly on the edge is inside however it is rounded.
        self.offset(other).length_squared() <= (self.aoi.max(other.aoi) * factor + 0.002).powi(2)
    }
}

impl Node {
    /// The link to `peer`, dialled through the loader if there is none. It stays while `peer` is a contact or it is
    /// used, and then lingers.
    fn connect(&mut self, peer: PeerId) -> Option<Slot> {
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

    pub(super) fn send_own_update(&mut self, to: PeerId, attachment: &[u8]) {
        self.send_update(to, &self.card.clone(), attachment);
    }

    pub(super) fn ask_for_neighbours(&mut self) {
        // A card rounds both, perhaps to just beyond the world's limits.
        let [first, second, height] = self.spot.at.to_array().map(|millimetres| f64::from(millimetres) / 1000.0);
        let position =
            self.world.from_local([first.min(self.world.size - 0.001), second.min(self.world.size - 0.001), height]);
        self.session.request_neighbours(self.now, position, f64::from(self.spot.aoi).min(self.world.max_aoi));
    }

    /// Those of the cards from the network that fit the world.
    pub(super) fn sound(&self, mut cards: Vec<Card>) -> Vec<Card> {
        cards.retain(|card| card.fits(&self.world));
        cards
    }

    /// Adds a contact, or replaces its card if this one is newer. `card` must fit the world.
    pub(super) fn learn(&mut self, card: Card) {
        match self.contacts.index_of(card.id) {
            Some(index) if card.version > self.contacts[index].card.version => {
                self.update_contact(index, card, self.now)
            }
            Some(index) if card.version == self.contacts[index].card.version => {
                self.contacts[index].course.since = self.now
            }
            Some(_) => {}
            None => drop(self.add_contact(card, self.now)),
        }
    }

    /// Forgets a contact that does not answer, and for a while ignores what others still say of it.
    pub(super) fn give_up_on(&mut self, id: PeerId) {
        if let Some(index) = self.contacts.index_of(id) {
            let last_version = self.remove_contact(index).card.version;
            self.contacts.note_departure(self.now + RUMOUR_LIFE, id, last_version);
        }
    }

    /// Takes in an avatar's own card, which outweighs having given up on it.
    pub(super) fn learn_first_hand(&mut self, card: Card) {
        self.contacts.note_alive(card.id);
        self.learn(card);
    }

    /// Forgets those of whom nothing has been heard for `life`, unless they are `kept`.
    pub(super) fn forget_unheard(&mut self, life: Duration, kept: impl Fn(PeerId) -> bool) {
        let is_stale = |contact: &&Contact| self.now - contact.made_at() > life && !kept(contact.id());
        let stale: Vec<_> = self.contacts.iter().filter(is_stale).map(Contact::id).collect();
        stale.into_iter().for_each(|id| self.forget(id));
    }

    pub(super) fn forget(&mut self, id: PeerId) {
        if let Some(index) = self.contacts.index_of(id) {
            self.remove_contact(index);
        }
    }
}
