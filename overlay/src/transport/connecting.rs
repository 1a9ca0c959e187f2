//! Opens links: dials, answers, and passes signals between the two drivers.

use std::time::Duration;

use super::{
    CloseReason, Indirect, LinkEvent, Transport, Urgency,
    link::{ConnectionState, Handshake, Link, SignalPath},
    link_budget::{Ranking, Room},
    links::Slot,
    overhead,
};
use crate::{
    Action, LinkPurpose, PeerId, Refusal, Time,
    identity::Identity,
    wire::{Capabilities, LinkExtension, Signal, SignalBody, loader::Nearby},
};

/// An offer made this soon after this peer's own may have crossed it on the way.
const CROSSING_WINDOW: Duration = Duration::from_secs(4);

impl Transport {
    /// Whether the budget for opening links allows a dial, to `peer` or to anyone.
    pub(crate) fn may_dial(&mut self, now: Time, peer: Option<PeerId>, purpose: LinkPurpose) -> bool {
        self.link_budget.may_dial(now, peer, purpose) || self.links.len() == 0
    }

    /// Names the peers whose links come first when the budget for opening links runs short.
    pub(crate) fn favour(&mut self, peers: Vec<PeerId>) {
        self.link_budget.favour(peers);
    }

    /// Whether it would refuse a link even to a contact at no distance.
    pub(crate) fn is_full(&mut self, now: Time, ranking: &dyn Ranking) -> bool {
        !self.link_budget.may_answer(now, None, LinkPurpose::Contact)
            || matches!(self.link_budget.room(now, &self.links, ranking, LinkPurpose::Contact, 0.0), Room::None)
    }

    /// The link to `peer`, dialled now if there is none and the budgets allow. `clock` is the loader's.
    pub(crate) fn dial(
        &mut self,
        now: Time,
        clock: Time,
        peer: PeerId,
        purpose: LinkPurpose,
        path: SignalPath,
        ranking: &dyn Ranking,
    ) -> Option<Slot> {
        if let Some(slot) = self.links.to(peer) {
            return Some(slot);
        }
        if peer == self.id || !self.may_dial(now, Some(peer), purpose) || !self.make_room(now, peer, purpose, ranking) {
            return None;
        }
        tracing::debug!(%peer, ?purpose, ?path, "dialling");
        let handshake = Handshake::dial(now, self.attempts.begin(clock), purpose, path);
        let slot = self.add_link(now, peer, handshake);
        self.actions.push_back(Action::Dial { link: self.links[slot].id(), peer });
        Some(slot)
    }

    /// Opens a link through the loader at once, as the loader has told both ends to. Its connection follows.
    pub(crate) fn open_early(&mut self, now: Time, slot: Slot, capabilities: Capabilities) {
        if !self.links[slot].is_open() && !self.links[slot].is_ended() {
            let link = self.links.get_mut(slot);
            link.set_capabilities(capabilities);
            link.handshake_mut().note_early_open();
            self.open_via_loader(now, slot);
        }
    }

    /// The link for [`Self::open_early`], if the budgets allow one. The peer that asked for the meeting dials.
    pub(crate) fn link_for_hint(
        &mut self,
        now: Time,
        clock: Time,
        hint: &Nearby,
        ranking: &dyn Ranking,
    ) -> Option<Slot> {
        let (peer, purpose) = (hint.peer, LinkPurpose::Duty);
        if hint.newcomer.is_none() {
            return self.dial(now, clock, peer, purpose, SignalPath::Loader, ranking);
        }
        // Peers that lost their links together each ask for a meeting, and the first one's offer is on its way.
        let is_offered = |link: &Link| {
            link.is_dialled() && link.connection() == ConnectionState::Opening && now < link.began() + CROSSING_WINDOW
        };
        let earlier = self.links.to(peer);
        match earlier {
            Some(slot) if hint.has_lost_links && !is_offered(&self.links[slot]) => {
                self.remove_link(slot, CloseReason::Remote)
            }
            Some(slot) => return Some(slot),
            None => {}
        }
        if peer == self.id || !self.admit(now, peer, purpose, earlier.is_some(), ranking) {
            return None;
        }
        let slot = self.add_link(now, peer, Handshake::awaiting_offer(now));
        self.links.get_mut(slot).drop_connection();
        Some(slot)
    }

