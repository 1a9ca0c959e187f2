use smallvec::smallvec;

use super::{messages::*, *};
use crate::{
    Refusals, Settings,
    bootstrap::Session,
    presence::{LinkAccess, testing::Fixture},
    transport::testing::{START, id},
    util::Ticker,
    wire::{Age, Card, Control, ReturnPath, Route},
};

/// The method over presence and links, with no other peer and no loader.
struct Subject {
    method: CoverPlus,
    below: Fixture,
    refusals: Refusals,
}

impl Subject {
    fn linked_to(others: &[u8]) -> Self {
        Self { method: CoverPlus::new(START, id(0)), below: Fixture::linked_to(others), refusals: Refusals::default() }
    }

    fn handle(&mut self, input: Input) {
        let Fixture { now, presence, transport, rng } = &mut self.below;
        let (mut session, mut ticker) = (Session::new(&Settings::default(), 0, *now), Ticker::start(*now));
        let net = LinkAccess { now: *now, transport, rng };
        self.method.handle(&mut Context::new(net, presence, &mut session, &mut ticker, &mut self.refusals), input);
    }

    fn hear_beacon(&mut self, from: u8, term: u64, root: u8, hops: u8) {
        let bytes = wire::encode(&LinkMessage::Beacon(Beacon { term, root: id(root), hops }));
        self.handle(Input::Message { from: id(from), bytes });
    }

    fn receive(&mut self, from: u8, message: &RoutedMessage) {
        let back = ReturnPath { route: smallvec![id(from)], hops: 1 };
        self.handle(Input::Routed { back, arrived: true, bytes: wire::encode(message) });
    }

    fn routed_to(&mut self, other: u8) -> Vec<RoutedMessage> {
        let message =
            |frame| if let Control::Routed(envelope) = frame { wire::decode(&envelope.payload) } else { None };
        self.below.transport.sent_to(self.below.now, other).frames.into_iter().filter_map(message).collect()
    }

    /// Whom routed messages have introduced to `other`.
    fn introduced_to(&mut self, other: u8) -> Vec<PeerId> {
        let referrals = |message| match message {
            RoutedMessage::Introduce { referrals, .. } => referrals,
            _ => Vec::new(),
        };
        self.routed_to(other).into_iter().flat_map(referrals).map(|referral| referral.card.id()).collect()
    }
}

fn report(avatar: u8, x: f64) -> RoutedMessage {
    let avatar = Referral { card: Card::example(avatar, 1, x, 0.0), age: Age::default(), route: Route::new() };
    let knows_nobody = wire::decode(&[0, 1, 0]);
    RoutedMessage::Report(PositionReport {
        avatar,
        known: knows_nobody,
        reach: Reach::Watch,
        ack: false,
        confirm: false,
    })
}

#[test]
fn the_way_to_the_root_is_the_shortest_to_the_highest_term() {
    let mut peer = Subject::linked_to(&[1, 2, 3]);
    peer.hear_beacon(1, 1, 7, 0);
    peer.hear_beacon(2, 2, 6, 4);
    peer.hear_beacon(3, 2, 6, 2);
    let election = &peer.method.election;
    assert_eq!((election.root(), election.way_up(), election.hops()), ((2, id(6)), Some(id(3)), Some(3)));
}

#[test]
fn a_supernode_introduces_the_reporters_that_are_in_range_of_each_other() {
    let mut peer = Subject::linked_to(&[1, 2, 3]);
    peer.handle(Input::Tick);
    peer.below.now += Duration::from_secs(3);
    peer.handle(Input::Tick);
    assert!(peer.method.is_supernode(), "with no beacon, it claims the root");
    [(1, 100.0), (2, 110.0), (3, 150.0)].into_iter().for_each(|(from, x)| peer.receive(from, &report(from, x)));
    assert_eq!([1, 2, 3].map(|other| peer.introduced_to(other)), [vec![id(2)], vec![id(1)], vec![]]);
}

