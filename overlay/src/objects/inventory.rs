//! One keeper's inventory: its newest record of each object, and the links that it is passed on to.

use std::{sync::Arc, time::Duration};

use super::{
    Surroundings,
    record::{Motion, ObjectFrame, SignedRecord},
    viewpoint::Viewpoint,
};
use crate::{
    PeerId, Time,
    transport::{Priority, Slot},
    util::SmallMap,
    wire::store::{Content, Spot},
};

/// How long the news that an object has been passed on, or removed, stays in an inventory.
const DEPARTURE_LIFETIME: Duration = Duration::from_secs(10);
const REMOVAL_LIFETIME: Duration = Duration::from_secs(60);
/// How long a new source has to repeat a record that an earlier one sent.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(8);
/// The least time between moves on a link, and on one whose other end is saturated.
const MOTION_GAP: Duration = Duration::from_millis(40);
const BUSY_MOTION_GAP: Duration = Duration::from_millis(180);
/// A link takes no more frames while this many bytes wait on it, so that what waits here can still be replaced.
const MAX_BACKLOG: usize = 2000;
/// A follower is sent an object a little before it would hold it, as its position here is a little old.
const FOLLOWER_MARGIN: f32 = 1.15;

/// Whether a record's signature has been checked. That waits until its object is near.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    /// Not before this time.
    Unchecked(Time),
    Good,
    /// It has told this peer all that it can. It is kept for followers.
    Spent,
}

pub(super) struct Item {
    pub(super) signed: Box<SignedRecord>,
    pub(super) motion: Option<Motion>,
    pub(super) trust: Trust,
    /// When the store was asked whether its object exists.
    pub(super) looked_up: Option<Time>,
    expires: Time,
    /// It came from an earlier source, and the present one has not repeated it.
    is_unconfirmed: bool,
    /// The serial and the edits that each follower has been sent.
    sent: Vec<(Slot, u32, u32)>,
    /// Every follower has the newest.
    is_sent: bool,
}

impl Item {
    /// With the newest move.
    pub(super) fn content(&self) -> Content {
        let mut content = self.signed.record.content.clone();
        if let Some((motion, run)) = self.motion.as_ref().zip(content.runs.last_mut()) {
            (run.edits, content.at, content.pose) = (motion.edits, motion.at, motion.pose.clone());
        }
        content
    }

    pub(super) fn at(&self) -> Spot {
        self.motion.as_ref().map_or(self.signed.record.content.at, |motion| motion.at)
    }

    pub(super) fn edits(&self) -> u32 {
        self.motion.as_ref().map_or(0, |motion| motion.edits)
    }

    pub(super) fn serial(&self) -> u32 {
        self.signed.record.serial
    }
}

struct Follower {
    slot: Slot,
    relays: bool,
    next_motion: Time,
}

pub(super) struct Inventory {
    keeper: PeerId,
    items: SmallMap<Arc<str>, Item>,
    followers: Vec<Follower>,
    /// The serials that followers are still to forget.
    forgotten: Vec<(Slot, u32)>,
    /// Something may be owed to a follower.
    has_news: bool,
}

impl Inventory {
    pub(super) fn new(keeper: PeerId) -> Self {
        Self { keeper, items: SmallMap::default(), followers: Vec::new(), forgotten: Vec::new(), has_news: false }
    }

    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn get(&self, id: &Arc<str>) -> Option<&Item> {
        self.items.get(id)
    }

    pub(super) fn get_mut(&mut self, id: &Arc<str>) -> Option<&mut Item> {
        self.items.get_mut(id)
    }

    /// Whether the keeper says that it owns the object.
    pub(super) fn vouches_for(&self, id: &Arc<str>) -> bool {
        self.get(id).is_some_and(|item| item.signed.record.owner == Some(self.keeper))
    }

    pub(super) fn has_followers(&self) -> bool {
        !self.followers.is_empty()
    }

    /// Takes a record unless it has a newer one. The keeper's own word, which is `Trust::Good`, replaces a relay's.
    pub(super) fn put(&mut self, now: Time, signed: Box<SignedRecord>, trust: Trust) {
        let (record, mut sent) = (&signed.record, Vec::new());
        let expires = match record.removed_at {
            Some(_) => now + REMOVAL_LIFETIME,
            None if record.owner == Some(self.keeper) => Time::NEVER,
            None => now + DEPARTURE_LIFETIME,
        };
        if let Some(old) = self.items.get_mut(&record.content.id) {
            if old.signed == signed {
                return (old.expires, old.is_unconfirmed) = (expires, false);
            }
            if record.serial <= old.serial() && !old.is_unconfirmed && trust != Trust::Good {
                return;
            }
            sent = std::mem::take(&mut old.sent);
        }
        let (id, motion, looked_up) = (record.content.id.clone(), None, None);
        let item = Item { signed, motion, trust, looked_up, expires, is_unconfirmed: false, sent, is_sent: false };
        self.items.insert(id, item);
        self.has_news = true;
    }

    /// Returns the object, if the move is news.
    pub(super) fn put_motion(&mut self, serial: u32, motion: Motion) -> Option<Arc<str>> {
        let (id, item) = self.items.iter_mut().find(|(_, item)| item.serial() == serial)?;
        (motion.edits > item.edits()).then(|| {
            (item.motion, item.is_sent, self.has_news) = (Some(motion), false, true);
            id.clone()
        })
    }

