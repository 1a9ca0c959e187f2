use super::*;
use crate::wire::Packet;

#[test]
fn two_offers_at_the_same_moment_make_one_link() {
    let mut bench = Bench::new(2);
    bench.unlink(0, 1);
    bench.dial(0, 1);
    bench.dial(1, 0);
    bench.run(100);
    assert!(bench.is_whole());
    assert_eq!(bench.peers.iter().map(|peer| peer.stats(bench.now).links_opened).collect::<Vec<_>>(), [2, 2]);
}

#[test]
fn a_late_goodbye_on_an_earlier_link_leaves_the_new_one_alone() {
    let mut bench = Bench::new(2);
    let (earlier, goodbye) = (bench.link(1, 0), Packet::Bye(Some(bench.peers[0].node.card.version)).encode(8));
    bench.unlink(0, 1);
    bench.dial(0, 1);
    bench.run(100);
    bench.peers[1].handle_packet(bench.now, earlier, &goodbye);
    bench.peers[1].handle_link_closed(bench.now, earlier);
    bench.run(100);
    assert!(bench.is_whole() && bench.exits == 0);
}

#[test]
fn a_relayed_goodbye_removes_only_the_life_that_it_ends() {
    for (behind, exits) in [(1, 0), (0, 1)] {
        let mut bench = Bench::relayed();

        let version = bench.peers[0].node.contacts.find(bench.id(2)).unwrap().card.version - behind;
        bench.control(1, 0, &Control::Gone { id: bench.id(2), version });
        bench.run(10);
        assert_eq!(bench.exits, exits);
    }
}

#[test]
fn a_relayed_avatar_that_takes_one_step_or_stops_is_not_taken_to_walk_on() {
    for steps in [1, 5] {
        let mut bench = Bench::relayed();
        while bench.peers[2].node.course.since < bench.now {
            bench.run(10);
        }
        for step in 1..=steps {
            bench.run(100);
            bench.peers[2].move_to(bench.now, Position::new(3.0 + f64::from(step), 5.0, 0.0), &[]).unwrap();
        }
        bench.run(3000);
        assert_eq!(bench.exits, 0, "{steps}");
    }
}

#[test]
fn a_peer_that_leaves_is_gone_at_once_also_for_those_it_has_no_link_to() {
    let mut bench = Bench::relayed();
    bench.peers[2].leave(bench.now);
    bench.run(10);
    assert!(bench.peers[..2].iter().all(|peer| peer.nearby(bench.now).len() == 1));
}
