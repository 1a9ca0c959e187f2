//! Whom a multicast is for: how its sender sorts those nearby, and how a reader tells whether it is one of them.
//!
//! A few receivers are listed. For a crowd, one bit for each of the sender's contacts says whether it is among them.

use std::time::Duration;

use glam::IVec3;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use crate::{
    PeerId, Time,
    presence::{Contact, OlderPeers, Presence},
    transport::Links,
    wire::Capabilities,
};

/// The most ids in a list.
const MAX_LISTED: usize = 256;
/// The bytes of an id, and how many a list may take beyond a selection, as it has no sphere and is exact.
const ID_SIZE: usize = 6;
const LIST_ALLOWANCE: usize = 28;
/// An avatar that has been a contact for less than this may not have subscribed in turn yet.
const SUBSCRIBE_TIME: Duration = Duration::from_secs(1);
/// How much older a card may be than it seems, as its time on the wire is not counted.
const TRAVEL_TIME: Duration = Duration::from_millis(700);
/// After this long, nobody can tell where it was.
const MAX_AGE: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::mail) struct Audience {
    pub(in crate::mail) receivers: Receivers,
    /// Some receiver sees less far than the sender, so the message also goes to subscribers that have it out of sight.
    pub(in crate::mail) is_wide: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::mail) enum Receivers {
    Listed(Vec<PeerId>),
    /// The selection answers only for the sender's contacts. The sphere, in millimetres, holds all receivers, and keeps
    /// out the readers that the sender does not know.
    Selected {
        selection: Selection,
        centre: IVec3,
        radius: u32,
    },
}

impl Audience {
    pub(super) fn is_bounded(&self) -> bool {
        match &self.receivers {
            Receivers::Listed(ids) => ids.len() <= MAX_LISTED,
            Receivers::Selected { selection, .. } => selection.is_bounded(),
        }
    }

    /// Whether this peer is a receiver of what `sender` sent `age` ago.
    pub(super) fn has_reader(&self, now: Time, age: Duration, presence: &Presence, sender: &Contact) -> bool {
        let own = presence.own();
        match &self.receivers {
            Receivers::Listed(ids) => ids.contains(&own.id()),
            Receivers::Selected { selection, centre, radius } => {
                let walked = 1000.0 * own.location().speed() * age.as_secs_f32();
                let may_have_been_inside =
                    own.card().at().wrapping_sub(*centre).as_vec3().length() <= *radius as f32 + walked;
                selection.has(own.id()) && may_have_been_inside && age <= MAX_AGE && sender.learned_at() + age <= now
            }
        }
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
        let mut plan = Plan::default();
        let (mut choices, mut reach) = (Vec::with_capacity(contacts.len()), 0.0f32);
        for contact in contacts.iter() {
            let way = self.way_to(contact, older, capabilities);
            match way {
                Way::None => {}
                Way::Direct => plan.direct.push(contact.id()),
                Way::Tree => plan.by_tree.push(contact.id()),
                Way::Single => plan.singles.push(contact.id()),
            }
            let is_chosen = way == Way::Tree || (way == Way::Direct && self.is_reliable);
            choices.push((contact.id(), is_chosen));
            if is_chosen {
                reach = reach.max(self.farthest(contact));
            }
        }
        plan.audience = self.receivers(&choices, reach).map(|receivers| Audience { receivers, is_wide });
        if plan.audience.is_none() {
            plan.singles.append(&mut plan.by_tree);
        }
        plan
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
            Some(false) => Way::Single,
            Some(true) if link.is_some_and(|link| !link.is_via_loader()) => Way::Direct,
            _ if older == OlderPeers::Relays || self.now < contact.learned_at() + SUBSCRIBE_TIME => Way::Single,
            None if older == OlderPeers::Leaves => Way::Single,
            _ => Way::Tree,
        }
    }

    /// How far away a contact may be by now.
    fn farthest(&self, contact: &Contact) -> f32 {
        let unseen_for = (self.now - contact.made_at() + TRAVEL_TIME).as_secs_f32();
        self.presence.own().location().distance(contact.location()) + contact.location().speed() * unseen_for
    }

    /// `None` if none is chosen, or too many. All are within `reach` metres.
    fn receivers(&self, choices: &[(PeerId, bool)], reach: f32) -> Option<Receivers> {
        let chosen: Vec<_> = choices.iter().filter(|choice| choice.1).map(|choice| choice.0).collect();
        if chosen.is_empty() {
            return None;
        }
        let selection = Selection::new(choices)?;
        Some(if ID_SIZE * chosen.len() <= selection.size() + LIST_ALLOWANCE {
            Receivers::Listed(chosen)
        } else {
            Receivers::Selected { selection, centre: self.presence.own().card().at(), radius: (1000.0 * reach) as u32 }
        })
    }
}