    /// Drops the items that `keep` turns down, and those that have expired.
    pub(super) fn retain(&mut self, now: Time, keep: &mut dyn FnMut(&mut Item) -> bool) {
        self.items.retain(|_, item| {
            let is_kept = now < item.expires && keep(item);
            // Other records expire by themselves.
            if !is_kept && item.signed.record.owner == Some(self.keeper) {
                self.forgotten.extend(item.sent.iter().map(|&(slot, serial, _)| (slot, serial)));
            }
            // Followers move, and come near what they were not sent.
            self.has_news |= !is_kept || !item.is_sent;
            is_kept
        });
    }

    /// The source has changed, and may have missed that an object has gone.
    pub(super) fn doubt(&mut self, now: Time) {
        for (_, item) in self.items.iter_mut() {
            (item.expires, item.is_unconfirmed) = (item.expires.min(now + CONFIRM_TIMEOUT), true);
        }
    }

    pub(super) fn add_follower(&mut self, slot: Slot, relays: bool) {
        self.retain_followers(&|other| other != slot);
        self.followers.push(Follower { slot, relays, next_motion: Time::ZERO });
        self.items.iter_mut().for_each(|(_, item)| item.is_sent = false);
        self.has_news = true;
    }

    pub(super) fn set_relays(&mut self, slot: Slot, relays: bool) {
        self.followers.iter_mut().filter(|each| each.slot == slot).for_each(|follower| follower.relays = relays);
        self.has_news = true;
    }

    pub(super) fn retain_followers(&mut self, keep: &dyn Fn(Slot) -> bool) {
        if !self.followers.iter().all(|follower| keep(follower.slot)) {
            self.followers.retain(|follower| keep(follower.slot));
            self.forgotten.retain(|&(slot, _)| keep(slot));
            self.items.iter_mut().for_each(|(_, item)| item.sent.retain(|&(slot, ..)| keep(slot)));
        }
    }

    /// Tells the followers to look elsewhere.
    pub(super) fn end(&self, cx: &mut Surroundings) {
        self.followers.iter().for_each(|follower| _ = cx.send(follower.slot, &ObjectFrame::Unavailable(self.keeper)));
    }

    /// Sends followers what they lack, as far as `allowance` bytes and the upload go. True if something has to wait.
    pub(super) fn flush(&mut self, cx: &mut Surroundings, allowance: &mut usize) -> bool {
        if !std::mem::take(&mut self.has_news) {
            return false;
        }
        let keeper = self.keeper;
        self.retain_followers(&|slot| cx.transport.links().still_held(slot).is_some());
        for (slot, serial) in self.forgotten.drain(..) {
            cx.send(slot, &ObjectFrame::Forget { keeper, serial });
        }
        for follower in &mut self.followers {
            let view = cx.presence.link_location(follower.slot).filter(|_| !follower.relays).map(Viewpoint::from);
            let may_move = follower.next_motion <= cx.now;
            for (_, item) in self.items.iter_mut().filter(|(_, item)| !item.is_sent) {
                self.has_news |= !follower.catch_up(cx, keeper, item, view, may_move, allowance);
            }
        }
        for (_, item) in self.items.iter_mut().filter(|(_, item)| !item.is_sent) {
            let is_newest = |&(_, serial, edits): &(Slot, u32, u32)| (serial, edits) == (item.serial(), item.edits());
            item.is_sent = item.sent.len() == self.followers.len() && item.sent.iter().all(is_newest);
        }
        if self.has_news && self.has_followers() {
            // So that it is not always the same followers who go without.
            self.followers.rotate_left(1);
        }
        self.has_news
    }
}

impl Follower {
    /// Sends what it lacks of `item`, unless that is far from `view`. False if something has to wait.
    fn catch_up(
        &mut self,
        cx: &mut Surroundings,
        keeper: PeerId,
        item: &mut Item,
        view: Option<Viewpoint>,
        may_move: bool,
        allowance: &mut usize,
    ) -> bool {
        let (slot, serial, record) = (self.slot, item.serial(), &item.signed.record);
        let known = item.sent.iter().position(|&(other, ..)| other == slot);
        let link = &cx.transport.links()[slot];
        let (peer, gap) = (link.peer(), if link.is_busy() { BUSY_MOTION_GAP } else { MOTION_GAP });
        let mut try_send = |cx: &mut Surroundings, priority, frame: &dyn Fn() -> ObjectFrame| {
            let has_room = *allowance > 0
                && cx.transport.links()[slot].queue().control_backlog() < MAX_BACKLOG
                && cx.transport.has_upload_for(cx.now, priority, 0);
            has_room.then(|| *allowance = allowance.saturating_sub(cx.send(slot, &frame()))).is_some()
        };
        if known.is_none_or(|index| item.sent[index].1 != serial) {
            let is_far = view.is_some_and(|view| view.distance(item.at()) > FOLLOWER_MARGIN * view.hold());
            if known.is_none() && is_far && record.removed_at.is_none() && record.owner != Some(peer) {
                return true;
            }
            if !try_send(cx, Priority::Relayed, &|| ObjectFrame::Record(item.signed.clone())) {
                return false;
            }
            if record.owner == Some(peer) {
                cx.transport.ask_for_ack(slot);
            }
            known.map(|index| item.sent.swap_remove(index));
            item.sent.push((slot, serial, 0));
        }
        let sent = item.sent.iter_mut().find(|(other, ..)| *other == slot).expect("its record has been sent");
        let Some(motion) = item.motion.as_ref().filter(|motion| motion.edits != sent.2) else { return true };
        // Scarcity costs only freshness: an object that moves gets a new record every two seconds.
        let frame = || ObjectFrame::Motion { keeper, serial, motion: motion.clone() };
        let is_sent = may_move && try_send(cx, Priority::Bulk, &frame);
        if is_sent {
            (sent.2, self.next_motion) = (motion.edits, cx.now + gap);
        }
        is_sent
    }
}