    /// Sends what the driver has for the other end.
    pub(crate) fn handle_local_signal(&mut self, slot: Slot, text: String) -> Result<(), Refusal> {
        let body = self.links.get_mut(slot).handshake_mut().number(text).ok_or(Refusal::OversizedSignal)?;
        self.send_signal(slot, body);
        Ok(())
    }

    pub(crate) fn unseal_signal(
        &mut self,
        now: Time,
        clock: Time,
        identity: &mut Identity,
        from: PeerId,
        bytes: &[u8],
    ) -> Result<Signal, Refusal> {
        if !self.attempts.may_check_signal(now) {
            return Err(Refusal::SignalFlood);
        }
        Signal::unseal(identity, from, clock, bytes)
    }

    /// The link that a signal belongs to, which is a new one if it is an offer and there is room. `path` leads back to
    /// `from`. Handle the link events, and then pass it to [`Self::handle_remote_signal`].
    pub(crate) fn link_for_signal(
        &mut self,
        now: Time,
        from: PeerId,
        path: SignalPath,
        signal: &Signal,
        ranking: &dyn Ranking,
    ) -> Option<Slot> {
        let known = self.links.to(from).filter(|&slot| self.links[slot].handshake().expects(signal));
        known.or_else(|| self.answer(now, from, path, signal, ranking))
    }

    pub(crate) fn handle_remote_signal(&mut self, now: Time, slot: Slot, signal: Signal) {
        let link = self.links.get_mut(slot);
        link.set_capabilities(signal.capabilities);
        link.handshake_mut().note_proof(&signal);
        match signal.body {
            SignalBody::Text(index, text) if link.connection() != ConnectionState::Absent => {
                link.handshake_mut().receive_text(index, text);
                while let Some(text) = link.handshake_mut().poll_text() {
                    self.actions.push_back(Action::Signal { link: link.id(), text });
                }
            }
            SignalBody::Busy if link.connection() == ConnectionState::Opening => {
                self.remove_link(slot, CloseReason::Busy)
            }
            SignalBody::UseLoader if !link.is_open() => {
                self.open_via_loader(now, slot);
                self.send_extension(now, slot, LinkExtension::Capabilities(Capabilities::PEER), Urgency::Soon);
            }
            _ => {}
        }
    }

    pub(crate) fn handle_capabilities(&mut self, slot: Slot, capabilities: Capabilities) {
        self.links.get_mut(slot).set_capabilities(capabilities);
    }

    pub(crate) fn handle_connection_open(&mut self, now: Time, slot: Slot) {
        let link = self.links.get_mut(slot);
        if link.connection() != ConnectionState::Opening {
            return;
        }
        let (peer, was_via_loader) = (link.peer(), link.is_via_loader());
        tracing::debug!(%peer, took = ?(now - link.began()), "connection opened");
        link.connect(now);
        self.links.note_connection_opened();
        self.upload.charge_overhead(now, overhead::HANDSHAKE);
        self.events.push_back(LinkEvent::Connected(peer));
        if !was_via_loader {
            self.announce_open(slot);
        }
    }

    /// Sends a dialled link's packets through the loader. Its connection may still open and take over.
    pub(super) fn fall_back_on_loader(&mut self, now: Time, slot: Slot) {
        self.send_signal(slot, SignalBody::UseLoader);
        self.open_via_loader(now, slot);
    }

