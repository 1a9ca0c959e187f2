use nearmesh::{Delivery, DirectoryError, MAX_PAGE, SendError};
use nearmesh_loader::Config;

use super::*;

#[tokio::test]
async fn a_directory_lists_and_reaches_those_far_away() {
    let mut config = Config::from(World::default());
    config.main_world().limits.directory = true;
    let loader = Loader::start("127.0.0.1:0".parse().unwrap(), config).await.unwrap();
    let ada = nearmesh::join(&loader.url(), at(5.0)).await.unwrap();
    let bob = nearmesh::join(&loader.url(), at(150.0)).await.unwrap();
    let (first, second) = (ada.id().min(bob.id()), ada.id().max(bob.id()));
    let page = async |after, limit| ada.online(after, limit).await.unwrap().iter().map(|it| it.id).collect::<Vec<_>>();
    assert_eq!(page(None, MAX_PAGE).await, [first, second]);
    assert_eq!(page(Some(first), 1).await, [second]);
    assert_eq!(ada.find("nobody").await, Ok(vec![]));

    ada.send_far(bob.id(), "come", Delivery::Reliable).await.unwrap();
    assert_eq!(next_message(&bob).await, (ada.id(), "come".into()));
    ada.leave().await;
    assert_eq!(ada.online(None, 1).try_take(), Some(Err(DirectoryError::Closed)));
}

#[tokio::test]
async fn a_world_without_one_says_so() {
    let loader = loader().await;
    let me = nearmesh::join(&loader.url(), at(5.0)).await.unwrap();
    assert_eq!(me.online(None, 1).await, Err(DirectoryError::NoDirectory));
    let far = me.send_far(PeerId::from_bytes([1; 6]), "hello", Delivery::Reliable);
    assert_eq!(far.await, Err(SendError::NoDirectory));
}
