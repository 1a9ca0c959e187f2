//! Parcels that a relay changed, repeated or made up.

use super::*;
use crate::mail::parcel::{MailFrame, Piece, Profile, SealedFrame, Segment, StreamAck};

impl Net {
    fn intercept(&mut self, from: usize, reach: Reachability) -> Vec<u8> {
        let node = &mut self.nodes[from];
        node.mail.poll_parcel(self.now, self.now, &node.identity, &mut |_| reach).unwrap().bytes
    }

    fn offer(&mut self, from: usize, to: usize, direct: bool, bytes: &[u8]) -> bool {
        let (from, node) = (self.id(from), &mut self.nodes[to]);
        node.mail.handle_parcel(self.now, self.now, &mut node.identity, from, via(direct), bytes).is_ok()
    }
}

#[test]
fn a_relayed_parcel_passes_only_unchanged_between_its_own_ends_and_once() {
    let mut net = Net::new(3, 1);
    net.send(0, 1, b"unsealed", Delivery::Unreliable);
    let unsealed = net.intercept(0, Reachability::Direct);
    assert!(!net.offer(0, 1, false, &unsealed));

    net.exchange_keys();
    net.send(0, 1, b"sealed", Delivery::Unreliable);
    let sealed = net.intercept(0, Reachability::Relayed);
    assert!(!net.offer(2, 1, false, &sealed), "as another's");
    assert!(!net.offer(0, 2, false, &sealed), "to another");
    for place in 0..sealed.len() {
        let mut changed = sealed.clone();
        changed[place] ^= 1;
        assert!(!net.offer(0, 1, false, &changed), "byte {place}");
    }
    assert!(net.offer(0, 1, false, &sealed));
    for _ in 0..20 {
        assert!(!net.offer(0, 1, false, &sealed), "again");
        net.run(10 * SECOND);
    }
    assert_eq!(net.received(1), [b"sealed"]);
}

#[test]
fn a_link_that_has_proved_no_subject_takes_only_sealed_messages() {
    let mut net = Net::new(2, 1);
    net.exchange_keys();
    for (reach, is_taken) in [(Reachability::Direct, false), (Reachability::Relayed, true)] {
        net.send(0, 1, b"hello", Delivery::Unreliable);
        let (bytes, from, now) = (net.intercept(0, reach), net.id(0), net.now);
        let node = &mut net.nodes[1];
        let outcome = node.mail.handle_parcel(now, now, &mut node.identity, from, Via::UnprovenLink, &bytes);
        assert_eq!(outcome.is_ok(), is_taken);
    }
}

#[test]
fn frames_with_wild_numbers_do_no_harm() {
    let mut net = Net::new(3, 1);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..300 {
        net.send(0, 1, &pattern(1, 20_000), Delivery::Reliable);
        net.send(1, 0, b"opens a stream", Delivery::Reliable);
        net.run(SECOND / 10);
        let streams = [(0, 1), (1, 0)].map(|(at, from)| net.nodes[at].mail.inbound.ack(net.id(from)));
        let [Some(incoming), Some(outgoing)] = streams else { continue };
        let mut wild = |near: u64| [0, near, near + 1, near + 5000, near / 2, u64::MAX][rng.random_range(0..6)];
        let (bytes, out_of_order) =
            (vec![wild(0) as u8; wild(4) as usize % 9000], vec![(wild(9000), wild(outgoing.credit))]);
        let frames = [
            MailFrame::Open { epoch: incoming.epoch, want: wild(0) },
            MailFrame::Ack(StreamAck {
                received: wild(outgoing.received),
                credit: wild(outgoing.credit),
                out_of_order,
                ..outgoing
            }),
            MailFrame::Piece(Piece {
                message: wild(0),
                index: wild(0) as u16,
                count: wild(2) as u16,
                bytes: bytes.clone(),
            }),
            MailFrame::Profile(Profile { asked: wild(0) as u32, version: wild(0) as u32, state: Some(bytes.clone()) }),
            MailFrame::Segment(Segment {
                token: incoming.token,
                offset: wild(incoming.received),
                want: wild(0),
                bytes,
            }),
        ];
        for frame in frames {
            net.offer(1, 0, true, &SealedFrame::encode(net.now, &frame, |_| None));
        }
    }
    net.send(2, 0, b"from a bystander", Delivery::Reliable);
    net.run(SECOND);
    assert!(net.received(0).contains(&&b"from a bystander"[..]));
}