    /// Accepts an attempt that this peer has no link for, unless it is a replay or there is no room.
    fn answer(
        &mut self,
        now: Time,
        from: PeerId,
        path: SignalPath,
        offer: &Signal,
        ranking: &dyn Ranking,
    ) -> Option<Slot> {
        // A connection that fails at once is gone by the time that its dialler asks for the loader, under the same name.
        let wants_loader = matches!((&offer.body, &path), (SignalBody::UseLoader, SignalPath::Loader));
        if !offer.from_dialler || !self.attempts.admit(from, offer.attempt, wants_loader) {
            return None;
        }
        let handshake = Handshake::answer(now, offer, path.clone());
        let earlier = self.links.to(from);
        if let Some(slot) = earlier {
            let link = &self.links[slot];
            let has_crossed = link.is_dialled() && offer.attempt < link.handshake().attempt() + CROSSING_WINDOW;
            let is_opening = link.connection() == ConnectionState::Opening && !link.has_no_path(now);
            // If both ends offered, the lower id's offer stands.
            if has_crossed && (!is_opening || self.id < from) {
                self.merge_purpose(slot, offer.purpose);
                return None;
            }
            if link.handshake().awaits_offer() || (link.is_dialled() && is_opening && !wants_loader) {
                self.actions.extend(is_opening.then_some(Action::Close { link: link.id() }));
                self.merge_purpose(slot, offer.purpose);
                self.actions.push_back(Action::Answer { link: self.links.restart(slot, handshake), peer: from });
                return Some(slot);
            }
            // The other end has lost this link, or it would not dial.
            self.remove_link(slot, CloseReason::Remote);
        }
        if !self.admit(now, from, offer.purpose, earlier.is_some(), ranking) {
            tracing::debug!(peer = %from, purpose = ?offer.purpose, "no room for a link");
            self.indirect.push_back(Indirect::Signal { to: from, path, signal: handshake.signal(SignalBody::Busy) });
            return None;
        }
        let slot = self.add_link(now, from, handshake);
        if wants_loader {
            self.links.get_mut(slot).drop_connection();
        } else {
            self.actions.push_back(Action::Answer { link: self.links[slot].id(), peer: from });
        }
        Some(slot)
    }

    fn merge_purpose(&mut self, slot: Slot, theirs: LinkPurpose) {
        if theirs == LinkPurpose::Standing {
            self.usage(slot).set_standing(true);
        }
    }

    /// Whether the budgets allow an answer. A link that `replaces` one just closed takes its place and evicts no other,
    /// as the layers above must hear of each closed link before the next.
    fn admit(&mut self, now: Time, peer: PeerId, purpose: LinkPurpose, replaces: bool, ranking: &dyn Ranking) -> bool {
        self.link_budget.may_answer(now, Some(peer), purpose)
            && (replaces || self.make_room(now, peer, purpose, ranking))
    }

    /// False if no link gives way to one to `peer`.
    fn make_room(&mut self, now: Time, peer: PeerId, purpose: LinkPurpose, ranking: &dyn Ranking) -> bool {
        match self.link_budget.room(now, &self.links, ranking, purpose, ranking.distance_to_peer(peer)) {
            Room::Free => true,
            Room::AfterClosing(slot) => {
                self.close_link(now, slot, CloseReason::Evicted);
                true
            }
            Room::None => false,
        }
    }

    fn add_link(&mut self, now: Time, peer: PeerId, handshake: Handshake) -> Slot {
        self.link_budget.spend(now);
        let slot = self.links.insert(peer, handshake);
        self.events.push_back(LinkEvent::Added(slot, peer));
        slot
    }

    fn send_signal(&mut self, slot: Slot, body: SignalBody) {
        let (to, handshake) = (self.links[slot].peer(), self.links[slot].handshake());
        self.indirect.push_back(Indirect::Signal {
            to,
            path: handshake.path().clone(),
            signal: handshake.signal(body),
        });
    }

    fn open_via_loader(&mut self, now: Time, slot: Slot) {
        tracing::debug!(peer = %self.links[slot].peer(), "link goes through the loader");
        self.links.get_mut(slot).open_via_loader(now);
        self.announce_open(slot);
    }

    fn announce_open(&mut self, slot: Slot) {
        self.links.reschedule(slot);
        self.events.push_back(LinkEvent::Opened(slot, self.links[slot].peer()));
    }
}
