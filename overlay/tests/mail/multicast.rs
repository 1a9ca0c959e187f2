use nearmesh_overlay::Sending;

use super::*;

/// Has the first peer multicast, and returns the receivers of each message once it has succeeded.
fn multicast(rig: &mut Scene, data: &[u8], delivery: Delivery) -> Vec<Vec<usize>> {
    let sendings = rig.with_peer(0, |peer, now| peer.multicast(now, data.into(), delivery)).unwrap();
    rig.run(ms(500));
    let receivers = |Sending { to, message }| {
        assert_eq!(outcome(rig, 0, message.unwrap()), Ok(()));
        (0..rig.peers().len()).filter(|&index| to.contains(&rig.peer(index).id())).collect()
    };
    sendings.into_iter().map(receivers).collect()
}

fn refused(rig: &Scene, index: usize) -> u64 {
    rig.peer(index).stats(rig.now()).refused
}

#[test]
fn one_message_crosses_each_link_once_and_the_ticket_only_at_first() {
    for delivery in BOTH {
        let mut rig = relayed([1.0, 2.0, 3.0]);
        for _ in 0..3 {
            assert_eq!(multicast(&mut rig, SECRET, delivery), [[1, 2]]);
        }
        assert_eq!([0, 1, 2].map(|index| heard(&rig, index)), [vec![], vec!["0"; 3], vec!["0"; 3]]);
        let sizes: Vec<_> = rig.tap().seen.iter().map(Vec::len).collect();
        assert!(sizes.len() == 6 && sizes.iter().min().unwrap() + 90 < sizes[0], "{sizes:?}");
    }
}

#[test]
fn the_senders_aoi_decides_who_receives() {
    for delivery in BOTH {
        let mut rig = relayed([1.0, 12.0, 4.0]);
        assert_eq!(multicast(&mut rig, SECRET, delivery), [[2]]);
        assert_eq!((heard(&rig, 1), heard(&rig, 2)), (vec![], vec!["0"]), "the relay is out of sight");

        let mut rig = relayed([1.0, 2.0, 9.0]);
        rig.with_peer(2, |peer, now| peer.set_aoi(now, 1.0)).unwrap();
        rig.run(ms(1000));
        assert_eq!(multicast(&mut rig, SECRET, delivery), [[1, 2]]);
        assert_eq!(heard(&rig, 2), ["0"], "it does not see the sender");

        rig.with_peer(0, |peer, now| peer.set_aoi(now, 3.0)).unwrap();
        rig.with_peer(2, |peer, now| peer.set_aoi(now, 10.0)).unwrap();
        rig.run(ms(1000));
        assert_eq!(multicast(&mut rig, SECRET, delivery), [[1]]);
        assert_eq!(heard(&rig, 2), ["0"], "the sender does not see it");
    }
}

#[test]
fn a_newcomer_gets_nothing_from_before_it_came() {
    let mut rig = relayed([1.0, 2.0, 3.0]);
    multicast(&mut rig, SECRET, Delivery::Reliable);
    join(&mut rig, 4.0);
    assert_eq!((rig.peer(3).nearby(rig.now()).len(), heard(&rig, 3)), (3, vec![]));
}

#[test]
fn a_reliable_one_outlasts_a_link_that_breaks_under_it() {
    let mut rig = empty(false);
    [1.0, 2.0, 3.0].into_iter().for_each(|x| join(&mut rig, x));
    rig.set_blocked(0, 2, true);
    rig.cut(2, 0);
    multicast(&mut rig, SECRET, Delivery::Reliable);
    rig.run(ms(2000));
    assert_eq!(heard(&rig, 2), ["0"]);
}

#[test]
fn a_burst_of_reliable_ones_waits_for_the_upload_and_all_arrive() {
    let mut rig = relayed([1.0, 2.0, 3.0]);
    for _ in 0..200 {
        rig.with_peer(0, |peer, now| peer.multicast(now, SECRET.repeat(40).into(), Delivery::Reliable)).unwrap();
    }
    rig.run(ms(6000));
    assert_eq!([1, 2].map(|index| heard(&rig, index).len()), [200, 200]);
    assert!(rig.peers().all(|peer| peer.stats(rig.now()).peak_upload_kbps <= 1000.0));
}

#[test]
fn one_that_fits_no_batch_goes_as_single_messages() {
    let mut rig = relayed([1.0, 2.0, 3.0]);
    let mut receivers = multicast(&mut rig, &SECRET.repeat(50), Delivery::Reliable);
    receivers.sort();
    assert_eq!((receivers, heard(&rig, 1), heard(&rig, 2)), (vec![vec![1], vec![2]], vec!["0"], vec!["0"]));
}

#[test]
fn one_that_a_relay_has_changed_is_refused() {
    for delivery in BOTH {
        let mut rig = relayed([1.0, 2.0, 3.0]);
        rig.tap().changes = Some(1);
        multicast(&mut rig, SECRET, delivery);
        assert_eq!((heard(&rig, 1), heard(&rig, 2), refused(&rig, 2)), (vec!["0"], vec![], 1));
    }
}

#[test]
fn one_that_a_relay_repeats_is_delivered_once() {
    let mut rig = relayed([1.0, 2.0, 3.0]);
    multicast(&mut rig, SECRET, Delivery::Unreliable);
    let (packet, link) = (rig.tap().seen[1].clone(), rig.link(2, 1).unwrap());
    for _ in 0..4 {
        rig.with_peer(2, |peer, now| peer.handle_packet(now, link, &packet));
        rig.run(ms(50_000));
    }
    assert_eq!((heard(&rig, 2), refused(&rig, 2)), (vec!["0"], 1));
}
