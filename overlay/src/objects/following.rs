//! The inventories of other keepers. Each comes over the link that its keeper's cards come over.

use std::time::Duration;

use super::{
    Surroundings,
    inventory::{Inventory, ItemKey, Trust},
    record::{Audience, ObjectFrame, SignedRecord},
};
use crate::{
    PeerId, Refusal, Time,
    identity::{Attestation, Ticket},
    limits::MAX_POSE,
    timing::PIGGYBACK_WAIT,
    transport::Slot,
    util::SmallMap,
    wire::{Flag, store::spot_fits},
};

/// The most records in one inventory, and in all.
pub(super) const MAX_INVENTORY: usize = 2048;
const MAX_ITEMS: usize = 16_384;
/// How long to wait before asking a source again that had nothing to give.
const RETRY_DELAY: Duration = Duration::from_millis(400);
/// A link can lose its first frames, if one end has opened it anew. The answer waits to be piggybacked.
const ANSWER_TIMEOUT: Duration = PIGGYBACK_WAIT.saturating_add(Duration::from_secs(1));
/// An inventory is followed this long for a keeper whose card does not say yet that it is one.
const FLAG_TIMEOUT: Duration = Duration::from_secs(4);

struct Followed {
    inventory: Inventory,
    source: Option<Slot>,
    /// What the source was last told.
    audience: Audience,
    /// The keeper's, for the records that come without one.
    ticket: Option<Box<Ticket>>,
    ask_at: Time,
    /// Until the source has accepted.
    repeat_at: Time,
    wanted_until: Time,
}

#[derive(Default)]
pub(super) struct Following {
    keepers: SmallMap<PeerId, Followed>,
    /// Counted at each review, and raised by each record since.
    items: usize,
}

impl Following {
    pub(super) fn get(&self, keeper: PeerId) -> Option<&Inventory> {
        self.keepers.get(&keeper).map(|followed| &followed.inventory)
    }

    pub(super) fn get_mut(&mut self, keeper: PeerId) -> Option<&mut Inventory> {
        self.keepers.get_mut(&keeper).map(|followed| &mut followed.inventory)
    }

    pub(super) fn inventories(&mut self) -> impl Iterator<Item = (PeerId, &mut Inventory)> {
        self.keepers.iter_mut().map(|(&keeper, followed)| (keeper, &mut followed.inventory))
    }

    /// Follows `keeper` for a while, if it is a contact.
    pub(super) fn want(&mut self, cx: &mut Surroundings, keeper: PeerId) -> Option<&mut Inventory> {
        cx.presence.contacts().find(keeper)?;
        let inventory = Inventory::new(keeper);
        let new = || Followed {
            inventory,
            source: None,
            audience: Vec::new(),
            ticket: None,
            ask_at: cx.now,
            repeat_at: Time::NEVER,
            wanted_until: cx.now,
        };
        let followed = self.keepers.get_or_insert_with(keeper, new);
        followed.wanted_until = cx.now + FLAG_TIMEOUT;
        followed.fit_source(cx, keeper);
        Some(&mut followed.inventory)
    }

    /// Follows the contacts that are keepers, each at its feed's source. Returns the keepers that are contacts no more.
    pub(super) fn review(&mut self, cx: &mut Surroundings) -> Vec<PeerId> {
        let (contacts, mut lost) = (cx.presence.contacts(), Vec::new());
        for contact in contacts.iter().filter(|contact| contact.card().is(Flag::Keeper)) {
            self.want(cx, contact.id());
        }
        self.items = 0;
        self.keepers.retain(|&keeper, followed| {
            followed.inventory.retain_followers(&|slot| cx.transport.links().still_held(slot).is_some());
            let is_contact = contacts.find(keeper).is_some();
            if is_contact && (cx.now < followed.wanted_until || followed.inventory.has_followers()) {
                followed.fit_source(cx, keeper);
                self.items += followed.inventory.len();
                return true;
            }
            lost.extend((!is_contact).then_some(keeper));
            followed.tell_source(cx, &ObjectFrame::Unfollow(keeper));
            followed.inventory.end(cx);
            false
        });
        lost
    }

