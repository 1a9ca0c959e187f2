use nearmesh_overlay::{
    Axis,
    report::{Change, Offset, Step, View},
};

use super::{PeerState::*, *};

#[test]
fn nothing_is_measured_in_an_empty_world() {
    let summary = Scene::new(Vec::new()).run(15).status.summary;
    assert_eq!((summary.peers, summary.awareness, summary.ghost, summary.links.max), (0, None, None, None));
}

#[test]
fn a_miss_is_named_and_counted_until_it_leaves_the_window() {
    let mut scene = Scene::pair();
    scene.reports[1].listing = Some(Vec::new());
    let frame = scene.run(20);
    assert_close(frame.status.summary.awareness, 0.5);
    assert_eq!((states(&frame), frame.status.missed_pairs), (vec![Aware, Missing], 1));
    assert_eq!((frame.misses[0].miss.id, frame.misses[0].miss.other, frame.misses[0].ongoing), (1, 0, true));

    scene.reports[1].listing = Some(vec![id(0)]);
    let frame = scene.run(5);
    assert_eq!((states(&frame), frame.misses[0].ongoing), (vec![Aware, Aware], false));
    let frame = scene.run(10);
    assert_eq!((frame.status.summary.awareness, frame.misses.len()), (Some(1.0), 0));
}

#[test]
fn a_late_enter_between_two_reports_is_timed_to_the_millisecond() {
    let mut scene = Scene::new(vec![standing(50.0, 50.0, []), standing(62.0, 50.0, [])]);
    scene.run(10);
    scene.reports = [(50.0, 1, 850), (59.0, 0, 500)]
        .into_iter()
        .map(|(x, other, age_ms)| Report {
            sequence: 10,
            changes: vec![Change { age_ms, other: id(other), entered: true }],
            ..standing(x, 50.0, [other])
        })
        .collect();
    scene.reports[1].steps = vec![Step { age_ms: 900, to: Offset::default(), aoi: None }];
    let frame = scene.run(5);
    assert_close(frame.totals.missed_seconds, 0.15);
    assert_close(frame.misses[0].miss.seconds, 0.15);
    assert_close(frame.status.summary.awareness_delay_ms.mean, (50.0 + 400.0) / 2.0);
}

#[test]
fn a_peer_that_stops_reporting_is_silent_and_not_aware_until_it_is_back() {
    let mut scene = Scene::pair();
    assert_eq!(states(&scene.run(10)), [Aware, Aware]);
    scene.muted = vec![1];
    assert_eq!(states(&scene.run(3)), [Aware, Silent]);
    let status = scene.run(12).status;
    assert_eq!((status.summary.peers, status.silent, status.scored, status.summary.awareness), (2, 1, 1, None));
    assert!(status.summary.ghost > Some(0.5), "its neighbour still lists it");

    scene.muted.clear();
    let frame = scene.run(15);
    assert_eq!((states(&frame), frame.status.summary.awareness), (vec![Aware, Aware], Some(1.0)));
}

#[test]
fn a_peer_that_never_reports_is_silent_unless_monitoring_is_off() {
    for (monitor, state) in [(true, Silent), (false, Unscored)] {
        let mut world = World::default();
        world.monitor = monitor;
        let mut scene = Scene::in_world(world, vec![Report::default()]);
        scene.muted = vec![0];
        let frame = scene.run(5);
        assert_eq!((states(&frame), frame.peers[0].ground), (vec![state], None));
    }
}

#[test]
fn scoring_goes_on_after_the_clock_is_set_back() {
    let mut scene = Scene::pair();
    scene.run(10);
    scene.now = scene.now - Duration::from_secs(3600);
    assert!(!scene.tracker.tick(scene.now));
    scene.reports[1].listing = Some(Vec::new());
    assert_eq!(states(&scene.run(5)), [Aware, Missing]);
}

#[test]
fn a_lost_report_is_no_miss() {
    let mut scene = Scene::pair();
    scene.run(10);
    scene.reports[1].sequence += 1;
    let frame = scene.run(8);
    assert_eq!((frame.totals.missed_seconds, frame.status.summary.ghost), (0.0, Some(0.0)));
    assert_eq!(states(&frame), [Aware, Aware]);
}

