//! Hands copies of signed multicasts to the links below this peer in their sender's tree.

use std::{collections::VecDeque, time::Duration};

use super::{
    Surroundings,
    audience::Receivers,
    frame::{Frame, MessageCopy, Proof},
    load::Load,
    spares,
    tickets::Tickets,
};
use crate::{
    PeerId, Refusal, Time,
    presence::{Branch, TreeNotice},
    transport::{Slot, Urgency},
    wire::{self, Capabilities, Interest},
};

/// How long a message is kept for new subscribers. It may have passed them by while they changed their source.
const KEEP_RELIABLE: Duration = Duration::from_secs(5);
const KEEP_UNRELIABLE: Duration = Duration::from_millis(700);
const KEEP_UNRELIABLE_IN_CROWD: Duration = Duration::from_millis(1500);
/// The most that are kept of each kind.
const MAX_KEPT: usize = 256;
/// A copy for a relay waits for a move to share a packet with only if that is due this soon, as it will wait there again.
const MAX_WAIT_BEFORE_RELAY: Duration = Duration::from_millis(85);
/// With more contacts than this, pacing spreads the feeds already, and they change their sources all the time.
const CROWD: usize = 128;
/// About what a signed copy takes beyond its data.
const SIGNED_OVERHEAD: usize = 110;

#[derive(Default)]
pub(super) struct Relay {
    pub(super) tickets: Tickets,
    load: Load,
    /// The unreliable and the reliable, oldest first, each with the time until which it is kept.
    recent: [VecDeque<(Time, MessageCopy)>; 2],
}

impl Relay {
    /// Sends a message that has its proof and ticket down the tree, except on the link that it `came` over. The
    /// `direct` receivers, which only its sender has, get it whether or not they subscribe.
    pub(super) fn pass_on(
        &mut self,
        cx: &mut Surroundings,
        message: MessageCopy,
        came: Option<Slot>,
        direct: &[PeerId],
    ) {
        let mut unserved = direct.to_vec();
        for branch in message.proof.iter().flat_map(|proof| cx.presence.branches(proof.sender)) {
            let peer = cx.transport.links()[branch.slot].peer();
            let is_direct = direct.contains(&peer);
            let is_leaf = is_direct && !message.is_reliable && !may_relay(&message, branch);
            if Some(branch.slot) != came && !is_leaf && wants(&message, branch) {
                unserved.retain(|&other| other != peer);
                self.send(cx, branch, MessageCopy { is_for_reader: is_direct, ..message.clone() });
                if came.is_some() {
                    self.spread_load(cx, branch.slot, &message);
                }
            }
        }
        if let Some((proof, came)) = message.proof.as_ref().zip(came).filter(|_| is_in_crowd(cx)) {
            for slot in spares::side_links(cx, proof, came).into_iter().flatten() {
                self.send(cx, Branch { slot, interest: Interest::Relay }, message.clone());
            }
        }
        for peer in unserved {
            if let Some(slot) = cx.transport.links().to(peer) {
                let bare = MessageCopy {
                    is_for_reader: true,
                    proof: None,
                    ticket: None,
                    data: message.data.clone(),
                    ..message
                };
                self.send(cx, Branch { slot, interest: Interest::Viewer }, bare);
            }
        }
        if message.proof.is_some() {
            let keep = match message.is_reliable {
                true => KEEP_RELIABLE,
                false if is_in_crowd(cx) => KEEP_UNRELIABLE_IN_CROWD,
                false => KEEP_UNRELIABLE,
            };
            let recent = &mut self.recent[usize::from(message.is_reliable)];
            while recent.len() >= MAX_KEPT || recent.front().is_some_and(|&(until, _)| until < cx.now) {
                recent.pop_front();
            }
            recent.push_back((cx.now + keep, message));
        }
    }

    /// Sends a new subscriber what `sender` has multicast lately.
    pub(super) fn catch_up(&mut self, cx: &mut Surroundings, sender: PeerId, slot: Slot) {
        self.tickets.forget_told(sender, cx.transport.links()[slot].peer());
        // Most are duplicates, which are not worth the unreliable ones that they would crowd out.
        let is_short = cx.transport.has_many_multicasts(cx.now) && !is_in_crowd(cx);
        let recent = std::mem::take(&mut self.recent);
        for (until, message) in recent[usize::from(is_short)..].iter().flatten() {
            if cx.now <= *until
                && message.proof.as_ref().is_some_and(|proof| proof.sender == sender)
                && let Some(branch) = cx.presence.branches(sender).find(|branch| branch.slot == slot)
                && wants(message, branch)
            {
                self.send(cx, branch, message.clone());
            }
        }
        self.recent = recent;
    }

    /// Drops what has expired. Returns whether anything remains.
    pub(super) fn sweep(&mut self, now: Time) -> bool {
        self.recent.iter_mut().for_each(|recent| recent.retain(|&(until, _)| now <= until));
        self.tickets.sweep(now) || self.recent.iter().any(|recent| !recent.is_empty())
    }

    fn spread_load(&mut self, cx: &mut Surroundings, slot: Slot, message: &MessageCopy) {
        if let Some(proof) = &message.proof
            && !is_in_crowd(cx)
            && cx.transport.links()[slot].can(Capabilities::MULTICAST)
            && self.load.is_too_much(cx.now, cx.transport, message.data.len() + SIGNED_OVERHEAD)
        {
            cx.send_notice(slot, proof.sender, TreeNotice::MoveOn);
        }
    }

    fn send(&mut self, cx: &mut Surroundings, branch: Branch, mut copy: MessageCopy) {
        let (now, slot, delivery) = (cx.now, branch.slot, copy.delivery());
        let link = &cx.transport.links()[slot];
        if !link.can(Capabilities::MULTICAST) {
            return;
        }
        if copy.proof.as_ref().is_some_and(|proof| !self.tickets.tell(proof.sender, link.peer(), copy.is_reliable)) {
            copy.ticket = None;
        }
        let mut by = cx.transport.send_time(now, slot, Urgency::WithNextMove);
        if copy.is_reliable || (branch.interest == Interest::Relay && by > now + MAX_WAIT_BEFORE_RELAY) {
            by = cx.transport.send_time(now, slot, Urgency::Soon);
        }
        if !copy.is_reliable && !copy.is_for_reader {
            by = by.max(link.queue().last_sent() + cx.transport.batching().gap());
        }
        if !cx.transport.send_multicast(now, slot, wire::encode(&Frame::Copy(Box::new(copy))), delivery, by) {
            cx.refusals.count(Refusal::RelayBacklog);
        }
    }
}

fn is_in_crowd(cx: &Surroundings) -> bool {
    cx.presence.contacts().len() > CROWD
}

fn is_wide(message: &MessageCopy) -> bool {
    message.proof.as_ref().is_some_and(|proof| proof.audience.is_wide)
}

/// Whether a receiver may be at the end of `branch`, or beyond. In a crowd positions are stale, so one whom the sender
/// has in sight may not have the sender in sight.
fn wants(message: &MessageCopy, branch: Branch) -> bool {
    let is_for_crowd = |proof: &Proof| matches!(proof.audience.receivers, Receivers::Selected { .. });
    branch.interest != Interest::Course || is_wide(message) || message.proof.as_ref().is_some_and(is_for_crowd)
}

/// Whether one may be beyond.
fn may_relay(message: &MessageCopy, branch: Branch) -> bool {
    branch.interest == Interest::Relay || is_wide(message)
}
