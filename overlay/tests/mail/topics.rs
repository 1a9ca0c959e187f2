use super::*;

fn send_on_topic(rig: &mut Scene, to: usize, number: u8) -> Result<MessageId, SendError> {
    let (to, data) = (rig.peer(to).id(), [SECRET, &[number]].concat());
    rig.with_peer(0, |peer, now| peer.send_on_topic(now, to, data.into(), Delivery::Reliable))
}

#[test]
fn they_wait_for_the_receivers_release_and_keep_their_order() {
    let mut rig = relayed([1.0, 2.0, 3.0]);
    let sent: Vec<_> = (0..5).map(|number| send_on_topic(&mut rig, 2, number).unwrap()).collect();
    rig.run(ms(1000));
    assert!(sent.into_iter().all(|message| outcome(&rig, 0, message).is_ok()));
    let numbers = rig.events(2).iter().filter_map(|event| match event {
        Event::Message { data, .. } => data.last().copied(),
        _ => None,
    });
    assert_eq!(numbers.collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
}

#[test]
fn one_for_an_avatar_out_of_sight_is_refused() {
    let mut rig = relayed([1.0, 2.0, 40.0]);
    assert_eq!(send_on_topic(&mut rig, 2, 0), Err(SendError::NotNearby));
}
