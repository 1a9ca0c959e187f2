//! What a world allows, and what is refused.

use nearmesh_overlay::{Method, MoveError, NewObject, ObjectError, ObjectLimit, Position, Unsaved, store::ObjectRules};
use nearmesh_sim::{Config, Fault};

use crate::{STORING, Scene, moving, ms, note, row, stating, thing};

fn under(object_rules: ObjectRules) -> Scene {
    Scene::new(Config { object_rules, ..row(&[50.5, 52.0, 47.0], 1) })
}

#[test]
fn nothing_is_stored_until_a_world_turns_that_on() {
    let mut scene = under(ObjectRules::default());
    assert_eq!(scene.create(0, note("note", 50.0)), Err(ObjectLimit::Stored(0).into()));
    scene.create(0, thing("ball", 50.0)).unwrap();
    assert_eq!(scene.save(0, "ball"), Err(Unsaved::NotPersistent.into()));
    scene.wait_for_owner(&[0, 1, 2], "ball", 0);
}

#[test]
fn past_a_limit_the_call_says_which() {
    let mut scene = under(ObjectRules { max_stored: 3, max_each: 2, open: true });
    for id in ["a", "b"] {
        scene.create(0, note(id, 150.0)).unwrap();
        scene.create(2, thing(&id.repeat(2), 50.0)).unwrap();
    }
    assert_eq!(scene.create(0, note("c", 150.0)), Err(ObjectLimit::Each(2).into()));
    assert_eq!(scene.create(2, thing("cc", 50.0)), Err(ObjectLimit::Each(2).into()));
    scene.create(1, note("c", 50.0)).unwrap();
    assert_eq!(scene.create(1, note("d", 50.0)), Err(ObjectLimit::Stored(3).into()));
    scene.remove(1, "c").unwrap();
    scene.create(1, note("d", 50.0)).unwrap();
}

#[test]
fn what_does_not_fit_is_refused_at_once() {
    let mut scene = under(STORING);
    let mut refusal = |new| scene.create(0, new).unwrap_err();
    assert_eq!(
        [refusal(thing("", 50.0)), refusal(thing(&"x".repeat(129), 50.0))],
        [ObjectError::BadId, ObjectError::BadId]
    );
    assert!(matches!(refusal(thing("a", 500.0)), ObjectError::Placement(MoveError::OutsideWorld { .. })));
    assert_eq!(
        refusal(NewObject { position: Position::new(f64::NAN, 0.0, 0.0), ..thing("a", 0.0) }),
        MoveError::NotFinite.into()
    );
    assert_eq!(refusal(NewObject { pose: vec![0; 65], ..thing("a", 50.0) }), MoveError::PoseTooLarge(65).into());
    assert_eq!(
        refusal(NewObject { state: Some(vec![0; 4098].into()), ..thing("a", 50.0) }),
        ObjectError::StateTooLarge(4097)
    );
    scene
        .create(0, NewObject { state: Some(vec![0; 4097].into()), pose: vec![0; 64], ..note(&"x".repeat(128), 50.0) })
        .unwrap();
    scene.wait_for_owner(&[0, 1, 2], &"x".repeat(128), 0);
}

#[test]
fn where_objects_are_not_open_others_keep_them_but_cannot_change_them() {
    for new in [thing("mine", 50.0), note("mine", 50.0)] {
        let mut scene = under(ObjectRules { open: false, ..STORING });
        scene.create(0, new).unwrap();
        for step in 1..=5 {
            scene.update(0, "mine", moving(50.0 + 0.1 * f64::from(step))).unwrap();
            scene.run_for(ms(60));
        }
        scene.wait_for_owner(&[0, 1, 2], "mine", 0);
        assert_eq!(
            [scene.claim(1, "mine"), scene.remove(1, "mine")],
            [Err(ObjectError::Forbidden), Err(ObjectError::Forbidden)]
        );
        scene.simulation.inject(Fault::QuitPeer(0));
        let newcomer = scene.join(45.0);
        scene.wait_for_owner(&[1, 2, newcomer], "mine", 1);
        assert_eq!(scene.seen(newcomer, "mine").unwrap().position.x, 50.5);
        assert_eq!(scene.update(1, "mine", stating(b"theirs")), Err(ObjectError::Forbidden));
    }
}

#[test]
fn a_baseline_has_no_objects() {
    let mut config = row(&[50.0], 1);
    (config.world.method, config.world.monitor) = (Method::Von, true);
    assert_eq!(Scene::new(config).create(0, thing("ball", 50.0)), Err(ObjectError::Unsupported));
}
