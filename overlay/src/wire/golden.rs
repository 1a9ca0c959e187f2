//! The bytes of every released frame. A failure here means that released peers would be locked out.
//!
//! Each file in `overlay/golden` has a frame's name and its bytes on every line. Add lines, and never change one. A name with a `+`
//! is that of a frame which came after wire version 2.

use ed25519_dalek::SigningKey;
use glam::Vec2;
use serde::{Serialize, de::DeserializeOwned};
use serde_bytes::{ByteBuf, Bytes};
use smallvec::smallvec;

use super::{loader::*, report::*, *};
use crate::{
    Axis, IceServer, LinkInsight, LinkPurpose, Method, PeerId, PeerKind, Position, RegionInsight, Stats, Time, World,
    identity::{ClaimsCertificate, Identity, Ticket},
};

pub(crate) const ADA: PeerId = PeerId::from_bytes([1, 2, 3, 4, 5, 6]);
pub(crate) const BOB: PeerId = PeerId::from_bytes([7, 8, 9, 10, 11, 12]);
pub(crate) const CLOCK: Time = Time::from_micros(123_456_789);
const PLACE: Position = Position::new(1.5, 2.5, -3.0);

/// Checks that `frames` are exactly the lines of `file`.
pub(crate) fn check(file: &str, frames: &[(&str, Vec<u8>)]) {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let lines: Vec<_> = frames.iter().map(|(name, bytes)| format!("{name} {}", hex(bytes))).collect();
    assert!(file.lines().eq(&lines), "the frames are now:\n{}\n", lines.join("\n"));
}

/// The bytes of a value, once they are seen to read back the same.
pub(crate) fn round_trip<T: Serialize + DeserializeOwned>(value: T) -> Vec<u8> {
    let bytes = encode(&value);
    assert_eq!(decode::<T>(&bytes).map(|read| encode(&read)).as_ref(), Some(&bytes));
    bytes
}

pub(crate) fn referral() -> Referral {
    Referral { card: Card::example(9, 300, 12.5, 1.5), age: age(), route: smallvec![ADA, BOB] }
}

fn age() -> Age {
    Age::new(std::time::Duration::from_millis(100))
}

fn envelope(kind: PayloadKind) -> Envelope {
    let back = ReturnPath { route: smallvec![BOB], hops: 2 };
    Envelope { ahead: smallvec![ADA], back, kind, payload: ByteBuf::from(*b"hi") }
}

#[test]
fn link_frames_keep_their_bytes() {
    let packet = |packet: Packet| {
        let bytes = packet.encode(0);
        assert_eq!(Packet::decode(&bytes).unwrap().0.encode(0), bytes);
        bytes
    };
    let entry = |kind, change: fn(&mut Card, &World)| {
        let mut card = referral().card;
        change(&mut card, &World::default());
        round_trip(Entry { card, hops: 3, age: age(), kind })
    };
    let header = Header {
        sequence: 200,
        urgent: true,
        busy: false,
        ack: Ack { highest: 7, missing: 4 },
        stamp: Some(5000),
        echo: Some(Echo { stamp: 6000, held: 30 }),
        chunk: Some(Chunk { index: 9, frames: Bytes::new(b"ab") }),
    };
    let subscription =
        |interest, referral| Control::Subscribe(Subscription { id: ADA, max_hops: 4, interest, referral });
    let discovery = PayloadKind::Discovery { can_detour: true, is_request: false };
    let signal = |purpose, body| {
        round_trip(Signal {
            attempt: CLOCK,
            from_dialler: true,
            purpose,
            body,
            capabilities: Capabilities::NONE,
            subject: None,
        })
    };
    check(
        include_str!("../../golden/links.txt"),
        &[
            ("batch", packet(Packet::Batch(header))),
            ("parcel", packet(Packet::Parcel(Bytes::new(b"hi")))),
            ("routed-parcel", packet(Packet::RoutedParcel(envelope(PayloadKind::Mail { reliable: true })))),
            ("bye", packet(Packet::Bye(Some(300)))),
            ("entry-feed", entry(EntryKind::Feed, |card, world| card.set_velocity(world, Vec2::new(1.0, -0.5)))),
            ("entry-full", entry(EntryKind::Feed, |card, _| card.set(Flag::Full, true))),
            ("entry-unfit", entry(EntryKind::Feed, |card, _| card.set(Flag::Unfit, true))),
            (
                "entry-introduction",
                entry(EntryKind::Introduction { mutual: true }, |card, _| card.set(Flag::Still, true)),
            ),
            ("entry-pushed", entry(EntryKind::Pushed([1].into()), |card, world| card.set_extras(world, 4.0, 2, b"xy"))),
            ("subscribe", round_trip(subscription(Interest::Course, None))),
            ("subscribe-referral", round_trip(subscription(Interest::Viewer, Some(Box::new(referral()))))),
            ("set-interest", round_trip(Control::SetInterest(ADA, Interest::Relay))),
            ("unsubscribe", round_trip(Control::Unsubscribe(ADA))),
            ("unavailable", round_trip(Control::Unavailable(ADA))),
            ("left", round_trip(Control::Left { id: ADA, version: 300 })),
            ("routed-signal", round_trip(Control::Routed(Box::new(envelope(PayloadKind::Signal))))),
            ("routed-discovery", round_trip(Control::Routed(Box::new(envelope(discovery))))),
            ("discovery", round_trip(Control::Discovery(ByteBuf::from(*b"hi")))),
            ("signal-text", signal(LinkPurpose::Standing, SignalBody::Text(1, "offer".into()))),
            ("signal-busy", signal(LinkPurpose::Duty, SignalBody::Busy)),
            ("signal-use-loader", signal(LinkPurpose::Contact, SignalBody::UseLoader)),
            ("sealed-signal", sealed_offer(Capabilities::NONE)),
            (
                "+capabilities",
                round_trip(Control::Extension(Skippable::Known(LinkExtension::Capabilities(Capabilities::EXTENSIONS)))),
            ),
            ("+parcel", round_trip(Control::Extension(Skippable::Known(LinkExtension::Parcel(ByteBuf::from(*b"hi")))))),
            ("+gap", round_trip(Control::Extension(Skippable::Known(LinkExtension::Gap { millis: 200 })))),
            (
                "+multicast",
                round_trip(Control::Extension(Skippable::Known(LinkExtension::Multicast(ByteBuf::from(*b"hi"))))),
            ),
            ("+multicast-packet", packet(Packet::Multicast(Bytes::new(b"hi")))),
            ("+entry-timed", entry(EntryKind::TimedFeed(crate::MoveTime::new(CLOCK)), |_, _| {})),
            ("+packed-batch", packed_batch()),
        ],
    );
}

