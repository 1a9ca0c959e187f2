//! Seeing, claiming and inheriting.

use std::time::Duration;

use nearmesh_overlay::{NewObject, ObjectChange, ObjectError, ObjectEvent};
use nearmesh_sim::{Config, Fault, Script, seconds};

use crate::{Scene, at, moving, ms, note, row, seeds, stating, thing};

const ALL: [usize; 4] = [0, 1, 2, 3];

fn with_ball(config: Config) -> Scene {
    let mut scene = Scene::new(config);
    scene.create(0, thing("ball", 50.0)).unwrap();
    scene.wait_for_owner(&ALL, "ball", 0);
    scene.run_for(ms(3000));
    scene
}

fn group(seed: u64) -> Config {
    row(&[50.5, 52.0, 47.0, 55.0], seed)
}

#[test]
fn those_near_see_each_change_and_those_far_see_nothing() {
    let mut scene = with_ball(row(&[50.5, 52.0, 47.0, 55.0, 70.0], 1));
    assert_eq!(scene.update(1, "ball", moving(51.0)), Err(ObjectError::NotOwner));
    scene
        .update(0, "ball", ObjectChange { pose: Some(vec![7]), state: Some(b"red"[..].into()), ..moving(51.0) })
        .unwrap();
    scene.wait_for_owner(&ALL, "ball", 0);
    let ball = scene.seen(3, "ball").unwrap();
    assert_eq!((ball.position, &ball.pose[..], ball.state.as_deref()), (at(51.0), &[7][..], Some(&b"red"[..])));
    assert_eq!(*ball.creator, scene.simulation.peer(0).unwrap().id().to_string());
    assert!(scene.news.iter().all(|&(peer, _)| peer != 4));
    assert_eq!(scene.claim(4, "ball"), Err(ObjectError::NotNearby));
}

#[test]
fn avatars_on_opposite_sides_that_cannot_see_each_other_share_an_object() {
    let mut scene = Scene::new(row(&[40.5, 59.5], 1));
    scene.create(0, thing("ball", 50.0)).unwrap();
    scene.wait_for_owner(&[0, 1], "ball", 0);
    scene.claim(1, "ball").unwrap();
    scene.wait_for_owner(&[0, 1], "ball", 1);
}

#[test]
fn an_avatar_that_sees_further_than_the_owner_has_the_object_as_soon_as_it_is_in_sight() {
    for aoi in [16.0, 20.0, 24.0, 40.0] {
        let mut scene = Scene::new(row(&[40.5], 1));
        scene.create(0, thing("ball", 50.0)).unwrap();
        scene.simulation.add(Script::new("far-sighted", scene.simulation.now(), at(49.5 + aoi)).with_aoi(aoi));
        scene.wait(ms(8000), |scene| scene.agreed_owner(&[0, 1], "ball") == Some(0));
    }
}

#[test]
fn a_claim_takes_at_most_three_round_trips_on_its_route() {
    let mut worst = 0.0_f64;
    for (seed, blocked_pairs) in seeds().flat_map(|seed| [(seed, 0.0), (seed, 0.3)]) {
        let mut config = row(&[50.5, 52.0, 47.0, 55.0, 44.0, 48.0, 53.0, 56.0], seed);
        config.network.blocked_pairs = blocked_pairs;
        let mut scene = with_ball(config);
        for claimant in [1, 2, 3, 0, 4, 5, 6, 7, 0] {
            let (owner, peer) = (scene.seen(claimant, "ball").unwrap().owner, scene.simulation.peer(claimant).unwrap());
            let hops = peer.insight().contacts.iter().find(|contact| Some(contact.id) == owner).unwrap().hops;
            let began = scene.simulation.now();
            scene.claim(claimant, "ball").unwrap();
            worst = worst.max((scene.simulation.now() - began).div_duration_f64(ms(80) * hops.into()));
            scene.wait_for_owner(&[0, 1, 2, 3, 4, 5, 6, 7], "ball", claimant);
            scene.run_for(ms(300));
        }
    }
    println!("a claim: {worst:.2} round trips");
    assert!(worst <= 3.0, "{worst}");
}