#[test]
fn a_split_region_answers_a_question_and_a_report_then_takes_the_shortcut() {
    let [own, beside, ..] = Region::WORLD.children();
    let mut peer = Subject::linked_to(&[1, 2, 3]);
    let parent = Some(Route::new());
    peer.receive(
        1,
        &RoutedMessage::Appoint(Box::new(Appointment {
            region: own,
            epoch: 1,
            parent,
            children: Some([const { None }; 4]),
        })),
    );
    let RoutedMessage::Report(report) = report(2, 110.0) else { unreachable!() };
    let across = |scope, report| RoutedMessage::Tree {
        scope,
        direction: Direction::Across,
        request: TreeRequest::Report(report),
    };
    peer.receive(3, &across(own, PositionReport::question(report.avatar.clone())));
    assert!(matches!(peer.routed_to(3)[..], [RoutedMessage::Serving { region, primary: false }] if region == own));

    let mut passes_on = |answer: Option<RoutedMessage>| {
        answer.iter().for_each(|answer| peer.receive(3, answer));
        peer.receive(2, &across(beside.children()[0], report.clone()));
        [1, 3].map(|other| peer.routed_to(other).len())
    };
    assert_eq!(passes_on(None), [2, 0], "the parent gets the report and a question");
    assert_eq!(passes_on(None), [1, 0]);
    assert_eq!(passes_on(Some(RoutedMessage::Serving { region: beside, primary: false })), [0, 1]);
}

#[test]
fn a_neighbour_introduces_two_contacts_once_when_they_come_into_range() {
    let mut peer = Subject::linked_to(&[1, 2]);
    peer.below.meet(1, 1, 1.0);
    peer.below.meet(2, 2, 16.0);
    let mut introductions_after = |version, x| {
        peer.below.update(2, 2, version, x);
        peer.below.now += Duration::from_millis(200);
        peer.handle(Input::Tick);
        peer.below.transport.send_own_card(peer.below.transport.slot(1), peer.below.now, false);
        let entries = peer.below.transport.sent_to(peer.below.now, 1).entries;
        entries.iter().filter(|entry| entry.card.id() == id(2) && !entry.kind.is_feed()).count()
    };
    assert_eq!([(2, 16.0), (3, 14.0), (4, 13.0)].map(|(version, x)| introductions_after(version, x)), [0, 1, 0]);
}

#[test]
fn a_report_from_outside_the_world_is_refused() {
    let mut peer = Subject::linked_to(&[1]);
    peer.receive(1, &report(1, 300.0));
    assert_eq!(peer.refusals.invalid_discovery, 1);
}

#[test]
fn a_supernode_that_is_revoked_spares_its_children_that_are_split() {
    let region = Region::WORLD.children()[0];
    let mut peer = Subject::linked_to(&[1, 2, 3]);
    let (parent, children) = (Some(Route::new()), Some([const { None }; 4]));
    peer.receive(1, &RoutedMessage::Appoint(Box::new(Appointment { region, epoch: 1, parent, children })));
    for (from, load) in [(2, Some(5)), (3, None)] {
        let request = TreeRequest::Claim(LeaseClaim { region: region.children()[from], epoch: 1, load });
        peer.receive(from as u8, &RoutedMessage::Tree { scope: region, direction: Direction::Across, request });
    }
    peer.receive(1, &RoutedMessage::Revoke(region));
    assert!(matches!(peer.routed_to(2)[..], [RoutedMessage::Confirm(_), RoutedMessage::Revoke(_)]));
    assert!(matches!(peer.routed_to(3)[..], [RoutedMessage::Confirm(_)]));
}

#[test]
fn each_confirmed_lease_strengthens_the_next_claim() {
    let region = Region::WORLD.children()[0];
    let mut peer = Subject::linked_to(&[1]);
    let parent = Some(Route::new());
    peer.receive(1, &RoutedMessage::Appoint(Box::new(Appointment { region, epoch: 1, parent, children: None })));
    (0..2).for_each(|_| peer.receive(1, &RoutedMessage::Confirm(region)));
    peer.below.now += crate::timing::LEASE_RENEWAL;
    peer.handle(Input::Tick);
    let epoch = |message| match message {
        RoutedMessage::Tree { request: TreeRequest::Claim(claim), .. } => Some(claim.epoch),
        _ => None,
    };
    assert_eq!(peer.routed_to(1).into_iter().find_map(epoch), Some(3));
}