fn packed_batch() -> Vec<u8> {
    let (ack, stamp, echo, chunk) = Default::default();
    let mut bytes =
        Packet::PackedBatch(Header { sequence: 1, urgent: false, busy: false, ack, stamp, echo, chunk }).encode(0);
    let (world, mut codec) = (World::default(), EntryCodec::new(true));
    for (x, z, kind) in [
        (50.0, 0.0, EntryKind::Feed),
        (49.0, 0.0, EntryKind::Feed),
        (51.0, 2.0, EntryKind::Introduction { mutual: true }),
    ] {
        let mut card = referral().card;
        card.advance(&world, Position::new(x, z, z), 1.5);
        card.set_velocity(&world, Vec2::new(z as f32 / 2.0, 0.0));
        codec.append(&mut bytes, &Entry { card, hops: 3, age: age(), kind });
    }
    bytes
}

fn sealed_offer(capabilities: Capabilities) -> Vec<u8> {
    let (purpose, body) = (LinkPurpose::Idle, SignalBody::Text(0, "offer".into()));
    let offer = Signal { attempt: CLOCK, from_dialler: true, purpose, body, capabilities, subject: None };
    offer.seal(&Identity::admitted(1, Some("ada")), Identity::admitted(2, None).id(), CLOCK).unwrap()
}

#[test]
fn a_signal_names_its_senders_capabilities_under_the_seal() {
    let (from, mut reader) = (Identity::admitted(1, None).id(), Identity::admitted(2, None));
    let mut read = |bytes: &[u8]| Signal::unseal(&mut reader, from, CLOCK, bytes).map(|signal| signal.capabilities);
    assert_eq!(read(&sealed_offer(Capabilities::NONE)), Ok(Capabilities::NONE));

    let mut offer = sealed_offer(Capabilities::from_bits(5));
    assert_eq!(read(&offer), Ok(Capabilities::from_bits(5)));
    let last_of_signal = usize::from(offer[0]);
    offer[last_of_signal] = 0;
    assert_eq!(read(&offer), Err(crate::Refusal::ForgedSignal));
}

