use nearmesh::{MAX_STATE, MoveError, NewObject, ObjectChange, ObjectError, ObjectLimit, Unsaved};

use super::*;

fn place(x: f64) -> Position {
    Position::new(x, 5.0, 0.0)
}

#[tokio::test]
async fn an_object_is_seen_claimed_changed_and_removed() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let ball = NewObject::at(place(6.0)).id("ball").pose([1, 2]).state("red");
    let created = ada.objects().create(ball.clone()).await.unwrap();
    assert_eq!((created.owner, &*created.creator), (Some(ada.id()), &*ada.id().to_string()));
    let entered = next(&bob, |event| if let Event::ObjectEnter(object) = event { Some(object) } else { None }).await;
    assert_eq!((entered.position, &entered.pose[..], entered.state), (place(6.0), &[1, 2][..], Some("red".into())));
    assert_eq!(bob.objects().create(ball.state("blue")).await, Ok(created));

    let change = ObjectChange::new().position(place(7.0)).state("green");
    assert_eq!(bob.objects().update("ball", change.clone()), Err(ObjectError::NotOwner));
    assert_eq!(bob.objects().claim("ball").await.unwrap().owner, Some(bob.id()));
    bob.objects().update("ball", change).unwrap();
    let changed = bob.objects().get("ball").unwrap();
    assert_eq!((changed.position, &changed.pose[..]), (place(7.0), &[1, 2][..]));
    assert_eq!(bob.objects().nearby_smooth(), std::slice::from_ref(&changed));
    next(&ada, |event| (event == Event::ObjectUpdate(changed.clone())).then_some(())).await;

    ada.objects().remove("ball").await.unwrap();
    next(&bob, |event| matches!(event, Event::ObjectExit(_)).then_some(())).await;
    assert_eq!((bob.objects().nearby(), ada.objects().get("ball")), (vec![], None));
}

#[tokio::test]
async fn a_lock_holds_until_its_owner_leaves() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let id = ada.objects().create(NewObject::at(place(6.0)).locked(true)).await.unwrap().id;
    until("Bob sees it", || bob.objects().get(&id).is_some()).await;
    assert_eq!(bob.objects().claim(&id).await, Err(ObjectError::Held));
    assert_eq!(bob.objects().remove(&id).await, Err(ObjectError::Held));
    ada.leave().await;
    until("Bob inherits it", || bob.objects().get(&id).is_some_and(|it| it.owner == Some(bob.id()) && !it.locked))
        .await;
    assert!(bob.objects().claim_locked(&id).await.unwrap().locked);
}

#[tokio::test]
async fn a_request_that_cannot_be_met_says_why() {
    let loader = loader().await;
    let me = nearmesh::join(&loader.url(), at(5.0)).await.unwrap();
    let (objects, new) = (me.objects(), || NewObject::at(place(6.0)));
    assert_eq!(objects.create(new().id("")).await, Err(ObjectError::BadId));
    assert_eq!(objects.create(new().pose([0; 65])).await, Err(MoveError::PoseTooLarge(65).into()));
    let too_large = new().state([0; MAX_STATE + 1]);
    assert_eq!(objects.create(too_large).await, Err(ObjectError::StateTooLarge(MAX_STATE + 1)));
    assert_eq!(objects.create(new().persistent(true)).await, Err(ObjectLimit::Stored(0).into()));
    assert_eq!(objects.claim("nothing").await, Err(ObjectError::NotNearby));
    let id = objects.create(new().state([0; MAX_STATE])).await.unwrap().id;
    assert_eq!(objects.save(&id).await, Err(Unsaved::NotPersistent.into()));
    me.leave().await;
    assert_eq!(objects.claim(&id).try_take(), Some(Err(ObjectError::Closed)));
    assert_eq!((objects.update(&id, ObjectChange::new()), objects.nearby()), (Err(ObjectError::Closed), vec![]));
}

#[tokio::test]
async fn what_is_asked_just_before_leaving_still_happens() {
    let loader = loader().await;
    let (ada, bob) = pair(&loader).await;
    let id = bob.objects().create(NewObject::at(place(6.0))).await.unwrap().id;
    until("Ada sees it", || ada.objects().get(&id).is_some()).await;
    let (removed, left) = (ada.objects().remove(&id), ada.objects().create(NewObject::at(place(7.0)).state("bye")));
    ada.leave().await;
    assert!(removed.await.is_ok());
    let left = left.await.unwrap().id;
    until("Bob has the new one alone", || bob.objects().nearby().iter().map(|it| &it.id).eq([&left])).await;
}
