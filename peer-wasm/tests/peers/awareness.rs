use futures::StreamExt;
use nearmesh::{
    MAX_POSE, MAX_STATE, MoveError, StateError, Status,
    internal::{self, Hooks, Hub},
};

use super::*;

#[tokio::test]
async fn position_pose_and_state_reach_a_neighbour_until_it_walks_off() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let state = Data::from(vec![7; MAX_STATE]);
    ada.move_with_pose(Position::new(6.0, 7.0, 1.5), &[9; MAX_POSE]).unwrap();
    ada.set_state(state.clone()).unwrap();
    let complete = |event| match event {
        Event::Update(avatar) if avatar.state.is_some() && !avatar.pose.is_empty() => Some(avatar),
        _ => None,
    };
    let seen = next(&bob, complete).await;
    assert_eq!((seen.id, seen.position), (ada.id(), Position::new(6.0, 7.0, 1.5)));
    assert_eq!((ada.state(), bob.get(ada.id()).unwrap().state), (Some(state.clone()), Some(state.clone())));
    assert_eq!((seen.pose, seen.state), (vec![9; MAX_POSE], Some(state)));

    ada.move_to(Position::new(30.0, 5.0, 0.0)).unwrap();
    until("Ada is out of sight", || bob.nearby().is_empty()).await;
    bob.set_aoi(25.0).unwrap();
    until("a wider AOI finds her again", || bob.nearby().len() == 1).await;
    assert_eq!((ada.nearby(), ada.get(bob.id())), (vec![], None));
}

#[tokio::test]
async fn what_is_past_a_limit_is_refused_at_the_call() {
    let loader = loader().await;
    let ada = nearmesh::join(&loader.url(), at(5.0)).await.unwrap();
    assert_eq!(ada.set_state(vec![0; MAX_STATE + 1]), Err(StateError::TooLarge(MAX_STATE + 1)));
    assert_eq!(ada.move_with_pose(Position::default(), &[0; MAX_POSE + 1]), Err(MoveError::PoseTooLarge(MAX_POSE + 1)));
    assert_eq!(ada.move_to(Position::new(f64::NAN, 0.0, 0.0)), Err(MoveError::NotFinite));
    assert!(matches!(ada.move_to(Position::new(-1.0, 0.0, 0.0)), Err(MoveError::OutsideWorld { .. })));
    assert!(matches!(ada.set_aoi(51.0), Err(MoveError::AoiOutOfRange { .. })));
    assert_eq!((ada.position(), ada.aoi()), (Position::new(5.0, 5.0, 0.0), 10.0));
}

#[tokio::test]
async fn leaving_ends_the_events_and_the_verbs() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    ada.leave().await;
    assert_eq!(ada.events().collect::<Vec<_>>().await.last(), Some(&Event::Status(Status::Closed)));
    assert_eq!(ada.move_to(Position::default()), Err(MoveError::Closed));
    ada.leave().await;
    until("Ada is gone", || bob.nearby().is_empty()).await;
}

#[tokio::test]
async fn an_avatar_leaves_with_its_last_handle() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let clone = ada.clone();
    drop(ada);
    clone.send(bob.id(), "still here").await.unwrap();
    drop(clone);
    until("Ada is gone", || bob.nearby().is_empty()).await;
}

#[tokio::test]
async fn peers_on_a_hub_link_with_each_other_and_with_outsiders() {
    let (loader, hub) = (loader().await, Hub::default());
    let mut peers = vec![nearmesh::join(&loader.url(), at(5.0)).await.unwrap()];
    for x in [6.0, 7.0] {
        let hooks = Hooks { hub: Some(hub.clone()), ..Hooks::default() };
        let (peer, joined) = internal::start(&loader.url(), at(x), hooks).unwrap();
        joined.await.unwrap();
        peers.push(peer);
    }
    for (one, other) in [(0, 1), (1, 2), (2, 0)] {
        until_linked(&peers[one], &peers[other]).await;
        peers[one].send(peers[other].id(), "hello").await.unwrap();
        assert_eq!(next_message(&peers[other]).await, (peers[one].id(), "hello".into()));
    }
}
