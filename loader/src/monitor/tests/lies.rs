use nearmesh_overlay::report::{Change, MAX_LISTING, Offset, Step, View};
use proptest::prelude::*;

use super::{super::replay::MAX_PAIRS, PeerState::*, *};

#[test]
fn malformed_reports_are_counted_and_change_nothing() {
    let mut scene = Scene::pair();
    scene.run(10);
    for bytes in [Vec::new(), vec![0xff; 100], vec![0; 100_000], standing(f64::NAN, 0.0, []).encode()] {
        scene.tell(LobbyOutput::Report(id(0), bytes));
    }
    let frame = scene.run(5);
    assert_eq!((frame.totals.refused_reports, states(&frame)), (4, vec![Aware, Aware]));
}

#[test]
fn a_tiny_aoi_does_not_make_jumps_of_other_peers_moves() {
    let tiny = Report { aoi: 0.1, ..standing(150.0, 150.0, []) };
    let mut scene = Scene::new(vec![standing(50.0, 50.0, [1]), standing(55.0, 50.0, []), tiny]);
    for second in 0..20 {
        scene.reports.iter_mut().for_each(|report| report.position.y += f64::from(1 - second % 2 * 2));
        scene.run(1);
    }
    assert_close(scene.run(1).status.summary.awareness, 0.5);
}

#[test]
fn a_peer_that_teleports_in_and_out_of_a_crowd_is_set_aside_and_the_crowd_is_still_scored() {
    const CROWD: usize = 200;
    let crowd = (0..CROWD).map(|me| standing(50.0, 50.0, (0..CROWD).filter(move |&other| other != me)));
    let mut scene = Scene::new(crowd.chain([standing(150.0, 50.0, [])]).collect());
    scene.run(8);
    let there = Offset::between(Position::new(150.0, 0.0, 0.0), Position::new(50.0, 0.0, 0.0));
    let hop = |index: u16| Step { age_ms: 900 - index, to: [there, Offset::default()][index as usize % 2], aoi: None };
    scene.reports[CROWD].steps = (0..256).map(hop).collect();
    let frame = scene.run(5);
    assert_eq!((frame.peers[CROWD].state, frame.status.scored), (Silent, CROWD));
    assert_eq!(frame.status.summary.awareness, Some(1.0));
    assert_eq!(scene.run(12).peers[CROWD].state, Aware);
}

#[test]
fn a_peer_that_enters_strangers_for_ever_is_no_longer_scored() {
    let mut scene = Scene::pair();
    scene.run(5);
    scene.reports[1].listing = None;
    for second in 1..15usize {
        let enter = |number: usize| Change { age_ms: 0, other: id(second * 1024 + number), entered: true };
        scene.reports[1].changes = (0..1024).map(enter).collect();
        scene.run(1);
    }
    assert_eq!(states(&scene.run(1)), [Aware, Unscored]);
    assert_eq!(scene.tracker.replay.scorer.pairs(), 1);
}

#[test]
fn a_crowd_with_too_many_pairs_is_sampled_fairly() {
    const CROWD: usize = 1500;
    // Each lists the others in its own half, whatever the sample is.
    let half = |me: usize| (0..CROWD).filter(move |&other| other != me && other % 2 == me % 2);
    let mut scene = Scene::new((0..CROWD).map(|me| standing(50.0, 50.0, half(me))).collect());
    scene.run(1);
    scene.reports.iter_mut().for_each(|report| report.listing = None);
    let status = scene.run(7).status;
    assert!(scene.tracker.replay.scorer.pairs() <= MAX_PAIRS);
    assert!((50..CROWD).contains(&status.scored), "{} are scored", status.scored);
    assert_close(status.summary.awareness, 749.0 / 1499.0);
}

#[test]
fn a_flood_of_large_reports_leaves_room_for_small_ones() {
    let mut scene = Scene::pair();
    scene.run(5);
    let flood = Report { clock: scene.now, ..standing(150.0, 150.0, 0..MAX_LISTING) }.encode();
    for number in 2..4000 {
        scene.tell(LobbyOutput::Joined(id(number)));
        scene.tell(LobbyOutput::Report(id(number), flood.clone()));
    }
    let frame = scene.run(2);
    assert!(frame.totals.dropped_reports > 100);
    assert_eq!(states(&frame)[..2], [Aware, Aware]);
}

fn any_report() -> impl Strategy<Value = Report> {
    let other = || (0..4usize).prop_map(id);
    let offset = || {
        let metres = || prop_oneof![-20.0..20.0, -3e6..3e6];
        (metres(), metres()).prop_map(|(x, y)| Offset::between(Position::default(), Position::new(x, y, 0.0)))
    };
    let step = (any::<u16>(), offset(), prop::option::of(0.1..50.0));
    let steps = prop::collection::vec(step.prop_map(|(age_ms, to, aoi)| Step { age_ms, to, aoi }), 0..4);
    let change = (0..2000u16, other(), any::<bool>());
    let changes =
        prop::collection::vec(change.prop_map(|(age_ms, other, entered)| Change { age_ms, other, entered }), 0..4);
    let view = (other(), offset()).prop_map(|(other, at)| View { other, at, direct: true });
    let deeds = (steps, changes, prop::option::of(prop::collection::vec(other(), 0..6)), view);
    let clock = prop_oneof![any::<u64>(), (0..30_000_000u64).prop_map(|micros| START.as_micros() + micros)];
    (0..3u32, clock, 40.0..60.0, 0.1..50.0, deeds, any::<(u64, u16, u32)>()).prop_map(
        |(sequence, clock, x, aoi, (steps, changes, listing, view), (counter, round_trips, gauge))| {
            let mut report = Report { sequence, aoi, steps, changes, listing, round_trips, ..standing(x, 50.0, []) };
            (report.clock, report.views, report.round_trip_sample) =
                (Time::from_micros(clock), vec![view], vec![gauge]);
            let stats = &mut report.stats;
            (stats.sent, stats.received, stats.discarded, stats.links) = (counter, counter, !counter, gauge);
            report
        },
    )
}

fn any_news() -> impl Strategy<Value = LobbyOutput> {
    (0..4usize, 0..12, any_report()).prop_map(|(number, kind, report)| match kind {
        0 => LobbyOutput::Left(id(number)),
        1 => LobbyOutput::Dropped(id(number)),
        2 | 3 => LobbyOutput::Joined(id(number)),
        _ => LobbyOutput::Report(id(number), report.encode()),
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_news_gives_figures_in_range_and_leaves_nothing_behind(news in prop::collection::vec(any_news(), 0..200)) {
        let mut scene = Scene::new(Vec::new());
        for batch in news.chunks(10) {
            batch.iter().for_each(|news| scene.tell(news.clone()));
            let summary = scene.run(1).status.summary;
            for share in [summary.awareness, summary.ghost, summary.discard_rate].into_iter().flatten() {
                prop_assert!((0.0..=1.0).contains(&share), "{summary:?}");
            }
        }
        (0..4).for_each(|number| scene.tell(LobbyOutput::Dropped(id(number))));
        prop_assert_eq!(scene.run(10).peers.len(), 0);
        prop_assert_eq!(scene.tracker.replay.scorer.pairs(), 0);
    }
}
