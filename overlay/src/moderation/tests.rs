use ed25519_dalek::SigningKey;

use super::*;
use crate::{
    Capabilities, Position, Settings, World,
    identity::{Identity, TICKET_LIFETIME, Ticket},
    limits::MAX_ANNOUNCEMENT,
    wire::{
        Skippable,
        directory::{FromDirectory, Listing, ToDirectory},
        golden::{ADA, BOB, CLOCK, check, round_trip},
        loader::{Credentials, ToLoader, ToLoaderExtension, ToPeer, ToPeerExtension, Welcome},
        operator::{MAX_BANNED_IDS, MAX_ORDERS, Ruling, hash_subject},
    },
};

const JOINED: Time = Time::from_micros(100_000_000_000);
const NOW: Time = Time::from_micros(101_000_000_000);
const SECOND: Duration = Duration::from_secs(1);

fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32])
}

/// A member of the world `main`, whose loader has the key 0.
fn session() -> Session {
    let (mut session, mut identity) = (Session::new(&Settings::default(), 0, JOINED), Identity::new([1; 32]));
    let ticket = Ticket::issue(&key(0), "main", identity.public_key(), None, JOINED);
    let credentials = Credentials { loader_key: key(0).verifying_key().to_bytes(), ticket, ice_servers: vec![] };
    let welcome =
        Welcome { world: World::default(), spawn: Position::default(), clock: JOINED, credentials, entries: vec![] };
    session.handle_open(JOINED);
    for frame in [ToPeer::Challenge([0; 16]), ToPeer::Welcome(Box::new(welcome))] {
        session.handle_frame(JOINED, &mut identity, &frame.encode());
    }
    session
}

fn signed(directive: &Directive) -> SignedDirective {
    SignedDirective::new(&key(0), "main", directive)
}

fn order(issued: Time, ruling: Ruling) -> Directive {
    Directive::Order(Order { issued, ruling })
}

fn ban(ids: Vec<PeerId>) -> Ruling {
    Ruling::Ban { subject: hash_subject("eve"), ids }
}

fn announcement(issued: Time, size: usize) -> Directive {
    Directive::Announcement { issued, json: vec![b'1'; size].into() }
}

fn id(number: usize) -> PeerId {
    PeerId::from_bytes([0, 0, 0, 0, (number >> 8) as u8, number as u8])
}

#[test]
fn forged_expired_and_oversized_directives_are_refused() {
    let (mut moderation, session) = (Moderation::default(), session());
    let mut bad = vec![
        signed(&order(NOW - TICKET_LIFETIME, Ruling::Kick(ADA))),
        signed(&order(NOW, ban(vec![ADA; MAX_BANNED_IDS + 1]))),
        signed(&announcement(NOW - ANNOUNCEMENT_LIFETIME, 1)),
        signed(&announcement(NOW, MAX_ANNOUNCEMENT + 1)),
    ];
    for directive in [order(NOW, Ruling::Kick(ADA)), announcement(NOW, 1)] {
        bad.push(SignedDirective::new(&key(1), "main", &directive));
        bad.push(SignedDirective::new(&key(0), "other", &directive));
        let bytes = wire::encode(&signed(&directive));
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 0x40;
            let Some(changed) = wire::decode(&changed) else { continue };
            assert!(!matches!(moderation.handle_directive(NOW, &session, changed), Ok(Some(_))));
        }
    }
    for directive in bad {
        assert_eq!(moderation.handle_directive(NOW, &session, directive), Err(Refusal::InvalidOrder));
    }
    assert_eq!(moderation.poll_change(), None);
}

#[test]
fn a_replay_changes_nothing() {
    let (mut moderation, session) = (Moderation::default(), session());
    let lifted = order(NOW, Ruling::Unban(hash_subject("eve")));
    let all = [order(NOW - SECOND, ban(vec![ADA])), lifted, announcement(NOW, MAX_ANNOUNCEMENT)];
    for is_new in [true, false] {
        for directive in &all {
            assert_eq!(moderation.handle_directive(NOW, &session, signed(directive)).unwrap().is_some(), is_new);
        }
        assert!(!moderation.screen(ADA, Some("eve")));
    }
}

#[test]
fn an_order_ends_with_the_tickets_and_a_kick_outlasts_an_unban() {
    let (mut moderation, session) = (Moderation::default(), session());
    for ruling in [Ruling::Kick(ADA), ban(vec![ADA])] {
        moderation.handle_directive(NOW, &session, signed(&order(NOW - SECOND, ruling))).unwrap();
    }
    assert!(moderation.screen(BOB, Some("eve")) && !moderation.screen(id(1), Some("ada")));
    moderation.handle_directive(NOW, &session, signed(&order(NOW, Ruling::Unban(hash_subject("eve"))))).unwrap();
    assert!(moderation.is_barred(ADA) && !moderation.is_barred(BOB));
    moderation.orders.expire(NOW + TICKET_LIFETIME);
    let changes: Vec<_> = std::iter::from_fn(|| moderation.poll_change()).collect();
    assert_eq!(changes, [Change::Barred(ADA), Change::Barred(BOB), Change::Unbarred(BOB), Change::Unbarred(ADA)]);
}

