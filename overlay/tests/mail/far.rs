use super::*;

/// Two peers with no link, and no contact in common.
fn apart(directory: bool) -> Scene {
    let mut rig = empty(directory);
    [1.0, 90.0, 45.0].into_iter().for_each(|x| join(&mut rig, x));
    rig.set_blocked(0, 1, true);
    rig.cut(0, 1);
    rig.run(ms(100));
    rig
}

fn send_far(rig: &mut Scene, data: &[u8], delivery: Delivery) -> Result<MessageId, SendError> {
    let to = rig.peer(1).id();
    rig.with_peer(0, |peer, now| peer.send_far(now, to, data.into(), delivery))
}

#[test]
fn a_far_message_and_its_answer_pass_the_loader_unread() {
    for delivery in BOTH {
        let mut rig = apart(true);
        let id = send_far(&mut rig, SECRET, delivery).unwrap();
        rig.run(ms(500));
        send(&mut rig, 1, 0, delivery);
        rig.run(ms(500));
        assert_eq!((outcome(&rig, 0, id), heard(&rig, 1), heard(&rig, 0)), (Ok(()), vec!["0"], vec!["1"]));
        assert_eq!((rig.tap().seen_by_loader, rig.tap().seen.len()), (0, 0));
    }
}

#[test]
fn a_long_far_message_keeps_to_the_loaders_quota() {
    let mut rig = apart(true);
    let id = send_far(&mut rig, &SECRET.repeat(12_000), Delivery::Reliable).unwrap();
    rig.run(ms(12_000));
    assert_eq!((outcome(&rig, 0, id), heard(&rig, 1)), (Ok(()), vec!["0"]));
}

#[test]
fn a_far_message_needs_a_directory_and_a_member_who_answers() {
    assert_eq!(send_far(&mut apart(false), SECRET, Delivery::Reliable), Err(SendError::NoDirectory));

    let mut rig = apart(true);
    rig.with_peer(1, |peer, now| peer.leave(now));
    let id = send_far(&mut rig, SECRET, Delivery::Reliable).unwrap();
    rig.run(ms(31_000));
    assert_eq!(outcome(&rig, 0, id), Err(SendError::NoAnswer));
}