#[test]
fn a_dropped_peer_is_silent_and_then_forgotten() {
    let mut scene = Scene::pair();
    scene.run(10);
    scene.muted = vec![1];
    scene.tell(LobbyOutput::Dropped(id(1)));
    assert_eq!(states(&scene.run(1)), [Aware, Silent]);
    assert_eq!(states(&scene.run(5)), [Aware]);
}

#[test]
fn who_lists_a_peer_after_its_goodbye_has_a_ghost() {
    let mut scene = Scene::pair();
    scene.run(10);
    scene.muted = vec![1];
    scene.tell(LobbyOutput::Left(id(1)));
    let frame = scene.run(15);
    assert_eq!(frame.status.summary.peers, 1);
    assert_close(frame.status.summary.ghost, 1.0);
}

#[test]
fn staleness_is_the_time_since_the_place_shown_was_left() {
    let mut scene = Scene::pair();
    scene.run(10);
    let (observer, left_behind) = (scene.reports[0].position, scene.reports[1].position);
    scene.reports[1].position.x += 2.0;
    scene.reports[1].steps = vec![Step { age_ms: 300, to: Offset::default(), aoi: None }];
    scene.reports[0].views = vec![View { other: id(1), at: Offset::between(observer, left_behind), direct: false }];
    scene.run(1);
    scene.reports[0].views.clear();
    let frame = scene.run(4);
    assert_close(frame.status.summary.staleness_ms.mean, 300.0);
    let ring = frame.rings[3].expect("seven metres lie in the fourth of five rings");
    assert_close(ring.staleness_ms, 300.0);
    assert_eq!(ring.direct, 0.0);
}

#[test]
fn a_view_that_a_slow_clock_dates_before_the_move_is_fresh() {
    let mut scene = Scene::pair();
    scene.run(10);
    let ahead = Offset::between(scene.reports[0].position, Position::new(57.0, 50.0, 0.0));
    scene.reports[0].views = vec![View { other: id(1), at: ahead, direct: true }];
    scene.run(1);
    scene.reports[0].views.clear();
    scene.reports[1].position.x = 57.0;
    scene.reports[1].steps = vec![Step { age_ms: 990, to: Offset::default(), aoi: None }];
    assert_eq!(scene.run(5).status.summary.staleness_ms.mean, Some(0.0));
}

#[test]
fn costs_cover_the_window_alone() {
    let mut scene = Scene::pair();
    let spend = |scene: &mut Scene, links: u32| {
        for (report, round_trips) in scene.reports.iter_mut().zip([(1, 10_000), (3, 30_000)]) {
            let stats = &mut report.stats;
            (stats.links, stats.upload_kbps) = (links, f64::from(links) * 10.0);
            (stats.sent, stats.moves) = (stats.sent + 6, stats.moves + 2);
            (stats.received, stats.discarded) = (stats.received + 50, stats.discarded + u64::from(links));
            (report.round_trips, report.round_trip_sample) = (round_trips.0, vec![round_trips.1]);
        }
        scene.run(1).status.summary
    };
    let summary =
        [[30; 11], [5; 11]].concat().into_iter().map(|links| spend(&mut scene, links)).reduce(|_, newer| newer);
    let summary = summary.unwrap();
    assert_eq!((summary.links.mean, summary.links.max, summary.upload_kbps.max), (Some(5.0), Some(5.0), Some(50.0)));
    assert_eq!((summary.messages_per_move, summary.discard_rate), (Some(3.0), Some(0.1)));
    assert_close(summary.asr_ms.mean, 25.0);
}

#[test]
fn the_map_is_the_ground_whichever_axis_is_up() {
    let mut world = World::default();
    (world.up, world.origin) = (Axis::Y, [-100.0, -50.0]);
    let report = Report { position: Position::new(-20.0, 3.0, 40.0), ..standing(0.0, 0.0, []) };
    assert_eq!(Scene::in_world(world, vec![report]).run(5).peers[0].ground, Some([-20.0, 40.0]));
}
