use super::*;

#[test]
fn a_relay_sees_none_of_a_message() {
    for delivery in BOTH {
        let mut rig = relayed([1.0, 2.0, 3.0]);
        for (from, to) in [(0, 2), (0, 2), (2, 0)] {
            let id = send(&mut rig, from, to, delivery);
            rig.run(ms(500));
            assert_eq!(outcome(&rig, from, id), Ok(()));
        }
        assert_eq!((heard(&rig, 2), heard(&rig, 0)), (vec!["0", "0"], vec!["2"]));
        assert!(rig.tap().seen.is_empty());

        send(&mut rig, 0, 1, delivery);
        rig.run(ms(500));
        assert_eq!(
            rig.tap().seen.len(),
            1,
            "a connection is left to its own encryption, so the tap would have seen it"
        );
    }
}

#[test]
fn the_loader_sees_none_of_a_message_on_a_link_that_it_carries() {
    for delivery in BOTH {
        let mut rig = empty(false);
        rig.set_blocked(0, 1, true);
        [1.0, 2.0].into_iter().for_each(|x| join(&mut rig, x));
        send(&mut rig, 0, 1, delivery);
        rig.run(ms(1000));
        assert_eq!((rig.link_ends(), heard(&rig, 1)), (0, vec!["0"]));
        assert_eq!((rig.tap().seen_by_loader, rig.tap().seen.len()), (0, 0));
    }
}
