//! Persistent objects and the loader's store.

use nearmesh_lobby::StoredObject;
use nearmesh_overlay::{NewObject, ObjectError, Position, Unsaved};
use nearmesh_sim::{Fault, Script, seconds};

use crate::{Scene, at, moving, ms, note, row, stating, thing};

fn with_note() -> Scene {
    let mut scene = Scene::new(row(&[50.5, 52.0, 47.0], 1));
    scene.create(0, note("note", 50.0)).unwrap();
    assert_eq!(scene.stored_state("note").unwrap(), b"first");
    scene.wait_for_owner(&[0, 1, 2], "note", 0);
    scene
}

#[test]
fn a_save_is_on_disk_when_it_resolves_and_is_there_for_whoever_comes_after_a_restart() {
    let mut scene = with_note();
    scene.update(0, "note", stating(b"second")).unwrap();
    assert_eq!(scene.save(1, "note"), Err(ObjectError::NotOwner));
    scene.save(0, "note").unwrap();
    assert_eq!(scene.stored_state("note").unwrap(), b"second");
    scene.simulation.inject(Fault::Crash(1.0));
    scene.simulation.inject(Fault::LoaderUp { same_key: false });
    let newcomer = scene.join(55.0);
    scene.wait(ms(2000), |scene| {
        scene.seen(newcomer, "note").is_some_and(|note| note.state.as_deref() == Some(b"second"))
    });
    scene.claim(newcomer, "note").unwrap();
    scene.remove(newcomer, "note").unwrap();
    assert_eq!(scene.stored_state("note"), None);
}

#[test]
fn changes_are_stored_unasked_and_by_a_peer_that_leaves() {
    let mut scene = with_note();
    scene.update(0, "note", stating(b"second")).unwrap();
    scene.wait(ms(2000), |scene| scene.stored_state("note").unwrap() == b"second");
    scene.simulation.inject(Fault::CrashPeer(1));
    scene.simulation.inject(Fault::CrashPeer(2));
    scene.update(0, "note", stating(b"third")).unwrap();
    scene.simulation.inject(Fault::QuitPeer(0));
    scene.wait(ms(500), |scene| scene.stored_state("note").unwrap() == b"third");
}

#[test]
fn an_object_that_moves_in_every_frame_is_written_at_a_bounded_rate() {
    let (mut scene, mut revisions) = (with_note(), Vec::new());
    for frame in 0..600 {
        scene.update(0, "note", moving(50.0 + (f64::from(frame) / 60.0).sin())).unwrap();
        scene.run_for(ms(16));
        revisions.push(scene.simulation.stored_objects().next().unwrap().revision);
    }
    revisions.dedup();
    assert!((3..=5).contains(&revisions.len()), "{revisions:?}");
}

#[test]
fn with_the_loader_down_objects_are_shared_and_saves_reject_and_all_is_stored_once_it_is_back() {
    let mut scene = with_note();
    scene.simulation.inject(Fault::LoaderDown);
    for round in 0..12 {
        scene.claim(round % 3, "note").unwrap();
        scene.update(round % 3, "note", stating(&[round as u8])).unwrap();
        scene.wait_for_owner(&[0, 1, 2], "note", round % 3);
    }
    assert_eq!(scene.save(2, "note"), Err(Unsaved::NoAnswer.into()));
    assert_eq!(scene.create(0, note("other", 50.0)), Err(Unsaved::NoAnswer.into()));
    assert_eq!(scene.remove(0, "note"), Err(Unsaved::NoAnswer.into()));
    scene.create(0, thing("ball", 50.0)).unwrap();
    scene.simulation.inject(Fault::LoaderUp { same_key: false });
    scene.wait(ms(8000), |scene| scene.stored_state("note").unwrap() == [11]);
    let newcomer = scene.join(49.0);
    scene.wait_for_owner(&[0, 1, 2, newcomer], "note", 2);
    scene.wait_for_owner(&[0, 1, 2, newcomer], "ball", 0);
}

#[test]
fn a_version_that_does_not_descend_from_the_stored_one_loses_to_it() {
    let mut scene = with_note();
    scene.simulation.inject(Fault::IsolatePeer(0, ms(15_000)));
    scene.update(0, "note", stating(b"lost")).unwrap();
    scene.wait(ms(7000), |scene| scene.agreed_owner(&[1, 2], "note") == Some(1));
    scene.update(1, "note", stating(b"saved")).unwrap();
    scene.save(1, "note").unwrap();
    scene.wait(ms(25_000), |scene| scene.agreed_owner(&[0, 1, 2], "note").is_some());
    assert_eq!(scene.seen(0, "note").unwrap().state.as_deref(), Some(&b"saved"[..]));
}

