//! Tells newcomers and their neighbours of each other, and neighbours of a goodbye.

use nearmesh_overlay::{
    Method, PeerId, Time,
    rendezvous::{Hint, MAX_NEARBY, Nearby, ToPeerExtension, Whereabouts},
};
use serde::{Deserialize, Serialize};

use super::{Lobby, siblings::Note};

/// A member's request to meet those nearby.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) id: PeerId,
    pub(super) place: Whereabouts,
    pub(super) wanted: u8,
    has_lost_links: bool,
}

impl Lobby {
    pub(super) fn uses_hints(&self) -> bool {
        let limits = &self.limits;
        limits.arrival_hints.unwrap_or(self.world.monitor)
            && limits.relay_kbps.min(limits.total_relay_kbps) > 0
            && self.world.method == Method::CoverPlus
    }

    /// Notes where a member is and, if it asks, tells it and its nearest neighbours of each other.
    pub(super) fn handle_hint(&mut self, now: Time, id: PeerId, place: Whereabouts, hint: &Hint) {
        if !self.uses_hints() || !place.fits(&self.world) {
            return;
        }
        self.hints.place(&self.world, id, place);
        if hint.wanted == 0 {
            return;
        }
        if hint.has_lost_links {
            self.hints.forget_meetings(id);
        }
        for (gone, version) in self.hints.departures_near(now, place) {
            self.tell(id, ToPeerExtension::Left { id: gone, version });
        }
        let question = Question { id, place, wanted: hint.wanted.min(MAX_NEARBY), has_lost_links: hint.has_lost_links };
        for other in self.choose_neighbours(now, id, question.wanted) {
            self.introduce(question, other);
        }
        if let wanted @ 1.. = self.hints.openings(id) as u8 {
            self.note(None, || Note::Seek(Question { wanted, ..question }));
        }
    }

    pub(super) fn handle_goodbye(&mut self, now: Time, id: PeerId, version: u32) {
        self.tell_witnesses(now, id, version);
        if let Some(place) = self.hints.whereabouts(id) {
            self.note(None, || Note::Goodbye { id, version, place });
        }
    }

    /// Among this lobby's own members.
    pub(super) fn choose_neighbours(&mut self, now: Time, id: PeerId, wanted: u8) -> Vec<PeerId> {
        let is_there = |other| self.roster.find(other).is_some_and(|member| !member.is_quiet(now));
        self.hints.choose(now, &self.world, id, wanted.into(), is_there)
    }

    pub(super) fn introduce(&mut self, Question { id, place, has_lost_links, .. }: Question, other: PeerId) {
        for (to, peer, newcomer) in [(other, id, Some(place)), (id, other, None)] {
            let capabilities = self.capabilities_of(peer).unwrap_or_default();
            self.tell(to, ToPeerExtension::Nearby(Nearby { peer, capabilities, newcomer, has_lost_links }));
        }
    }

    pub(super) fn tell_witnesses(&mut self, now: Time, id: PeerId, version: u32) {
        for witness in self.hints.note_departure(now, &self.world, id, version) {
            self.tell(witness, ToPeerExtension::Left { id, version });
        }
    }
}
