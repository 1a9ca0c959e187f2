//! Whom a multicast is for: how its sender sorts those nearby, and how a reader tells whether it is one of them.
//!
//! A crowd is too large to list, so it is named by the sender's AOI. The sender's view of those at the edge is a little
//! old, and they move on while the message travels, so they are named one by one.

use std::time::Duration;

use glam::IVec3;
use serde::{Deserialize, Serialize};

use crate::{
    PeerId, Time,
    geometry::EXIT,
    presence::{Contact, OlderPeers, Presence},
    transport::Links,
    wire::Capabilities,
};

/// The most ids in an audience.
pub(super) const MAX_NAMED: usize = 64;
/// A list may take this many ids more than a sphere would, as it is exact.
const LIST_ALLOWANCE: usize = 3;
/// An avatar that has been a contact for less than this may not have subscribed in turn yet.
const SUBSCRIBE_TIME: Duration = Duration::from_secs(1);
/// About how long a message takes through the tree.
const TRAVEL_TIME: Duration = Duration::from_millis(700);
/// After this long, nobody can tell where it was.
const MAX_AGE: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(in crate::mail) struct Audience {
    /// The sender's position as in a card, and its AOI in millimetres.
    pub(in crate::mail) sphere: Option<(IVec3, u32)>,
    /// Receivers wherever they are, and those who are none although they may be in the sphere.
    pub(in crate::mail) included: Vec<PeerId>,
    pub(in crate::mail) excluded: Vec<PeerId>,
    /// Some receiver sees less far than the sender, so the message also goes to subscribers that have it out of sight.
    pub(in crate::mail) is_wide: bool,
}

impl Audience {
    pub(super) fn is_bounded(&self) -> bool {
        self.included.len() + self.excluded.len() <= MAX_NAMED
    }

    /// Whether this peer is a receiver of what `sender` sent `age` ago.
    pub(super) fn has_reader(&self, now: Time, age: Duration, presence: &Presence, sender: &Contact) -> bool {
        let own = presence.own();
        let was_inside = |(centre, radius): (IVec3, u32)| {
            let course = own.course();
            let then = own.card().at() - (course.at(now + age.min(TRAVEL_TIME)) - course.at(now));
            // Before that it may have gone any way.
            let walked = own.location().speed() * age.saturating_sub(TRAVEL_TIME).as_secs_f32();
            age <= MAX_AGE && then.wrapping_sub(centre).as_vec3().length() + 1000.0 * walked <= radius as f32
        };
        self.included.contains(&own.id())
            || (!self.excluded.contains(&own.id())
                && sender.learned_at() + age <= now
                && self.sphere.is_some_and(was_inside))
    }
}

/// How a message gets to one contact.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// It is not nearby.
    None,
    /// Over the connection to it.
    Direct,
    Tree,
    Single,
    /// As a single message too, and it would take no other copy.
    Older,
}

/// How a message gets to all who are nearby.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) direct: Vec<PeerId>,
    pub(super) by_tree: Vec<PeerId>,
    pub(super) singles: Vec<PeerId>,
    /// `None` if no relay has to carry the message.
    pub(super) audience: Option<Audience>,
}

/// What a plan is made from.
pub(super) struct Planner<'a> {
    pub(super) now: Time,
    pub(super) presence: &'a Presence,
    pub(super) links: &'a Links,
    /// Then relays may have to stand in for a connection that fails.
    pub(super) is_reliable: bool,
}

impl Planner<'_> {
    /// `capabilities` gives those of a contact that there is no link to, if they are known.
    pub(super) fn plan(&self, capabilities: &mut dyn FnMut(PeerId) -> Option<Capabilities>) -> Plan {
        let (contacts, aoi) = (self.presence.contacts(), self.presence.own().location().aoi());
        let is_wide = contacts.iter().any(|contact| contact.is_nearby() && contact.location().aoi() < aoi);
        let older = match self.presence.older_peers(self.links) {
            // A leaf may feed others who do not see this avatar, and now they count.
            OlderPeers::Leaves if is_wide => OlderPeers::Relays,
            older => older,
        };
        let mut ways: Vec<_> = contacts.iter().map(|contact| self.way_to(contact, older, capabilities)).collect();
        let mut audience = self.audience(&ways);
        if audience.is_none() {
            ways.iter_mut().filter(|way| **way == Way::Tree).for_each(|way| *way = Way::Single);
            audience = self.audience(&ways);
        }
        let mut plan = Plan::default();
        for (contact, way) in contacts.iter().zip(ways) {
            match way {
                Way::None => {}
                Way::Direct => plan.direct.push(contact.id()),
                Way::Tree => plan.by_tree.push(contact.id()),
                Way::Single | Way::Older => plan.singles.push(contact.id()),
            }
        }
        let is_needed = |audience: &Audience| audience.sphere.is_some() || !audience.included.is_empty();
        Plan { audience: audience.filter(is_needed).map(|audience| Audience { is_wide, ..audience }), ..plan }
    }

    fn way_to(
        &self,
        contact: &Contact,
        older: OlderPeers,
        capabilities: &mut dyn FnMut(PeerId) -> Option<Capabilities>,
    ) -> Way {
        if !contact.is_nearby() {
            return Way::None;
        }
        let link = self.links.usable_to(self.now, contact.id()).map(|slot| &self.links[slot]);
        let linked = link.and_then(|link| link.capabilities());
        let known = linked.or_else(|| (older == OlderPeers::Leaves).then(|| capabilities(contact.id()))?);
        match known.map(|known| known.has(Capabilities::MULTICAST)) {
            Some(false) => Way::Older,
            Some(true) if link.is_some_and(|link| !link.is_via_loader()) => Way::Direct,
            _ if older == OlderPeers::Relays || self.now < contact.learned_at() + SUBSCRIBE_TIME => Way::Single,
            None if older == OlderPeers::Leaves => Way::Single,
            _ => Way::Tree,
        }
    }

    /// `None` if too many would have to be named.
    fn audience(&self, ways: &[Way]) -> Option<Audience> {
        let contacts = || self.presence.contacts().iter().zip(ways);
        let is_wanted = |way| way == Way::Tree || (way == Way::Direct && self.is_reliable);
        let list = contacts().filter(|&(_, &way)| is_wanted(way)).map(|(contact, _)| contact.id()).collect();
        let list = Audience { included: list, ..Audience::default() };

        let own = self.presence.own();
        let aoi = own.location().aoi();
        let mut audience = Audience { sphere: Some((own.card().at(), (aoi * 1000.0) as u32)), ..Audience::default() };
        // Narrow the band around the edge until few enough are in it, and its outer half first.
        for narrowing in (0..=8).rev().map(|eighths| (eighths * eighths) as f32 / 64.0) {
            (audience.included, audience.excluded) = Default::default();
            for (contact, &way) in contacts() {
                let unseen_for = (self.now - contact.made_at() + TRAVEL_TIME).as_secs_f32();
                let doubt = narrowing * ((EXIT - 1.0) * aoi + contact.location().speed() * unseen_for);
                let beyond = own.location().distance(contact.location()) - aoi;
                if is_wanted(way) && narrowing > 0.0 && beyond > -doubt {
                    audience.included.push(contact.id());
                } else if way == Way::Single || (way == Way::None && narrowing > 0.0 && beyond < narrowing * doubt) {
                    audience.excluded.push(contact.id());
                }
            }
            let named = audience.included.len() + audience.excluded.len();
            if list.is_bounded() && list.included.len() <= named + LIST_ALLOWANCE {
                return Some(list);
            }
            if audience.is_bounded() {
                return Some(audience);
            }
        }
        None
    }
}
