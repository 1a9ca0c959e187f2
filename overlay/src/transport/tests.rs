use std::{iter, time::Duration};

use super::{
    testing::{START, id},
    *,
};
use crate::{
    LinkPurpose, Position, Refusal, World,
    identity::Identity,
    wire::{
        self, Capabilities, Chunk, Control, Header, Packet,
        loader::{Nearby, Whereabouts},
    },
};

/// One end of a link, with what it needs to seal and check signals.
struct End {
    identity: Identity,
    transport: Transport,
}

impl End {
    fn new(seed: u8) -> Self {
        let identity = Identity::admitted(seed, None);
        Self { transport: Transport::new(identity.id(), &Settings::default()), identity }
    }

    /// Dials, and returns the sealed offer.
    fn offer(&mut self, now: Time, to: &Self) -> Vec<u8> {
        let slot = self.transport.dial(now, now, to.identity.id(), LinkPurpose::Standing, SignalPath::Loader, &());
        self.transport.handle_local_signal(slot.unwrap(), "offer".into()).unwrap();
        let Some(Indirect::Signal { to, signal, .. }) = self.transport.poll_indirect() else { panic!("a signal") };
        self.actions();
        signal.seal(&self.identity, to, now).unwrap()
    }

    /// Returns what the signal makes the driver do.
    fn receive(&mut self, now: Time, from: PeerId, bytes: &[u8]) -> Result<Vec<Action>, Refusal> {
        let signal = self.transport.unseal_signal(now, now, &mut self.identity, from, bytes)?;
        if let Some(slot) = self.transport.link_for_signal(now, from, SignalPath::Loader, &signal, &()) {
            self.transport.handle_remote_signal(now, slot, signal);
        }
        Ok(self.actions())
    }

    fn actions(&mut self) -> Vec<Action> {
        iter::from_fn(|| self.transport.poll_action()).collect()
    }
}

fn at(millis: u64) -> Time {
    START + Duration::from_millis(millis)
}

#[test]
fn of_two_offers_that_cross_the_lower_ids_stands() {
    let mut ends = [End::new(1), End::new(2)];
    ends.sort_by_key(|end| end.identity.id());
    let [mut low, mut high] = ends;
    let (from_low, from_high) = (low.offer(START, &high), high.offer(START, &low));

    assert_eq!(low.receive(START, high.identity.id(), &from_high), Ok(vec![]));
    let answer = high.receive(START, low.identity.id(), &from_low).unwrap();
    assert!(matches!(answer[..], [Action::Close { .. }, Action::Answer { .. }, Action::Signal { .. }]));
    assert_eq!([low, high].map(|end| end.transport.links().len()), [1, 1]);
}

#[test]
fn a_replayed_offer_opens_nothing_and_closes_nothing() {
    let (mut dialler, mut answerer) = (End::new(1), End::new(2));
    let (from, recorded) = (dialler.identity.id(), dialler.offer(START, &answerer));
    answerer.receive(START, from, &recorded).unwrap();
    let newer = End::new(1).offer(at(100), &answerer);
    assert!(answerer.receive(at(100), from, &newer).unwrap().iter().any(|it| matches!(it, Action::Answer { .. })));

    assert_eq!(answerer.receive(at(200), from, &recorded), Ok(vec![]));
    answerer.transport.expire_attempts(at(70_000));
    assert_eq!(answerer.receive(at(70_000), from, &recorded), Err(Refusal::ExpiredSignal));
}

#[test]
fn an_offer_named_zero_opens_nothing() {
    let (mut dialler, mut answerer) = (End::new(1), End::new(2));
    let (from, offer) = (dialler.identity.id(), dialler.offer(START, &answerer));
    let mut signal = answerer.transport.unseal_signal(START, START, &mut answerer.identity, from, &offer).unwrap();
    signal.attempt = Time::ZERO;
    assert!(answerer.transport.link_for_signal(START, from, SignalPath::Loader, &signal, &()).is_none());
}

#[test]
fn a_link_that_opens_on_a_hint_is_unproven_until_its_offer_comes() {
    let (mut newcomer, mut host) = (End::new(1), End::new(2));
    let (peer, capabilities) = (newcomer.identity.id(), Capabilities::PEER);
    let place = Whereabouts { position: Position::new(1.0, 1.0, 0.0), aoi: 10.0 };
    let hint = Nearby { peer, capabilities, newcomer: Some(place), has_lost_links: false };
    let slot = host.transport.link_for_hint(START, START, &hint, &()).unwrap();
    host.transport.open_early(START, slot, capabilities);
    assert!(host.transport.links()[slot].is_unproven());
    host.receive(START, peer, &newcomer.offer(START, &End::new(2))).unwrap();
    assert!(!host.transport.links()[slot].is_unproven());
}

#[test]
fn a_relay_cannot_pass_its_own_offer_off_as_anothers() {
    let (mut relay, mut target, victim) = (End::new(1), End::new(2), End::new(3));
    let offer = relay.offer(START, &target);
    assert_eq!(target.receive(START, victim.identity.id(), &offer), Err(Refusal::ForgedSignal));
    assert_eq!(target.transport.links().len(), 0);
}

#[test]
fn a_saturated_peer_waits_longer_for_an_answer_but_not_for_ever() {
    for (lag, suspected_after) in [(5, 900..1500), (300, 2100..2700), (60_000, 2900..3500)] {
        let mut transport = Transport::linked_to(&[1]);
        let slot = transport.slot(1);
        (0..50).for_each(|_| transport.handle_lag(START, Duration::from_millis(lag)));
        transport.check_link(START, slot, false, LoaderFallback::Never);
        transport.send_own_card(slot, START, true);
        transport.sent_to(START, 1);
        let waited = (0..).find(|&millis| transport.links()[slot].is_suspect(at(millis))).unwrap();
        assert!(suspected_after.contains(&waited), "{waited} ms at a lag of {lag}");
    }
}

