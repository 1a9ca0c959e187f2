use rand::RngExt;
use smallvec::smallvec;

use super::*;
use crate::{
    limits::{MAX_PACKET, WIRE_VERSION},
    wire::{EntryKind, Trail},
};

#[test]
fn a_replayed_offer_opens_nothing_and_closes_nothing() {
    let mut bench = Bench::new(2);
    bench.unlink(0, 1);
    bench.loader_frames.clear();
    bench.dial(0, 1);
    bench.run(100);
    let recorded: Vec<_> = bench.loader_frames.drain(..).filter(|(to, _)| *to == 1).collect();
    assert!(!recorded.is_empty());
    bench.unlink(0, 1);
    bench.dial(0, 1);
    for wait in [100, 70_000] {
        bench.run(wait);
        let link = bench.link(1, 0);
        recorded.iter().for_each(|(_, frame)| bench.peers[1].handle_loader_frame(bench.now, frame));
        bench.run(100);
        assert!(bench.is_whole() && bench.link(1, 0) == link);
    }
}

#[test]
fn a_relay_cannot_pass_its_own_offer_off_as_anothers() {
    let mut bench = Bench::relayed();
    let (victim, target) = (bench.id(2), bench.id(0));
    let sealed = bench.peers[1].node.sealed_offer(target);
    let trail = Trail { back: smallvec![victim], hops: 1 };
    bench.peers[1].node.send_routed(smallvec![target], trail, crate::wire::Cargo::Signal, sealed).unwrap();
    bench.run(10);
    assert_eq!(bench.peers[0].stats(bench.now).refused, 1);
    assert_eq!(bench.other_end.len(), 4);
}

#[test]
fn a_relayed_position_yields_to_the_avatars_own() {
    let mut bench = Bench::relayed();
    let (subject, slot) = (bench.id(2), bench.slot(1, 0));
    let liar = &mut bench.peers[1].node;
    let index = liar.contacts.index_of(subject).unwrap();
    (liar.contacts[index].card.at.y, liar.contacts[index].card.version) = (9000, u32::MAX);
    liar.queue_card(slot, Some(index), EntryKind::Feed, bench.now, false);
    let shown = |bench: &Bench| bench.peers[0].avatar(bench.now, subject).unwrap().position.y;
    bench.run(10);
    assert_eq!(shown(&bench), 9.0);
    bench.blocked = None;
    bench.run(10_000);
    assert_eq!(shown(&bench), 5.0);
}

#[test]
fn malformed_and_oversized_packets_are_counted_and_change_nothing() {
    let mut bench = Bench::new(2);
    let link = bench.link(0, 1);
    for packet in [vec![], vec![WIRE_VERSION + 1, 3, 0], vec![WIRE_VERSION, 200], vec![WIRE_VERSION; MAX_PACKET + 1]] {
        bench.peers[0].handle_packet(bench.now, link, &packet);
    }
    bench.run(100);
    assert!(bench.is_whole() && bench.peers[0].stats(bench.now).refused == 4);
}

#[test]
fn a_flood_costs_its_sender_the_link_and_nobody_else_anything() {
    let mut bench = Bench::new(3);
    let (flooded, other, mut rng) = (bench.link(0, 1), bench.link(0, 2), ChaCha8Rng::seed_from_u64(1));
    for _ in 0..20_000 {
        bench.peers[0].handle_packet(bench.now, flooded, &[WIRE_VERSION, 1, 2, rng.random(), rng.random()]);
    }
    assert!(bench.peers[0].node.links.named(flooded).is_none());
    bench.run(1000);
    assert_eq!((bench.link(0, 2), bench.exits), (other, 0));
}
