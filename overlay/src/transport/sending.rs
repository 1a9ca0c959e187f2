//! The way out: other layers queue frames and cards on links, and a flush makes packets of them within the upload budget.

use std::time::Duration;

use rand::{Rng, RngExt};

use super::{
    Indirect, Transport,
    link::{BatchOptions, OwnCard, QueuedCard, Usage},
    links::Slot,
    upload::Priority,
};
use crate::{
    Action, Channel, Delivery, Shedding, Time,
    timing::PIGGYBACK_WAIT,
    wire::{Capabilities, Control, LinkExtension, Skippable},
};

/// How soon a frame must leave.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Urgency {
    /// At once, or with the link's next batch in a crowd.
    Soon,
    /// With the avatar's next move if that is near, and otherwise soon.
    WithNextMove,
    /// With any packet that goes anyway.
    Piggyback,
}

impl Transport {
    /// When something of this urgency leaves on a link.
    pub(crate) fn send_time(&self, now: Time, slot: Slot, urgency: Urgency) -> Time {
        let soon = || self.batching.soon(now, self.links[slot].queue().last_sent());
        match urgency {
            Urgency::Soon => soon(),
            Urgency::WithNextMove => soon().max(self.batching.next_move()),
            Urgency::Piggyback => now + PIGGYBACK_WAIT,
        }
    }

    /// Queues a control frame, which arrives in order and once. It waits for a link that is still opening.
    pub(crate) fn send_control(&mut self, now: Time, slot: Slot, frame: &Control, urgency: Urgency) {
        let queue = self.links.get_mut(slot).queue_mut();
        queue.push_control(frame);
        queue.ask_for_ack_if(urgency != Urgency::Piggyback && self.batching.is_lossy(now));
        // An avatar is not seen until its feed has started.
        if urgency == Urgency::Soon && matches!(frame, Control::Subscribe(_) | Control::Unavailable(_)) {
            self.hurry(slot);
        }
        self.links.send_by(slot, self.send_time(now, slot, urgency));
    }

    /// The same for an extension frame, which is not sent to a peer of the first release.
    pub(crate) fn send_extension(&mut self, now: Time, slot: Slot, frame: LinkExtension, urgency: Urgency) {
        if self.links[slot].can(Capabilities::EXTENSIONS) {
            self.send_control(now, slot, &Control::Extension(Skippable::Known(frame)), urgency);
        }
    }

    /// Has this peer's newest card leave by `by`.
    pub(crate) fn send_own_card(&mut self, slot: Slot, by: Time, urgent_ack: bool) {
        let queue = self.links.get_mut(slot).queue_mut();
        queue.push_own_card();
        queue.ask_for_ack_if(urgent_ack);
        self.links.send_by(slot, by);
    }

    /// Queues a card, to leave by `by`. The caller bounds how many wait.
    pub(crate) fn send_card(&mut self, slot: Slot, card: QueuedCard, by: Time, urgent_ack: bool) {
        let queue = self.links.get_mut(slot).queue_mut();
        queue.push_card(card);
        queue.ask_for_ack_if(urgent_ack);
        self.links.send_by(slot, by);
    }

    /// The same for an update, which takes the place of an older one of its avatar if that still waits.
    pub(crate) fn replace_card(&mut self, slot: Slot, card: QueuedCard, by: Time, urgent_ack: bool) {
        let queue = self.links.get_mut(slot).queue_mut();
        queue.replace_card(card);
        queue.ask_for_ack_if(urgent_ack);
        self.links.send_by(slot, by);
    }

    /// Sends a card at once, in place of the oldest if `most` wait. Until the link opens, only each avatar's newest waits.
    #[cfg(feature = "published")]
    pub(crate) fn push_card(&mut self, now: Time, slot: Slot, card: QueuedCard, most: usize) {
        let link = self.links.get_mut(slot);
        if !link.is_open() {
            link.queue_mut().retain_cards(|waiting| waiting.id() != card.entry.card.id());
        }
        if link.queue().cards() >= most {
            link.queue_mut().drop_oldest_card();
        }
        self.send_card(slot, card, now, false);
    }

    /// Queues an encoded packet of mail. The caller bounds how many wait.
    pub(crate) fn send_parcel(&mut self, now: Time, slot: Slot, channel: Channel, packet: Vec<u8>) {
        self.links.get_mut(slot).queue_mut().push_parcel(now, channel, packet);
        self.usage(slot).mark_used(now);
        self.links.wake_by(slot, now);
    }

    /// Queues a frame of a multicast, to leave in a batch by `by`. False if too much waits.
    pub(crate) fn send_multicast(
        &mut self,
        now: Time,
        slot: Slot,
        frame: Vec<u8>,
        delivery: Delivery,
        by: Time,
    ) -> bool {
        self.usage(slot).mark_used(now);
        self.links.send_by(slot, by);
        // A crowd's upload is often short, and a message then takes a few batches to leave on every link.
        self.links.get_mut(slot).push_multicast(frame, delivery, by + 3 * self.batching.ack_delay())
    }

    /// Has the link's next packet ask for an urgent ack, which shows soon whether the link is dead.
    pub(crate) fn ask_for_ack(&mut self, slot: Slot) {
        self.links.get_mut(slot).queue_mut().ask_for_ack_if(true);
    }