#[test]
fn a_silent_link_is_probed_and_then_closed() {
    let mut transport = Transport::linked_to(&[1]);
    let slot = transport.slot(1);
    transport.usage(slot).set_leads_to_contact(true);
    let closed_after = (0..20_000).step_by(200).find(|&millis| {
        transport.sent_to(at(millis), 1);
        transport.check_link(at(millis), slot, false, LoaderFallback::Never);
        transport.links().len() == 0
    });
    assert_eq!(closed_after, Some(5200));
    assert_eq!(transport.events.back(), Some(&LinkEvent::Closed(slot, id(1), CloseReason::Timeout)));
}

#[test]
fn a_lost_control_frame_is_retransmitted_and_read_once() {
    let (mut sender, mut receiver) = (Transport::linked_to(&[1]), Transport::linked_to(&[1]));
    sender.send_control(START, sender.slot(1), &Control::Unsubscribe(id(7)), Urgency::Soon);
    assert_eq!(sender.sent_to(START, 1).frames.len(), 1);

    let again = sender.poll_timeout();
    let own = OwnCard { card: &crate::wire::Card::example(0, 1, 0.0, 0.0), made_at: again, moved_at: None };
    sender.flush_link(again, sender.slot(1), own, crate::Channel::Unreliable);
    let Some(Action::Send { bytes, .. }) = sender.poll_action() else { panic!("a retransmission") };
    for _ in 0..2 {
        receiver.handle_packet(again, &World::default(), receiver.slot(1), &bytes).unwrap();
    }
    let read: Vec<_> = iter::from_fn(|| receiver.poll_message(again)).collect();
    assert!(matches!(read[..], [(_, Incoming::Control(Control::Unsubscribe(who)), _)] if who == id(7)));
}

#[test]
fn on_a_full_budget_only_a_stronger_claim_gets_a_link() {
    let mut transport = Transport::new(id(0), &Settings { budgets: Budgets::LEAST, ..Settings::default() });
    let mut dial = |other, purpose| {
        let slot = transport.dial(START, START, id(other), purpose, SignalPath::Loader, &());
        slot.inspect(|&slot| transport.handle_connection_open(START, slot)).is_some()
    };
    assert!((1..=4).all(|other| dial(other, LinkPurpose::Contact)));
    assert_eq!([dial(5, LinkPurpose::Contact), dial(6, LinkPurpose::Standing)], [false, true]);
    assert_eq!(transport.stats(START).peak_links, 4);
}

#[test]
fn a_packet_of_an_earlier_link_through_the_loader_takes_the_place_of_no_frame() {
    let mut transport = Transport::linked_to(&[]);
    let slot = transport.dial(START, START, id(1), LinkPurpose::Duty, SignalPath::Loader, &()).unwrap();
    transport.open_early(START, slot, Capabilities::PEER);
    for (index, named) in [(1, 9), (0, 2), (1, 3)] {
        let frames = wire::encode(&Control::Unsubscribe(id(named)));
        let (chunk, (urgent, busy, ack, stamp, echo)) =
            (Some(Chunk { index, frames: serde_bytes::Bytes::new(&frames) }), Default::default());
        let packet = Packet::Batch(Header { sequence: index + 1, urgent, busy, ack, stamp, echo, chunk });
        transport.handle_packet(START, &World::default(), slot, &packet.encode(0)).unwrap();
    }
    let named =
        |(_, message, _)| if let Incoming::Control(Control::Unsubscribe(id)) = message { Some(id) } else { None };
    let read: Vec<_> = iter::from_fn(|| transport.poll_message(START)).filter_map(named).collect();
    assert_eq!(read, [id(2), id(3)]);
}

#[test]
fn a_favoured_peer_is_dialled_and_answered_when_others_have_used_up_the_opens() {
    let (mut busy, mut fellow, mut stranger) = (End::new(1), End::new(2), End::new(3));
    let dial = |end: &mut End, to| end.transport.dial(START, START, to, LinkPurpose::Standing, SignalPath::Loader, &());
    let dialled = (1..30).take_while(|&number| dial(&mut busy, id(number)).is_some()).count();
    assert!(dialled < 29);
    busy.transport.favour(vec![id(50), id(51), id(52), fellow.identity.id()]);
    assert_eq!([49, 50, 51, 52].map(|number| dial(&mut busy, id(number)).is_some()), [false, true, true, true]);
    busy.actions();
    let is_answered = [&mut stranger, &mut fellow].map(|end| {
        let offer = end.offer(START, &busy);
        !busy.receive(START, end.identity.id(), &offer).unwrap().is_empty()
    });
    assert_eq!(is_answered, [false, true]);
}

#[test]
fn a_link_that_replaces_another_evicts_no_third_even_above_the_cap() {
    let mut transport = Transport::linked_to(&[1, 2, 3, 4, 5, 6]);
    transport.link_budget.set_cap(Some(4));
    let newcomer = Some(Whereabouts { position: Position::default(), aoi: 10.0 });
    let hint = Nearby { peer: id(1), capabilities: Capabilities::PEER, newcomer, has_lost_links: true };
    assert!(transport.link_for_hint(at(5000), at(5000), &hint, &()).is_some());
    assert_eq!((transport.links().len(), transport.links_to_shed()), (6, 1));
}
