use std::ops::RangeBounds;

use super::*;

impl Bench {
    fn lag(&mut self, peers: impl RangeBounds<usize>, millis: u64) {
        for (_, peer) in self.peers.iter_mut().enumerate().filter(|(index, _)| peers.contains(index)) {
            (0..50).for_each(|_| peer.handle_lag(self.now, Duration::from_millis(millis)));
        }
    }

    fn supernodes(&self) -> Vec<usize> {
        (0..self.peers.len()).filter(|&index| self.peers[index].stats(self.now).supernode).collect()
    }
}

#[test]
fn a_saturated_peer_waits_longer_for_an_answer_but_not_for_ever() {
    for (lag, suspected_after) in [(5, 900..1500), (300, 2100..2700), (60_000, 2900..3500)] {
        let mut bench = Bench::new(2);
        bench.lag(..1, lag);
        bench.run(300);
        let (slot, began) = (bench.slot(0, 1), bench.now);
        bench.other_end.clear();
        bench.peers[0].node.links[slot].out.prompt = true;
        bench.peers[0].node.links.send_by(slot, began);
        while !bench.peers[0].node.links[slot].is_suspect(bench.now) {
            bench.run(10);
        }
        let waited = (bench.now - began).as_millis();
        assert!(suspected_after.contains(&waited), "{waited} ms at a lag of {lag}");
    }
}

#[test]
fn a_root_hands_over_only_under_a_heavy_load_that_its_links_do_not_share() {
    let mut bench = Bench::new(4);
    let [root] = bench.supernodes()[..] else { panic!("a small world has one supernode") };
    bench.lag(root..=root, 50);
    bench.run(8000);
    assert_eq!(bench.supernodes(), [root]);

    for busy in [root + 1, root + 2, root].map(|index| index % 4) {
        bench.lag(busy..=busy, 300);
        bench.run(4000);
    }
    assert_eq!(bench.supernodes(), [root]);

    bench.lag(.., 0);
    bench.lag(root..=root, 300);
    bench.run(8000);
    assert!(matches!(bench.supernodes()[..], [heir] if heir != root));
}

#[test]
fn a_saturated_peer_has_a_contact_relayed_until_it_recovers() {
    // Enough that each has its standing links and anchors without the one that goes.
    let mut bench = Bench::new(10);
    let is_optional = |from: usize, to: usize| {
        bench.peers[from].node.links[bench.slot(from, to)].purpose(bench.now) == LinkPurpose::Contact
    };
    let mut pairs = (0..10).flat_map(|one| (0..one).map(move |other| (one, other)));
    let (one, other) = pairs.find(|&(one, other)| is_optional(one, other) && is_optional(other, one)).unwrap();
    bench.lag(.., 50);
    bench.unlink(one, other);
    bench.run(2500);
    assert!(!bench.peers[one].avatar(bench.now, bench.id(other)).unwrap().direct);
    bench.lag(.., 0);
    bench.run(2500);
    assert!(bench.is_whole() && bench.exits == 0);
}
