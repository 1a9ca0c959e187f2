//! A link that gets an inventory: what it is sent, and how soon. Freshness follows the distance from its audience.

use std::time::Duration;

use super::{
    Surroundings,
    inventory::Item,
    record::{Audience, ObjectFrame},
    viewpoint::Viewpoint,
};
use crate::{
    PeerId, Time,
    transport::{Priority, Slot},
    wire::store::Spot,
};

/// The least time between moves on a link, and on one whose other end is saturated.
const MOTION_GAP: Duration = Duration::from_millis(40);
const BUSY_MOTION_GAP: Duration = Duration::from_millis(180);
/// A link takes no more frames while this many bytes wait on it, so that what waits here can still be replaced.
const MAX_BACKLOG: usize = 2000;
/// A viewer is sent an object a little before it would hold it, as its position here is a little old.
const MARGIN: f32 = 1.08;

/// One pass over all inventories.
pub(super) struct Round {
    /// The bytes that it may still queue.
    pub(super) allowance: usize,
    /// What nobody sees yet goes only with reviews, so that the news of all keepers shares a packet.
    pub(super) sends_all: bool,
}

/// What one follower has of an item.
pub(super) struct Sent {
    pub(super) slot: Slot,
    pub(super) serial: u32,
    pub(super) edits: u32,
    at: Spot,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Never,
    Later,
    Now,
}

pub(super) struct Follower {
    slot: Slot,
    audience: Audience,
    /// When the keeper's ticket that it was last sent expires.
    ticket: Option<Time>,
    next_motion: Time,
}

impl Follower {
    pub(super) fn new(slot: Slot, audience: Audience) -> Self {
        Self { slot, audience, ticket: None, next_motion: Time::ZERO }
    }

    pub(super) fn slot(&self) -> Slot {
        self.slot
    }

    pub(super) fn audience(&self) -> &Audience {
        &self.audience
    }

    pub(super) fn set_audience(&mut self, audience: Audience) {
        self.audience = audience;
    }

    /// Sends what it lacks of `items` and needs. False if something has to wait for the upload or for its turn.
    pub(super) fn catch_up(
        &mut self,
        cx: &mut Surroundings,
        keeper: PeerId,
        items: &mut dyn Iterator<Item = &mut Item>,
        round: &mut Round,
    ) -> bool {
        let place = |&id| cx.presence.contacts().find(id).map(|contact| Viewpoint::from(*contact.location()));
        let views: Vec<_> = self.audience.iter().map(place).collect();
        let (may_move, mut is_done) = (self.next_motion <= cx.now, true);
        for item in items {
            let sent = item.sent.iter().find(|sent| sent.slot == self.slot);
            if sent.is_some_and(|sent| (sent.serial, sent.edits) == (item.serial(), item.edits())) {
                continue;
            }
            // Where the follower has it counts too, as it must learn that an object has left.
            let need = need_of(&views, item.at()).max(sent.map_or(Need::Never, |sent| need_of(&views, sent.at)));
            let record = &item.signed.record;
            let is_grant = record.owner.is_some_and(|owner| self.audience.contains(&owner));
            if is_grant || record.removed_at.is_some() || need == Need::Now || (need == Need::Later && round.sends_all)
            {
                is_done &=
                    self.send_record(cx, keeper, item, round) && self.send_motion(cx, keeper, item, may_move, round);
            }
        }
        is_done
    }

    fn send_record(&mut self, cx: &mut Surroundings, keeper: PeerId, item: &mut Item, round: &mut Round) -> bool {
        let (slot, serial) = (self.slot, item.serial());
        if item.sent.iter().any(|sent| (sent.slot, sent.serial) == (slot, serial)) {
            return true;
        }
        if !self.has_room(cx, Priority::Relayed, round) {
            return false;
        }
        let (record, by) = (Box::new(item.signed.record.clone()), &item.signed.attestation);
        if record.owner == Some(cx.transport.links()[slot].peer()) {
            cx.transport.ask_for_ack(slot);
        }
        item.sent.retain(|sent| sent.slot != slot);
        item.sent.push(Sent { slot, serial, edits: 0, at: record.content.at });
        let is_new_ticket = self.ticket.replace(by.ticket().expiry) != self.ticket;
        let ticket = is_new_ticket.then(|| Box::new(by.ticket().clone()));
        round.spend(cx.send(slot, &ObjectFrame::Record { keeper, ticket, record, signature: by.signature() }));
        true
    }

    /// Scarcity costs only freshness, as an object that moves also gets a new record every two seconds.
    fn send_motion(
        &mut self,
        cx: &mut Surroundings,
        keeper: PeerId,
        item: &mut Item,
        may_move: bool,
        round: &mut Round,
    ) -> bool {
        let sent = item.sent.iter_mut().find(|sent| sent.slot == self.slot).expect("its record has been sent");
        let Some(motion) = item.motion.as_ref().filter(|motion| motion.edits != sent.edits) else { return true };
        if !may_move || !self.has_room(cx, Priority::Bulk, round) {
            return false;
        }
        (sent.edits, sent.at) = (motion.edits, motion.at);
        self.next_motion =
            cx.now + if cx.transport.links()[self.slot].is_busy() { BUSY_MOTION_GAP } else { MOTION_GAP };
        round.spend(cx.send(self.slot, &ObjectFrame::Motion { keeper, serial: sent.serial, motion: motion.clone() }));
        true
    }

    fn has_room(&self, cx: &mut Surroundings, priority: Priority, round: &Round) -> bool {
        round.allowance > 0
            && cx.transport.links()[self.slot].queue().control_backlog() < MAX_BACKLOG
            && cx.transport.has_upload_for(cx.now, priority, 0)
    }
}

impl Round {
    fn spend(&mut self, bytes: usize) {
        self.allowance = self.allowance.saturating_sub(bytes);
    }
}

/// A viewer that is not listed, or is no contact here, may be anywhere.
fn need_of(views: &[Option<Viewpoint>], at: Spot) -> Need {
    let need = |view: &Option<Viewpoint>| match view {
        Some(view) if view.distance(at) > MARGIN * view.hold() => Need::Never,
        Some(view) if !view.reaches(at) => Need::Later,
        _ => Need::Now,
    };
    views.iter().map(need).max().unwrap_or(Need::Now)
}