    /// Takes a frame from a keeper's source. Returns the keeper and the object if it has news of one.
    pub(super) fn handle_news(
        &mut self,
        cx: &mut Surroundings,
        slot: Slot,
        frame: ObjectFrame,
    ) -> Result<Option<(PeerId, ItemKey)>, Refusal> {
        let keeper = match &frame {
            &ObjectFrame::Motion { keeper, .. } | &ObjectFrame::Forget { keeper, .. } => keeper,
            &ObjectFrame::Record { keeper, .. } => keeper,
            &ObjectFrame::Accepted(keeper) | &ObjectFrame::Unavailable(keeper) => keeper,
            _ => return Ok(None),
        };
        let Some(followed) = self.keepers.get_mut(&keeper).filter(|followed| followed.source == Some(slot)) else {
            return Ok(None);
        };
        let (inventory, world) = (&mut followed.inventory, cx.presence.world());
        match frame {
            ObjectFrame::Record { ticket, record, signature, .. } => {
                followed.ticket = ticket.or(followed.ticket.take());
                let ticket = followed.ticket.as_deref().cloned().ok_or(Refusal::ForgedObject)?;
                let signed =
                    Box::new(SignedRecord { record: *record, attestation: Attestation::from_parts(ticket, signature) });
                if !signed.fits(world, keeper) {
                    return Err(Refusal::ForgedObject);
                }
                let (key, link) = (signed.record.key(), &cx.transport.links()[slot]);
                if inventory.get(&key).is_none() {
                    if inventory.len() >= MAX_INVENTORY || self.items >= MAX_ITEMS {
                        return Err(Refusal::ObjectLimit);
                    }
                    self.items += 1;
                }
                let is_first_hand = link.peer() == keeper && !link.is_via_loader() && !link.is_unproven();
                inventory.put(cx.now, signed, if is_first_hand { Trust::Good } else { Trust::Unchecked(cx.now) });
                return Ok(Some((keeper, key)));
            }
            ObjectFrame::Motion { serial, motion, .. }
                if spot_fits(world, motion.at) && motion.pose.len() <= MAX_POSE =>
            {
                return Ok(inventory.put_motion(serial, motion).map(|key| (keeper, key)));
            }
            ObjectFrame::Forget { serial, .. } => inventory.retain(cx.now, &mut |item| item.serial() != serial),
            ObjectFrame::Accepted(_) => followed.repeat_at = Time::NEVER,
            ObjectFrame::Unavailable(_) => {
                (followed.source, followed.ask_at) = (None, cx.now + RETRY_DELAY);
                inventory.doubt(cx.now);
            }
            _ => return Err(Refusal::ForgedObject),
        }
        Ok(None)
    }

    /// Tells a keeper's source at once whom this peer relays to.
    pub(super) fn note_followers(&mut self, cx: &mut Surroundings, keeper: PeerId) {
        self.keepers.get_mut(&keeper).into_iter().for_each(|followed| followed.fit_source(cx, keeper));
    }
}

impl Followed {
    fn tell_source(&self, cx: &mut Surroundings, frame: &ObjectFrame) {
        if let Some(slot) = self.source {
            cx.send(slot, frame);
        }
    }

    fn fit_source(&mut self, cx: &mut Surroundings, keeper: PeerId) {
        let upstream = cx.presence.contacts().find(keeper).and_then(|contact| contact.upstream());
        let source = cx.if_capable(upstream);
        let audience = self.inventory.audience(cx.own);
        let is_unanswered = source.is_some() && cx.now >= self.repeat_at;
        if (source != self.source || is_unanswered) && cx.now >= self.ask_at {
            self.tell_source(cx, &ObjectFrame::Unfollow(keeper));
            (self.source, self.repeat_at) = (source, cx.now + ANSWER_TIMEOUT);
            self.tell_source(cx, &ObjectFrame::Follow { keeper, audience: audience.clone() });
            self.inventory.doubt(cx.now);
        } else if audience != self.audience {
            self.tell_source(cx, &ObjectFrame::SetAudience { keeper, audience: audience.clone() });
        }
        self.audience = audience;
    }
}