#[test]
fn loader_frames_keep_their_bytes() {
    let up = |frame: ToLoader| ToLoader::decode(&frame.encode()).unwrap().encode();
    let down = |frame: ToPeer| ToPeer::decode(&frame.encode()).unwrap().encode();
    let (identity, bytes) = (Identity::new([1; 32]), Bytes::new(b"hi"));
    let ticket =
        Ticket::issue(&SigningKey::from_bytes(&[0; 32]), "main", identity.public_key(), Some("ada".into()), CLOCK);
    let (key, signature) = (identity.public_key(), identity.answer("main", [3; 16]));
    let credentials = || Credentials {
        loader_key: [4; 32],
        ticket: ticket.clone(),
        ice_servers: vec![IceServer { urls: vec!["turn:t".into()], username: "u".into(), credential: "c".into() }],
    };
    let welcome = |up, method| {
        let world = World { origin: [-1.0, 2.0], up, method, ..World::default() };
        let welcome = Welcome { world, spawn: PLACE, clock: CLOCK, credentials: credentials(), entries: vec![ADA] };
        down(ToPeer::Welcome(Box::new(welcome)))
    };
    let place = Whereabouts { position: PLACE, aoi: 10.0 };
    let claims = || ClaimsCertificate::issue(&SigningKey::from_bytes(&[0; 32]), "main", &ticket, "{}".into());
    let hint = Hint { position: Some([1.5, 2.5, -3.0]), aoi: None, wanted: 8, has_lost_links: true };
    let nearby = Nearby { peer: ADA, capabilities: Capabilities::HINTS, newcomer: Some(place), has_lost_links: false };
    let greeting = ToPeerExtension::Greeting { challenge: [3; 16], capabilities: Capabilities::EXTENSIONS };
    check(
        include_str!("../../golden/loader.txt"),
        &[
            ("knock", up(ToLoader::Knock { world: "main" })),
            (
                "hello",
                up(ToLoader::Hello(Box::new(Hello {
                    key,
                    signature,
                    token: Some("jwt"),
                    ticket: Some(ticket.clone()),
                }))),
            ),
            ("ping", up(ToLoader::Ping { sent: CLOCK })),
            ("ask-entries", up(ToLoader::AskEntries)),
            ("forward", up(ToLoader::Forward { to: ADA, bytes })),
            ("relay", up(ToLoader::Relay { to: ADA, bytes })),
            ("report", up(ToLoader::Report(bytes))),
            ("leave", up(ToLoader::Leave)),
            ("ask-neighbours", up(ToLoader::AskNeighbours(place))),
            ("whereabouts", up(ToLoader::Whereabouts(place))),
            ("refused", down(ToPeer::Refused("no"))),
            ("challenge", down(ToPeer::Challenge([3; 16]))),
            ("welcome", welcome(Axis::Z, Method::CoverPlus)),
            ("welcome-y-up", welcome(Axis::Y, Method::Kawahara)),
            ("renewal", down(ToPeer::Renewal(Box::new(credentials())))),
            ("pong", down(ToPeer::Pong { sent: Time::from_micros(5), clock: CLOCK })),
            ("entries", down(ToPeer::Entries(vec![ADA, BOB]))),
            ("forwarded", down(ToPeer::Forwarded { from: ADA, bytes })),
            ("relayed", down(ToPeer::Relayed { from: ADA, bytes })),
            (
                "neighbours",
                down(ToPeer::Neighbours(FirstNeighbours { nearest: vec![ADA], in_range: 1, first_supernode: BOB })),
            ),
            ("monitor-report", round_trip(report())),
            ("+greeting", down(ToPeer::Extension(Skippable::Known(greeting)))),
            ("+claims-issued", down(ToPeer::Extension(Skippable::Known(ToPeerExtension::Claims(claims()))))),
            ("+claims-presented", up(ToLoader::Extension(Skippable::Known(ToLoaderExtension::Claims(claims()))))),
            ("+hint", up(ToLoader::Extension(Skippable::Known(ToLoaderExtension::Hint(hint))))),
            ("+nearby", down(ToPeer::Extension(Skippable::Known(ToPeerExtension::Nearby(nearby))))),
            ("+left", down(ToPeer::Extension(Skippable::Known(ToPeerExtension::Left { id: ADA, version: 300 })))),
            ("+goodbye", up(ToLoader::Extension(Skippable::Known(ToLoaderExtension::Goodbye(300))))),
        ],
    );
}

fn report() -> Report {
    let offset = Offset::between(Position::default(), PLACE);
    let stats = Stats {
        links: 1,
        peak_links: 2,
        links_opened: 3,
        contacts: 4,
        direct: 5,
        relayed: 6,
        via_loader: 7,
        supernode: true,
        covered: false,
        saturated: true,
        lag_ms: 8.0,
        asr_ms: 9.0,
        received: 10,
        discarded: 11,
        refused: 12,
        sent: 13,
        sent_bytes: 14,
        upload_kbps: 15.0,
        peak_upload_kbps: 16.0,
        moves: 17,
        ..Stats::default()
    };
    Report {
        sequence: 3,
        clock: CLOCK,
        kind: PeerKind::Native,
        position: PLACE,
        aoi: 10.0,
        steps: vec![Step { age_ms: 200, to: offset, aoi: Some(4.0) }],
        changes: vec![Change { age_ms: 100, other: ADA, entered: true }],
        listing: Some(vec![ADA]),
        views: vec![View { other: BOB, at: offset, direct: true }],
        round_trips: 5,
        round_trip_sample: vec![900],
        stats,
        routes: Routes { direct: 1, opening: 2, budget: 3, blocked: 4, loader: 5 },
        links: vec![LinkInsight { peer: ADA, purpose: LinkPurpose::Duty, via_loader: true }],
        regions: vec![RegionInsight { corner: [0.0, 100.0], size: 100.0, depth: 1, supernode: BOB, leaf: true }],
        cell: vec![[1.0, 2.0]],
    }
}