#[test]
fn orders_and_barred_ids_are_bounded() {
    let (mut moderation, session) = (Moderation::default(), session());
    let barred = |moderation: &Moderation| (0..3 * MAX_ORDERS).filter(|&n| moderation.is_barred(id(n))).count();
    moderation.handle_directive(NOW, &session, signed(&order(NOW, ban(vec![ADA])))).unwrap();
    assert!((0..1000).all(|number| moderation.screen(id(number), Some("eve"))));
    assert!(moderation.is_barred(ADA) && barred(&moderation) < 100);
    for number in 0..3 * MAX_ORDERS {
        moderation.handle_directive(NOW, &session, signed(&order(NOW, Ruling::Kick(id(number))))).unwrap();
    }
    assert_eq!(barred(&moderation), 2 * MAX_ORDERS);
}

#[test]
fn a_link_brings_no_announcements_and_is_not_heeded_after_many_forgeries() {
    let (mut moderation, session) = (Moderation::default(), session());
    [ADA, BOB].into_iter().for_each(|peer| moderation.handle_link_opened(NOW, peer));
    let mut bring =
        |from, signed| moderation.handle_frame(NOW, &session, from, &wire::encode(&ModerationFrame::Order(signed)));
    let kick = order(NOW, Ruling::Kick(id(1)));
    assert_eq!(bring(BOB, signed(&announcement(NOW, 1))), Err(Refusal::InvalidOrder));
    assert!((0..100).all(|_| bring(ADA, SignedDirective::new(&key(1), "main", &kick)).is_err()));
    assert!(bring(ADA, signed(&kick)).is_err() && bring(BOB, signed(&kick)).is_ok());
}

#[test]
fn a_link_gets_fresh_orders_unasked_and_old_ones_on_request_and_an_older_peer_none() {
    let (mut moderation, session, mut transport) = (Moderation::default(), session(), Transport::linked_to(&[1, 2]));
    transport.handle_capabilities(transport.slot(1), Capabilities::PEER);
    [1, 2].into_iter().for_each(|peer| moderation.handle_link_opened(NOW, id(peer)));
    for (number, age) in [(10, 3600), (11, 600), (12, 0)] {
        let kick = order(NOW - age * SECOND, Ruling::Kick(id(number)));
        moderation.handle_directive(NOW, &session, signed(&kick)).unwrap();
    }
    let mut sent = |moderation: &mut Moderation, now| {
        moderation.tick(now, &session, &mut transport);
        [1, 2].map(|peer| transport.sent_to(now, peer).frames.len())
    };
    assert_eq!(sent(&mut moderation, NOW), [1, 0]);
    for (since, expected) in [(NOW - 700 * SECOND, 2), (Time::ZERO, 0)] {
        moderation.handle_frame(NOW, &session, id(1), &wire::encode(&ModerationFrame::CatchUp(since))).unwrap();
        assert_eq!(sent(&mut moderation, NOW), [expected, 0]);
    }
}

#[test]
fn frames_keep_their_bytes() {
    let to_peer = |frame| ToPeer::Extension(Skippable::Known(frame)).encode();
    let directive = |directive| to_peer(ToPeerExtension::Directive(signed(&directive)));
    let question = |frame| ToLoader::Extension(Skippable::Known(ToLoaderExtension::Directory(frame))).encode();
    let answer = |frame| to_peer(ToPeerExtension::Directory(frame));
    let (request, position) = (300, [1.5, 2.5, -3.0]);
    let members = vec![Listing { id: ADA, subject: Some("ada".into()), position: Some(position), is_asked: true }];
    let frames = [
        ("+kick", directive(order(CLOCK, Ruling::Kick(ADA)))),
        ("+ban", directive(order(CLOCK, ban(vec![ADA, BOB])))),
        ("+unban", directive(order(CLOCK, Ruling::Unban(hash_subject("eve"))))),
        ("+announcement", directive(announcement(CLOCK, 2))),
        ("+order-on-link", round_trip(ModerationFrame::Order(signed(&order(CLOCK, Ruling::Kick(ADA)))))),
        ("+catch-up", round_trip(ModerationFrame::CatchUp(CLOCK))),
        ("+online", question(ToDirectory::Online { request, after: Some(ADA), limit: 1000 })),
        ("+find", question(ToDirectory::Find { request, subject: "ada".into() })),
        ("+here", question(ToDirectory::Here { asker: BOB, request, position })),
        ("+members", answer(FromDirectory::Members { request, members, is_cut: false })),
        ("+rate-limited", answer(FromDirectory::RateLimited { request })),
        ("+locate", answer(FromDirectory::Locate { asker: BOB, request })),
        ("+located", answer(FromDirectory::Located { request, id: ADA, position })),
    ];
    check(include_str!("../../golden/operator.txt"), &frames);
}