#[test]
fn of_claims_that_lock_at_one_instant_exactly_one_succeeds() {
    for seed in seeds() {
        let mut scene = with_ball(group(seed));
        let requests =
            [1, 2, 3].map(|peer| scene.simulation.with_peer(peer, |peer, now| peer.claim_object(now, "ball", true)));
        let outcomes: Vec<_> =
            [1, 2, 3].into_iter().zip(requests).map(|(peer, request)| scene.outcome(peer, request)).collect();
        assert_eq!(outcomes.iter().filter(|outcome| **outcome == Err(ObjectError::Held)).count(), 2, "{outcomes:?}");
        let winner = 1 + outcomes.iter().position(Result::is_ok).unwrap();
        scene.wait_for_owner(&ALL, "ball", winner);
        assert_eq!(scene.remove(0, "ball"), Err(ObjectError::Held));
        scene.update(winner, "ball", ObjectChange { locked: Some(false), ..ObjectChange::default() }).unwrap();
        scene.wait_for_owner(&ALL, "ball", winner);
        scene.claim(0, "ball").unwrap();
    }
}

/// The longest that the three others took to agree on the heir. Only the nearest of them ever owns the object.
fn succession(fault: Fault, loader_is_up: bool) -> Duration {
    let took = seeds().map(|seed| {
        let mut scene = with_ball(group(seed));
        if !loader_is_up {
            scene.simulation.inject(Fault::LoaderDown);
        }
        scene.update(0, "ball", ObjectChange { locked: Some(true), ..stating(b"last") }).unwrap();
        scene.run_for(ms(200 + 110 * seed));
        scene.news.clear();
        scene.simulation.inject(fault.clone());
        scene.run_for(ms(1));
        let took = scene.wait(ms(10_000), |scene| scene.agreed_owner(&[1, 2, 3], "ball").is_some());
        scene.run_for(ms(3000));
        let heir = scene.simulation.peer(1).unwrap().id();
        let is_orderly = |(_, news): &(usize, ObjectEvent)| matches!(news, ObjectEvent::Update(ball) if ball.owner.is_none_or(|owner| owner == heir));
        assert!(scene.news.iter().all(is_orderly), "seed {seed}: {:?}", scene.news);
        let ball = scene.seen(3, "ball").unwrap();
        assert_eq!((ball.locked, ball.state.as_deref()), (false, Some(&b"last"[..])));
        took
    });
    took.max().unwrap()
}

#[test]
fn an_orphan_has_its_heir_within_a_second_of_a_goodbye_and_six_of_a_crash() {
    for loader_is_up in [true, false] {
        let [goodbye, crash] = [Fault::QuitPeer(0), Fault::CrashPeer(0)].map(|fault| succession(fault, loader_is_up));
        println!("an heir, loader up {loader_is_up}: {goodbye:?} after a goodbye, {crash:?} after a crash");
        assert!(goodbye <= ms(1000) && crash <= ms(6000), "{goodbye:?}, {crash:?}");
    }
}

#[test]
fn an_owner_that_walks_off_hands_over_and_the_last_to_go_takes_the_object_with_it() {
    let walker = |name, start: f64, from: f64| {
        let steps =
            (1..=100).map(move |step| (seconds(from + 0.1 * f64::from(step)), at(start + 0.3 * f64::from(step))));
        Script::new(name, seconds(0.0), at(start)).with_moves(steps)
    };
    let mut config = row(&[], 1);
    config.plan.as_mut().unwrap().scripts = vec![walker("first", 51.0, 12.0), walker("second", 48.0, 25.0)];
    let mut scene = Scene::new(config);
    scene.create(0, thing("ball", 50.0)).unwrap();
    scene.create(0, note("note", 50.0)).unwrap();
    scene.run_for(ms(12_000));
    assert_eq!([scene.agreed_owner(&[1], "ball"), scene.agreed_owner(&[1], "note")], [Some(1); 2]);
    assert_eq!(scene.seen(0, "ball"), None);
    scene.update(1, "note", stating(b"second")).unwrap();
    scene.run_for(ms(20_000));
    let newcomer = scene.join(50.0);
    scene.wait(ms(5000), |scene| scene.agreed_owner(&[newcomer], "note") == Some(newcomer));
    assert_eq!(scene.seen(newcomer, "note").unwrap().state.as_deref(), Some(&b"second"[..]));
    assert_eq!(scene.seen(newcomer, "ball"), None);
}

#[test]
fn an_object_outlasts_its_creator_and_a_latecomer_gets_its_newest_state() {
    let mut scene = with_ball(group(1));
    scene.claim(2, "ball").unwrap();
    scene.update(2, "ball", stating(b"new")).unwrap();
    scene.simulation.inject(Fault::QuitPeer(0));
    let newcomer = scene.join(49.0);
    scene.wait_for_owner(&[1, 2, 3, newcomer], "ball", 2);
}

