//! What each link is worth to this peer's surroundings, for when one has to give way.

use super::{Presence, contact::Contact, pacing::Subscriber};
use crate::{
    PeerId,
    transport::{Ranking, Slot},
};

/// A link's other end counts as out of sight beyond this many AOIs.
const OUT_OF_SIGHT: f32 = 1.1;

impl Ranking for Presence {
    fn distance_to_peer(&self, peer: PeerId) -> f32 {
        let own = self.own.location();
        self.contacts.find(peer).map_or(own.watch(), |contact| own.distance(contact.location()))
    }

    fn distance_to_link(&self, slot: Slot) -> f32 {
        let own = self.own.location();
        self.link_location(slot).map_or(2.0 * own.watch(), |other| own.distance(&other))
    }

    fn is_out_of_sight(&self, slot: Slot) -> bool {
        let theirs = self.link_location(slot).map_or(0.0, |other| other.aoi());
        self.distance_to_link(slot) > OUT_OF_SIGHT * self.own.location().aoi().max(theirs)
    }

    fn watched_feeds(&self, slot: Slot) -> usize {
        let goes_out = |all: &[Subscriber]| all.iter().any(|each| each.slot() == slot && each.is_watching());
        let comes_in = |contact: &Contact| {
            contact.comes_over(slot) && (contact.nearby || contact.subscribers.iter().any(Subscriber::is_watching))
        };
        let relayed = self.contacts.iter().filter(|contact| comes_in(contact) || goes_out(&contact.subscribers));
        relayed.count() + usize::from(goes_out(&self.subscribers))
    }
}
