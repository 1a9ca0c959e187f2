//! The link budgets: whether another link may open, and which one gives way to it.

use std::time::Duration;

use super::Node;
use crate::{
    LinkPurpose, PeerId,
    link::{Link, Slot},
};

/// A link younger than this is not closed for a nearer contact, lest links churn in a milling crowd.
const LEAST_AGE: Duration = Duration::from_secs(5);

/// Whether there is room for a link.
pub(super) enum Room {
    Free,
    After(Slot),
    None,
}

/// The part of the budget for opening links that is left to the links that hold the overlay together.
fn reserve(purpose: LinkPurpose) -> f64 {
    match purpose {
        LinkPurpose::Idle | LinkPurpose::Contact => 2.0,
        LinkPurpose::Duty => -2.0,
        LinkPurpose::Standing => -3.0,
    }
}

impl Node {
    /// Whether the budget for opening links allows one that this peer would dial.
    pub(crate) fn may_dial(&mut self, purpose: LinkPurpose) -> bool {
        self.opens.level(self.now) >= 1.0 + reserve(purpose) || self.links.len() == 0
    }

    /// A saturated peer on a budget makes do with routes where it can.
    pub(crate) fn is_sparing_handshakes(&self) -> bool {
        self.saturation.is_saturated() && self.settings.budgets.max_opens.is_finite()
    }

    /// An answer may draw on credit, as a refusal wastes what the dialler has spent already.
    pub(super) fn may_answer(&mut self, purpose: LinkPurpose) -> bool {
        self.opens.level(self.now) >= reserve(purpose) - 2.0
    }

    /// Whether it would refuse even a contact on its own spot.
    pub(crate) fn is_full(&mut self) -> bool {
        !self.may_answer(LinkPurpose::Contact) || matches!(self.room_at(LinkPurpose::Contact, 0.0), Room::None)
    }

    pub(super) fn room_for(&self, purpose: LinkPurpose, peer: PeerId) -> Room {
        let distance = self.contacts.find(peer).map_or(self.spot.watch(), |contact| self.spot.distance(&contact.spot));
        self.room_at(purpose, distance)
    }

    fn room_at(&self, purpose: LinkPurpose, distance: f32) -> Room {
        let (now, most) = (self.now, self.settings.budgets.max_links as usize);
        if self.links.len() < most {
            return Room::Free;
        }
        let reach = |link: &Link| link.spot.map_or(2.0 * self.spot.watch(), |spot| self.spot.distance(&spot));
        let duties = self.links.iter().filter(|(_, link)| link.purpose(now) == LinkPurpose::Duty).count();
        let gives_way = |link: &Link| match (link.purpose(now), purpose) {
            (LinkPurpose::Idle, _) | (_, LinkPurpose::Standing) => true,
            (LinkPurpose::Contact, LinkPurpose::Duty) if duties < most / 4 => true,
            (LinkPurpose::Contact, _) => {
                let is_outside = reach(link) > 1.1 * self.spot.aoi.max(link.spot.map_or(0.0, |spot| spot.aoi));
                is_outside && distance < 0.6 * reach(link) && now > link.handshake.began + LEAST_AGE
            }
            _ => false,
        };
        let candidates = self.links.iter().filter(|(_, link)| link.is_open() && gives_way(link));
        let least_worth = candidates.min_by(|(_, a), (_, b)| {
            (a.purpose(now).cmp(&b.purpose(now))).then(reach(b).total_cmp(&reach(a))).then(a.used_at.cmp(&b.used_at))
        });
        least_worth.map_or(Room::None, |(slot, _)| Room::After(slot))
    }

    /// Frees a place for a link, if `room` allows.
    pub(super) fn make(&mut self, room: Room) -> bool {
        match room {
            Room::Free => true,
            Room::After(slot) => {
                self.close_link(slot);
                true
            }
            Room::None => false,
        }
    }
}
