//! The bytes of every released parcel, as in [`crate::wire::golden`].

use glam::IVec3;

use crate::{
    identity::{Identity, PublicPurpose, SealPurpose},
    mail::{
        multicast::{
            audience::{Audience, Receivers},
            frame::*,
            selection::Selection,
        },
        parcel::*,
        privacy::Privacy,
    },
    presence::{OlderPeers, TreeNotice},
    wire::{
        Capabilities, Skippable,
        golden::{ADA, BOB, CLOCK, check, round_trip},
    },
};

fn parcel(frame: MailFrame, sender: Option<&Identity>) -> Vec<u8> {
    let encode =
        |frame: &MailFrame| SealedFrame::encode(CLOCK, frame, |body| sender?.seal(SealPurpose::Mail, BOB, CLOCK, body));
    let bytes = encode(&frame);
    assert_eq!(encode(&SealedFrame::decode(&bytes).unwrap().2), bytes);
    bytes
}

#[test]
fn parcels_keep_their_bytes() {
    let profile = || Profile { asked: 2, version: 3, state: Some(b"hi".to_vec()) };
    let ack = StreamAck { epoch: CLOCK, token: 1, received: 2, credit: 300, out_of_order: vec![(4, 5)] };
    let extended = MailExtension::Profile(profile(), Capabilities::EXTENSIONS);
    let certificate = super::claims::certificate(0, &Identity::admitted(1, None), "{}");
    let with_claims = MailExtension::ProfileWithClaims(profile(), Capabilities::EXTENSIONS, certificate);
    let (ada, bob) = (Identity::admitted(1, Some("ada")), Identity::admitted(2, None));
    let key = MailExtension::Key(ada.exchange_key(), Capabilities::PRIVATE);
    let mut privacy = Privacy::default();
    privacy.note_key(CLOCK, &ada, bob.id(), bob.exchange_key(), None);
    let private =
        MailExtension::Private(privacy.encrypt(CLOCK, &ada, bob.id(), CLOCK, &MailFrame::Reset { token: 1 }).unwrap());
    let data = b"hi".to_vec().into();
    let bare = MessageCopy { stamp: CLOCK, is_reliable: true, data, is_for_reader: true, proof: None, ticket: None };
    let audience = Audience { receivers: Receivers::Listed(vec![ADA, BOB]), is_wide: true };
    let selection = Selection::new(&[(ADA, true), (BOB, false)]).unwrap();
    let crowd = Receivers::Selected { selection, centre: IVec3::new(1, 2, -3), radius: 10_000 };
    let signature = ada.attest(PublicPurpose::Multicast, &bare.signed_bytes(&audience)).unwrap().signature();
    let signed = MessageCopy {
        proof: Some(Proof { sender: ada.id(), audience, signature }),
        ticket: ada.ticket().cloned(),
        ..bare.clone()
    };
    check(
        include_str!("../../../golden/mail.txt"),
        &[
            ("open", parcel(MailFrame::Open { epoch: CLOCK, want: 300 }, None)),
            (
                "segment",
                parcel(MailFrame::Segment(Segment { token: 1, offset: 2, want: 3, bytes: b"hi".to_vec() }), None),
            ),
            ("ack", parcel(MailFrame::Ack(ack), None)),
            ("reset", parcel(MailFrame::Reset { token: 1 }, None)),
            ("piece", parcel(MailFrame::Piece(Piece { message: 1, index: 2, count: 3, bytes: b"hi".to_vec() }), None)),
            ("fetch", parcel(MailFrame::Fetch { asked: 2 }, None)),
            ("sealed-profile", parcel(MailFrame::Profile(profile()), Some(&Identity::admitted(1, Some("ada"))))),
            ("+profile", parcel(MailFrame::Extension(Skippable::Known(extended)), None)),
            ("+profile-with-claims", parcel(MailFrame::Extension(Skippable::Known(with_claims)), None)),
            ("+ask-key", parcel(MailFrame::Fetch { asked: ASKS_KEY }, None)),
            ("+key", parcel(MailFrame::Extension(Skippable::Known(key)), None)),
            ("+private", parcel(MailFrame::Extension(Skippable::Known(private)), None)),
            ("+multicast-bare", round_trip(Frame::Copy(Box::new(bare)))),
            ("+multicast-signed", round_trip(Frame::Copy(Box::new(signed)))),
            ("+multicast-crowd", round_trip(crowd)),
            ("+older-peers", round_trip(Frame::Tree(ADA, TreeNotice::OlderPeers(OlderPeers::Relays)))),
            ("+move-on", round_trip(Frame::Tree(ADA, TreeNotice::MoveOn))),
        ],
    );
}