#[test]
fn creating_an_id_that_is_there_yields_that_object_even_straight_after_joining() {
    for persistent in [false, true] {
        let mut scene = Scene::new(row(&[50.0], 1));
        let first = scene.create(0, NewObject { persistent, ..thing("ball", 51.0) }).unwrap();
        let newcomer = scene.join(49.0);
        scene.wait(ms(2000), |scene| scene.simulation.peer(newcomer).is_some_and(|peer| peer.world().is_some()));
        let second = scene.create(newcomer, NewObject { persistent, ..thing("ball", 45.0) }).unwrap();
        assert_eq!((second.position, second.creator), (first.position, first.creator));
        scene.wait_for_owner(&[0, newcomer], "ball", 0);
    }
}

#[test]
fn a_copy_that_was_cut_off_does_not_bring_a_removed_object_back_and_the_id_can_be_used_again() {
    for new in [thing("ball", 50.0), note("ball", 50.0)] {
        let mut scene = Scene::new(group(1));
        scene.create(0, new.clone()).unwrap();
        scene.wait_for_owner(&ALL, "ball", 0);
        scene.simulation.inject(Fault::IsolatePeer(0, ms(90_000)));
        scene.remove(1, "ball").unwrap();
        scene.wait(ms(1000), |scene| (1..4).all(|peer| scene.seen(peer, "ball").is_none()));
        scene.update(0, "ball", stating(b"late")).unwrap();
        scene.news.clear();
        scene.run_for(ms(110_000));
        assert!(scene.news.iter().all(|&(peer, _)| peer == 0), "{:?}", scene.news);
        assert_eq!(scene.seen(0, "ball"), None);
        scene.create(2, new).unwrap();
        scene.wait_for_owner(&ALL, "ball", 2);
    }
}

#[test]
fn a_peer_that_is_cut_off_for_a_while_does_not_come_back_as_the_owner() {
    for fault in [Fault::IsolatePeer(1, ms(9000)), Fault::FreezePeer(1, ms(9000))] {
        let mut scene = with_ball(group(1));
        scene.update(0, "ball", ObjectChange { locked: Some(true), ..ObjectChange::default() }).unwrap();
        scene.simulation.inject(fault);
        scene.run_for(ms(25_000));
        assert_eq!(scene.agreed_owner(&ALL, "ball"), Some(0));
    }
}

#[test]
fn an_id_that_is_removed_and_created_again_at_once_is_the_new_object_for_all() {
    let mut scene = with_ball(group(1));
    scene.simulation.with_peer(1, |peer, now| {
        peer.remove_object(now, "ball").unwrap();
        peer.create_object(now, thing("ball", 53.0)).unwrap();
    });
    scene.wait_for_owner(&ALL, "ball", 1);
    assert_eq!(scene.seen(0, "ball").unwrap().position, at(53.0));
}

#[test]
fn of_two_copies_that_a_split_has_carried_apart_one_remains() {
    let mut scene = Scene::new(row(&[50.0, 38.0, 62.0], 1));
    scene.create(1, thing("ball", 47.0)).unwrap();
    scene.wait_for_owner(&[0, 1], "ball", 1);
    scene.simulation.inject(Fault::IsolatePeer(1, ms(12_000)));
    scene.simulation.add(Script::new("onlooker", scene.simulation.now() + ms(12_000), at(35.0)));
    scene.update(1, "ball", moving(41.0)).unwrap();
    scene.wait(ms(7000), |scene| scene.agreed_owner(&[0], "ball") == Some(0));
    scene.update(0, "ball", moving(61.0)).unwrap();
    scene.wait_for_owner(&[2], "ball", 2);
    scene.run_for(ms(25_000));
    assert_eq!((scene.seen(0, "ball"), scene.seen(1, "ball")), (None, None));
    assert_eq!((scene.seen(3, "ball"), scene.agreed_owner(&[2], "ball")), (None, Some(2)));
}

#[test]
fn a_newcomer_that_has_seen_the_owner_inherits_within_a_second_of_its_goodbye() {
    for new in [thing("ball", 50.0), note("ball", 50.0)] {
        let mut scene = Scene::new(row(&[50.0], 1));
        scene.create(0, new).unwrap();
        let newcomer = scene.join(52.0);
        scene.wait_for_owner(&[newcomer], "ball", 0);
        scene.simulation.inject(Fault::QuitPeer(0));
        scene.wait(ms(1000), |scene| scene.agreed_owner(&[newcomer], "ball") == Some(newcomer));
    }
}
