use nearmesh::{JoinError, MAX_STATE, MoveError, StateError, Status};

use super::*;

#[tokio::test]
async fn a_join_that_fails_says_why() {
    let loader = loader().await;
    let url = loader.url();
    let failure = async |options| nearmesh::join(&url, options).await.unwrap_err();
    assert!(matches!(failure(at(5.0).world("nowhere")).await, JoinError::Refused(reason) if reason.contains("world")));
    assert!(matches!(failure(at(-5.0)).await, JoinError::Placement(MoveError::OutsideWorld { .. })));
    assert_eq!(failure(at(f64::NAN)).await, JoinError::Placement(MoveError::NotFinite));
    let too_large = StateError::TooLarge(MAX_STATE + 1);
    assert_eq!(failure(at(5.0).state(vec![0; MAX_STATE + 1])).await, JoinError::State(too_large));
    let elsewhere = nearmesh::join(&format!("{url}/no/such/path"), at(5.0)).await;
    assert_eq!(elsewhere.unwrap_err(), JoinError::LoaderUnreachable);
}

#[tokio::test]
async fn a_server_that_does_not_speak_tls_is_unreachable_over_https() {
    let loader = loader().await;
    let joined = nearmesh::join(&loader.url().replace("http:", "https:"), at(5.0)).await;
    assert_eq!(joined.unwrap_err(), JoinError::LoaderUnreachable);
}

#[test]
fn nothing_waits_for_a_runtime_that_has_shut_down() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (_loader, peer) = runtime.block_on(async {
        let loader = loader().await;
        let peer = nearmesh::join(&loader.url(), at(5.0)).await.unwrap();
        (loader, peer)
    });
    drop(runtime);
    assert_eq!(peer.status(), Status::Closed);
    futures::executor::block_on(async {
        while peer.next_event().await.is_some() {}
        peer.leave().await;
    });
}
