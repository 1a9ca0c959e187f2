//! Meets a newcomer at the loader's hint, over a link that goes through the loader until its connection opens.
//!
//! Hints only save time. Without them, or with wrong ones, the newcomer finds its neighbours through a supernode.

use std::time::Duration;

use crate::{
    PeerId, Time,
    discovery::context::Context,
    geometry::Location,
    transport::Slot,
    util::nearest_first,
    wire::{Card, loader::Nearby},
};

/// The most contacts that a newcomer is told of at once. Digests bring it the rest of a crowd.
const MAX_INTRODUCTIONS: usize = 64;
/// How long a newcomer's first card may take.
const CARD_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Arrivals {
    /// The newcomers whose first cards have not come yet, and until when they are expected.
    expected: Vec<(PeerId, Time)>,
}

impl Arrivals {
    #[inline(never)]
    pub(super) fn handle_hint(&mut self, cx: &mut Context, hint: &Nearby) {
        let Some(slot) = cx.open_early(hint) else { return };
        let Some(place) = hint.newcomer.filter(|place| place.fits(cx.world())) else { return };
        let mut card = Card::new(hint.peer);
        card.advance(cx.world(), place.position, 0.0);
        card.set_extras(cx.world(), place.aoi, 0, &[]);
        introduce_contacts(cx, slot, &card.location(cx.world()));
        self.expected.retain(|&(_, until)| cx.now() < until);
        self.expected.push((hint.peer, cx.now() + CARD_TIMEOUT));
    }

    /// If the new contact is such a newcomer, tells every link in its range at once: none of them saw it coming.
    pub(super) fn note_contact(&mut self, cx: &mut Context, id: PeerId) {
        if self.expected.extract_if(.., |(newcomer, _)| *newcomer == id).count() == 0 {
            return;
        }
        let Some(index) = cx.contacts().index_of(id) else { return };
        let newcomer = cx.contacts()[index].location();
        let is_in_range = |other: Location| other.ground_distance(newcomer) <= other.range(newcomer);
        let near = cx.usable_links().filter(|link| link.peer() != id && link.location().is_some_and(is_in_range));
        for slot in near.map(|link| link.slot()).collect::<Vec<_>>() {
            cx.introduce(slot, Some(index), true, cx.now(), true);
        }
    }
}

/// Introduces the nearest contacts in range of `newcomer` on its link.
fn introduce_contacts(cx: &mut Context, slot: Slot, newcomer: &Location) {
    let (peer, contacts) = (cx.link(slot).peer(), cx.contacts().iter().enumerate());
    let in_range = contacts.filter(|(_, contact)| {
        let other = contact.location();
        contact.id() != peer && !contact.is_stalled() && newcomer.ground_distance(other) <= newcomer.range(other)
    });
    let near =
        nearest_first(in_range.map(|(index, contact)| (newcomer.ground_distance(contact.location()), index)).collect());
    for (_, index) in near.into_iter().take(MAX_INTRODUCTIONS) {
        cx.introduce(slot, Some(index), cx.contacts()[index].hops() == 1, cx.now(), true);
    }
}