    /// Sends a packet that asks for an urgent ack now.
    pub(crate) fn probe(&mut self, now: Time, slot: Slot) {
        self.ask_for_ack(slot);
        self.links.send_by(slot, now);
    }

    /// Lets the link's next batch ignore this peer's least gap, unless an end is thin.
    pub(crate) fn hurry(&mut self, slot: Slot) {
        self.links.get_mut(slot).pace_mut().hurry();
    }

    /// Lets a layer say what it uses a link for.
    pub(crate) fn usage(&mut self, slot: Slot) -> &mut Usage {
        self.links.get_mut(slot).usage_mut()
    }

    /// The driver's send buffer for a link has filled up, or emptied again.
    pub(crate) fn handle_congestion(&mut self, slot: Slot, congested: bool) {
        self.links.get_mut(slot).set_congested(congested);
        self.links.reschedule(slot);
    }

    /// Whether the upload budget has room for a packet of this priority now.
    pub(crate) fn has_upload_for(&mut self, now: Time, priority: Priority, payload: usize) -> bool {
        self.upload.allows(now, priority, payload)
    }

    /// Whether unreliable multicasts have lately taken more than their share of the upload.
    pub(crate) fn has_many_multicasts(&mut self, now: Time) -> bool {
        self.upload.has_many_multicasts(now)
    }

    /// In bytes a second.
    pub(crate) fn upload_limit(&self) -> f32 {
        self.upload.limit() as f32
    }

    /// Counts a packet that leaves through the loader, and not on a link.
    pub(crate) fn charge_upload(&mut self, now: Time, payload: usize) {
        self.upload.charge_via_loader(now, payload);
    }

    /// A layer has dropped something for want of upload.
    pub(crate) fn note_upload_shortage(&mut self) {
        self.upload.note_shortage();
    }

    /// Whether one has since the last call.
    pub(crate) fn take_upload_shortage(&mut self) -> bool {
        self.upload.take_shortage()
    }

    /// Sets how long relayed cards wait after a link's last packet, and whether urgent frames do too.
    pub(crate) fn set_batch_gap(&mut self, gap: Duration, is_crowded: bool) {
        self.batching.set_gap(gap, is_crowded);
    }

    /// Sets the least time between any link's batches.
    pub(crate) fn set_least_gap(&mut self, gap: Duration) {
        self.batching.set_least_gap(gap);
        // A new feed and its first card skip the gap, so the cards that decide who enters wait less than half of it.
        self.latency.set_batch_wait(gap / 4);
    }

    /// The avatar has just moved and will again after `period`. What would leave in between leaves now, in the same packets.
    pub(crate) fn send_with_move(&mut self, now: Time, period: Duration) {
        self.batching.expect_move_by(now + period.mul_f32(1.25));
        if !self.batching.gap().is_zero() {
            return;
        }
        for index in 0..self.links.span() {
            if let Some(slot) = self.links.due_at(index, now + period) {
                self.links.get_mut(slot).send_early(now, now + period);
                self.links.reschedule(slot);
            }
        }
    }

    /// Makes packets of all that is due.
    pub(crate) fn flush(&mut self, now: Time, own: OwnCard, rng: &mut impl Rng) {
        if self.links.earliest() > now {
            return;
        }
        // A random start, so that it is not always the same links that go without when the budget runs short.
        let span = self.links.span();
        let first = rng.random_range(0..span.max(1) as u32) as usize;
        for index in (first..span).chain(0..first) {
            if let Some(slot) = self.links.due_at(index, now) {
                self.flush_link(now, slot, own, Channel::Unreliable);
            }
        }
        self.links.find_earliest();
    }

    pub(super) fn flush_link(&mut self, now: Time, slot: Slot, own: OwnCard, channel: Channel) {
        if self.links[slot].can_send() {
            // Urgent acks would only add to losses that the uplink causes.
            if self.links.get_mut(slot).requeue_lost(now, self.policy.retransmits_cards) && self.uplink.rate().is_none()
            {
                self.batching.note_loss(now);
            }
            // A peer of the first release cannot be asked for a gap, but sends less to one that is busy.
            let busy = self.is_shedding(Shedding::Latest)
                || (self.is_thin() && !self.links[slot].can(Capabilities::EXTENSIONS));
            let own =
                OwnCard { moved_at: own.moved_at.filter(|_| self.links[slot].can(Capabilities::MOVE_TIMES)), ..own };
            let (gap, least_gap) = (self.batching.gap(), self.batching.least_gap());
            let may_pack = self.links[slot].can(Capabilities::PACKED_CARDS);
            let options = BatchOptions { own, busy, may_pack, gap, least_gap };
            while let Some((channel, bytes)) =
                self.links.get_mut(slot).poll_packet(now, &options, channel, &mut self.upload)
            {
                self.transmit(now, slot, channel, bytes);
            }
        }
        self.links.reschedule(slot);
    }

    pub(super) fn transmit(&mut self, now: Time, slot: Slot, channel: Channel, bytes: Vec<u8>) {
        let link = self.links.get_mut(slot);
        if link.is_via_loader() {
            self.upload.charge_via_loader(now, bytes.len());
            self.indirect.push_back(Indirect::Packet { to: link.peer(), bytes });
        } else {
            self.upload.charge(now, bytes.len());
            self.upload.charge_overhead(now, link.sacks_mut().note_sent(now, bytes.len()));
            self.actions.push_back(Action::Send { link: link.id(), channel, bytes });
        }
    }
}
