use super::*;

impl Bench {
    fn lag(&mut self, millis: u64) {
        for peer in &mut self.peers {
            (0..50).for_each(|_| peer.handle_lag(self.now, Duration::from_millis(millis)));
        }
    }
}

#[test]
fn a_saturated_peer_waits_longer_for_answers() {
    let mut bench = Bench::new(2);
    let mut wait_at_lag = |millis| {
        bench.lag(millis);
        bench.run(300);
        bench.peers[0].node.links[bench.slot(0, 1)].in_flight.round_trip().as_millis()
    };
    let [light, heavy, after] = [5, 300, 0].map(&mut wait_at_lag);
    assert!(heavy >= 600 && light < 500 && after < 500, "{light} {heavy} {after}");
}

#[test]
fn a_saturated_peer_has_a_contact_relayed_until_it_recovers() {
    // Enough that each has its standing links and anchors without the one that goes.
    let mut bench = Bench::new(10);
    let is_optional = |bench: &Bench, from: usize, to: usize| {
        bench.peers[from].node.links[bench.slot(from, to)].purpose(bench.now) == LinkPurpose::Contact
    };
    let pairs = (0..10).flat_map(|one| (0..one).map(move |other| (one, other)));
    let optional = |&(one, other): &(usize, usize)| is_optional(&bench, one, other) && is_optional(&bench, other, one);
    let (one, other) = pairs.into_iter().find(optional).unwrap();
    bench.lag(50);
    bench.unlink(one, other);
    bench.run(2500);
    assert!(!bench.peers[one].avatar(bench.now, bench.id(other)).unwrap().direct);
    bench.lag(0);
    bench.run(2500);
    assert!(bench.is_whole() && bench.exits == 0);
}
