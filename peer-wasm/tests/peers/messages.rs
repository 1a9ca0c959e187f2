use nearmesh::{Delivery, MAX_MESSAGE, SendError};

use super::*;

fn counting(length: usize) -> Data {
    (0..length).map(|index| (index % 251) as u8).collect::<Vec<_>>().into()
}

#[tokio::test]
async fn each_kind_of_data_arrives_as_itself_and_in_order() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let all = ["".into(), counting(MAX_MESSAGE), "[1]".into(), Data::json(&[1]).unwrap(), counting(0)];
    let sends = all.clone().map(|data| ada.send(bob.id(), data));
    for data in all {
        assert!(next_message(&bob).await == (ada.id(), data));
    }
    assert_eq!(futures::future::join_all(sends).await, vec![Ok(()); 5]);
}

#[tokio::test]
async fn a_message_that_cannot_go_is_refused_at_the_call() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let too_large = SendError::TooLarge(MAX_MESSAGE + 1);
    assert_eq!(ada.send(bob.id(), counting(MAX_MESSAGE + 1)).try_take(), Some(Err(too_large.clone())));
    assert_eq!(ada.broadcast(counting(MAX_MESSAGE + 1)).try_take(), Some(Err(too_large)));
    assert_eq!(ada.send(PeerId::from_bytes([1; 6]), "hello").try_take(), Some(Err(SendError::NotNearby)));
    ada.leave().await;
    assert_eq!(ada.send(bob.id(), "hello").try_take(), Some(Err(SendError::Closed)));
    assert_eq!(ada.broadcast("hello").try_take(), Some(Err(SendError::Closed)));
}

#[tokio::test]
async fn a_broadcast_reaches_those_nearby() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let _distant = nearmesh::join(&loader.url(), at(100.0)).await.unwrap();
    for delivery in [Delivery::Reliable, Delivery::Unreliable] {
        let broadcast = ada.broadcast_with("hello", delivery).await.unwrap();
        assert_eq!((broadcast.delivered, broadcast.failed), (vec![bob.id()], vec![]));
        assert_eq!(next_message(&bob).await, (ada.id(), "hello".into()));
    }
}

#[tokio::test]
async fn a_multicast_reaches_those_nearby_and_a_listed_broadcast_those_listed() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let cyd = nearmesh::join(&loader.url(), at(6.0)).await.unwrap();
    let distant = nearmesh::join(&loader.url(), at(100.0)).await.unwrap();
    until_linked(&ada, &cyd).await;
    let listed = ada.broadcast_to(&[cyd.id(), distant.id()], "psst", Delivery::Reliable).await.unwrap();
    assert_eq!((listed.delivered, listed.failed), (vec![cyd.id()], vec![(distant.id(), SendError::NotNearby)]));
    assert_eq!(next_message(&cyd).await, (ada.id(), "psst".into()));

    let all = ada.multicast("hello").await.unwrap();
    assert_eq!((all.delivered.len(), all.failed), (2, vec![]));
    for peer in [&bob, &cyd] {
        assert_eq!(next_message(peer).await, (ada.id(), "hello".into()));
    }
}

#[tokio::test]
async fn a_blocked_avatar_is_seen_and_not_heard() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    bob.block(ada.id()).unwrap();
    assert!(bob.is_blocked(ada.id()) && !ada.is_blocked(bob.id()));
    ada.send(bob.id(), "unheard").await.unwrap();
    // A move that follows the message shows that Bob's peer is past it.
    ada.move_to(Position::new(6.0, 5.0, 0.0)).unwrap();
    until("Bob sees the move", || bob.nearby()[0].position.x == 6.0).await;
    bob.unblock(ada.id());
    ada.send(bob.id(), "heard").await.unwrap();
    assert_eq!(next_message(&bob).await, (ada.id(), "heard".into()));
}

#[tokio::test]
async fn a_last_message_arrives_although_its_sender_leaves() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let (id, bye) = (ada.id(), ada.broadcast("bye"));
    ada.leave().await;
    assert_eq!(bye.await.unwrap().delivered, [bob.id()]);
    assert_eq!(next_message(&bob).await, (id, "bye".into()));
}

#[tokio::test]
async fn a_receiver_that_takes_nothing_holds_its_sender_back_and_loses_nothing() {
    const SIZE: usize = 256 * 1024;
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let numbered = |number: usize| Data::from(vec![number as u8; SIZE]);
    let mut accepted = 0;
    while ada.send(bob.id(), numbered(accepted)).try_take() != Some(Err(SendError::Backlog)) {
        accepted += 1;
        assert!(accepted * SIZE <= 64 * MAX_MESSAGE, "the sender's buffers have no bound");
    }
    until("the first messages are across", || ada.stats().sent_bytes > MAX_MESSAGE as u64).await;
    for step in 1..=20 {
        let position = Position::new(5.0, 5.0, f64::from(step) / 4.0);
        ada.move_to(position).unwrap();
        until("a move gets past the messages", || bob.nearby()[0].position == position).await;
    }
    assert!(ada.stats().sent_bytes < 12 * MAX_MESSAGE as u64, "{:?}", ada.stats());

    for number in 0..accepted {
        assert!(next_message(&bob).await == (ada.id(), numbered(number)));
    }
}

#[tokio::test]
async fn a_burst_that_ends_the_rest_of_a_link_arrives_and_nothing_is_refused() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let sends = [(); 12].map(|()| ada.send_with(bob.id(), counting(900), Delivery::Unreliable));
    assert_eq!(futures::future::join_all(sends).await, vec![Ok(()); 12]);
    for _ in 0..12 {
        assert!(next_message(&bob).await == (ada.id(), counting(900)));
    }
    ada.send(bob.id(), "after").await.unwrap();
    assert_eq!(bob.stats().refused, 0);
}