#[test]
fn a_full_disk_is_a_clear_error_and_loses_nothing() {
    let mut scene = with_note();
    scene.simulation.set_disk_full(true);
    scene.update(0, "note", stating(b"second")).unwrap();
    let failed = Err(Unsaved::StoreFailed.into());
    assert_eq!(
        [scene.save(0, "note"), scene.create(1, note("other", 50.0)), scene.remove(1, "note")],
        [failed.clone(), failed.clone(), failed]
    );
    scene.wait_for_owner(&[0, 1, 2], "note", 0);
    assert_eq!(scene.stored_state("note").unwrap(), b"first");
    scene.simulation.set_disk_full(false);
    scene.wait(ms(4000), |scene| scene.stored_state("note").unwrap() == b"second");
}

#[test]
fn an_import_reaches_those_nearby_and_overrules_what_they_hold() {
    let mut scene = with_note();
    scene.update(0, "note", stating(b"unsaved")).unwrap();
    let creator = scene.seen(0, "note").unwrap().creator;
    let state = Some(b"restored"[..].into());
    scene.simulation.import_objects(vec![
        StoredObject { id: "note".into(), creator, position: at(51.0), state, ..StoredObject::default() },
        StoredObject { id: "chair".into(), position: at(47.0), ..StoredObject::default() },
    ]);
    scene.wait_for_owner(&[0, 1, 2], "chair", 2);
    scene.wait_for_owner(&[0, 1, 2], "note", 0);
    assert_eq!(scene.seen(1, "note").unwrap().state.as_deref(), Some(&b"restored"[..]));
}

#[test]
fn a_place_full_of_large_objects_arrives_whole() {
    let mut scene = Scene::new(row(&[50.0], 1));
    let object = |number: u32| StoredObject {
        id: number.to_string().into(),
        position: at(45.0 + f64::from(number) / 100.0),
        state: Some(vec![1; 4000].into()),
        ..StoredObject::default()
    };
    scene.simulation.import_objects((0..500).map(object).collect());
    let newcomer = scene.join(51.0);
    scene.wait(ms(10_000), |scene| {
        scene.simulation.peer(newcomer).is_some_and(|peer| peer.nearby_objects().len() == 500)
    });
}

#[test]
fn hundreds_of_creates_at_once_are_all_stored() {
    let mut scene = Scene::new(row(&[50.0], 1));
    let create = |number: u32| {
        scene.simulation.with_peer(0, |peer, now| peer.create_object(now, note(&number.to_string(), 52.0)))
    };
    let requests: Vec<_> = (0..900).map(create).collect();
    assert!(requests.into_iter().all(|request| scene.outcome(0, request).is_ok()));
    assert_eq!(scene.simulation.stored_objects().count(), 900);
}

#[test]
fn an_object_on_the_edge_of_a_world_whose_side_is_no_whole_millimetre_is_kept() {
    let mut config = row(&[55.0], 1);
    config.world.size = 60.0006;
    let mut scene = Scene::new(config);
    let position = Position::new(60.0006, 50.0, 0.0);
    assert_eq!(scene.create(0, NewObject { position, ..note("note", 0.0) }).unwrap().position, position);
    scene.run_for(ms(2000));
    assert!(scene.seen(0, "note").is_some());
}

#[test]
fn an_object_that_is_removed_while_a_peer_is_just_out_of_range_is_not_there_when_that_comes_back() {
    for away in 0..12 {
        let far = 64.0 + f64::from(away);
        let way = |step: u32| (far - 0.3 * f64::from(step.abs_diff(80).saturating_sub(30))).max(56.0);
        let steps = (0..200).map(|step| (seconds(9.0 + 0.1 * f64::from(step)), at(way(step))));
        let mut config = row(&[45.0], 1);
        config.plan.as_mut().unwrap().scripts.push(Script::new("walker", seconds(0.0), at(56.0)).with_moves(steps));
        let mut scene = Scene::new(config);
        scene.create(0, note("note", 49.9)).unwrap();
        scene.simulation.run_until(seconds(17.0));
        scene.remove(0, "note").unwrap();
        scene.simulation.inject(Fault::CrashPeer(0));
        scene.simulation.run_until(seconds(30.0));
        assert_eq!(scene.seen(1, "note"), None, "from {far} m");
    }
}
