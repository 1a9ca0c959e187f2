//! The way out: what is queued on links becomes packets, within the upload budget.

use std::time::Duration;

use rand::RngExt;
use serde::Serialize;
use serde_bytes::{ByteBuf, Bytes};
use smallvec::smallvec;

use super::Node;
use crate::{
    Action, Channel, Delivery, Shedding, Time,
    link::{Sender, Slot},
    mail::Reach,
    upload::Class,
    wire::{self, Cargo, Control, Packet, Trail},
};

/// How long a frame or offer that is in no hurry waits for a packet to ride on, which a heartbeat brings.
pub(crate) const RIDE: Duration = Duration::from_millis(2300);

impl Node {
    /// Queues a control frame, to leave soon.
    pub(crate) fn control(&mut self, slot: Slot, frame: &Control) {
        self.control_by(slot, frame, self.pacing.soon(self.now, &self.links[slot]));
    }

    /// Queues a control frame, to leave with the next move of an avatar that walks.
    pub(super) fn control_in_step(&mut self, slot: Slot, frame: &Control) {
        self.control_by(slot, frame, self.in_step(slot));
    }

    fn control_by(&mut self, slot: Slot, frame: &Control, by: Time) {
        let out = &mut self.links[slot].out;
        out.control.push(frame);
        out.prompt |= self.pacing.is_lossy(self.now);
        self.links.send_by(slot, by);
    }

    pub(super) fn in_step(&self, slot: Slot) -> Time {
        self.pacing.soon(self.now, &self.links[slot]).max(self.next_move)
    }

    pub(crate) fn control_lazily(&mut self, slot: Slot, frame: &Control) {
        self.links[slot].out.control.push(frame);
        self.links.send_by(slot, self.now + RIDE);
    }

    /// Sends a message of the awareness method to the other end of a link, reliably and in order. It waits for a link
    /// that is still opening.
    pub(crate) fn tell(&mut self, slot: Slot, message: &impl Serialize) {
        self.control(slot, &Control::Tell(ByteBuf::from(wire::encode(message))));
    }

    pub(crate) fn tell_lazily(&mut self, slot: Slot, message: &impl Serialize) {
        self.control_lazily(slot, &Control::Tell(ByteBuf::from(wire::encode(message))));
    }

    /// Sends now what would leave before `until`, unless it waits to fill a batch.
    pub(crate) fn hasten(&mut self, until: Time) {
        for slot in 0..self.links.span() {
            if self.pacing.gap.is_zero() && self.links.is_due(slot, until) && self.links.get(slot).is_some() {
                self.links[slot].hasten(self.now, until);
                self.links.reschedule(slot);
            }
        }
    }

    /// Turns all that is due into actions.
    pub(crate) fn flush(&mut self) {
        self.flush_links();
        while self.actions.is_empty() && self.mail.may_have_parcel(self.now) && self.queue_mail() {
            self.flush_links();
        }
    }

    fn flush_links(&mut self) {
        let span = self.links.span();
        if self.links.earliest() > self.now {
            return;
        }
        // When the budget runs short, it is not always the same links that go without.
        let first = self.rng.random_range(0..span.max(1));
        for slot in (first..span).chain(0..first) {
            if self.links.is_due(slot, self.now) {
                self.flush_link(slot, Channel::Unreliable);
            }
        }
        self.links.find_earliest();
    }

    pub(super) fn flush_link(&mut self, slot: Slot, channel: Channel) {
        let now = self.now;
        if self.links[slot].is_open() && !self.links[slot].congested {
            if self.links[slot].repeat_lost(now, self.settings.mechanisms.repeats) {
                self.pacing.note_loss(now);
            }
            let busy = self.saturation.is_saturated() && self.settings.shedding == Shedding::Latest;
            loop {
                let (link, sender) = (
                    &mut self.links[slot],
                    Sender { card: &self.card, made_at: self.course.since, busy, gap: self.pacing.gap },
                );
                let batch = link.next_batch(now, &sender, &mut self.upload).map(|bytes| (channel, bytes));
                let Some((channel, bytes)) = batch.or_else(|| link.next_parcel(now, &mut self.upload)) else { break };
                self.transmit(slot, channel, bytes);
            }
        }
        self.links.reschedule(slot);
    }

    pub(super) fn transmit(&mut self, slot: Slot, channel: Channel, bytes: Vec<u8>) {
        self.upload.charge(self.now, bytes.len());
        let link = &self.links[slot];
        if link.carried {
            self.session.relay(link.peer, bytes);
        } else {
            self.actions.push_back(Action::Send { link: link.id, channel, bytes });
        }
    }

    /// Takes one parcel from the mail, if it could leave about now.
    #[inline(never)]
    fn queue_mail(&mut self) -> bool {
        let (now, clock, links, contacts, upload) =
            (self.now, self.clock(), &self.links, &self.contacts, &mut self.upload);
        let mut reach = |to| {
            let direct = links.usable_to(now, to);
            let way = direct.or_else(|| contacts.find(to)?.feed.way()).map(|slot| &links[slot]);
            let is_clear =
                way.is_some_and(|link| link.is_usable(now) && !link.congested && link.out.parcels.is_empty());
            let waiting =
                || links.usable(now).filter(|(_, link)| !link.congested && !link.out.parcels.is_empty()).count();
            if !is_clear || !upload.allows(now, Class::Bulk, 0) || waiting() >= 2 {
                Reach::Wait
            } else if direct.is_some() {
                Reach::Direct
            } else {
                Reach::Relayed
            }
        };
        let Some(parcel) = self.mail.poll_parcel(now, clock, &self.identity, &mut reach) else { return false };
        let reliable = parcel.delivery == Delivery::Reliable;
        match self.links.usable_to(now, parcel.to) {
            Some(slot) => {
                let packet = Packet::Parcel(Bytes::new(&parcel.bytes)).encode(parcel.bytes.len() + 8);
                self.queue_parcel(slot, reliable, packet);
            }
            None => {
                drop(self.send_routed(smallvec![parcel.to], Trail::default(), Cargo::Mail { reliable }, parcel.bytes))
            }
        }
        true
    }
}
