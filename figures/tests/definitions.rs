//! Each clause of the definitions, on a trace small enough to score by hand.

use nearmesh_figures::{
    AvatarId, Event,
    EventKind::{self, *},
    Rules, Score, Scorer, Tally,
};
use nearmesh_overlay::Position;

fn join(x: f64) -> EventKind {
    Join { position: Position::new(x, 0.0, 0.0), aoi: 10.0 }
}

fn step(x: f64) -> EventKind {
    Move { position: Position::new(x, 0.0, 0.0), aoi: None }
}

/// Avatar 0 stands at the origin and avatar 1 starts `apart` from it. The figures count from 10 s to 20 s.
fn tally(apart: f64, events: &[(f64, AvatarId, EventKind)]) -> Tally {
    let mut scorer = Scorer::new(Rules { after: Some(10.0), ..Rules::default() });
    for &(t, id, kind) in [(0.0, 0, join(0.0)), (0.0, 1, join(apart))].iter().chain(events) {
        scorer.handle(&Event { t, id, kind });
    }
    scorer.finish(20.0)
}

fn score(apart: f64, events: &[(f64, AvatarId, EventKind)]) -> Score {
    tally(apart, events).scores.remove(0)
}

#[track_caller]
fn assert_seconds(score: &Score, expected: [f64; 4]) {
    let found = [score.due, score.missed, score.listed, score.ghosted];
    let close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9);
    assert!(close, "due, missed, listed and ghosted are {found:?}, not {expected:?}");
}

#[test]
fn with_nobody_in_range_nothing_is_measured() {
    let score = score(10.001, &[]);
    assert_eq!((score.awareness(), score.ghost(), score.delay.mean_ms()), (None, None, None));
}

#[test]
fn pairs_are_ordered_and_the_edge_is_inside() {
    let score = score(10.0, &[(1.0, 0, Enter(1))]);
    assert_seconds(&score, [20.0, 10.0, 10.0, 0.0]);
    assert_eq!(score.longest_miss.map(|miss| (miss.id, miss.other, miss.t)), Some((1, 0, 10.0)));
}

#[test]
fn height_counts_in_the_distance() {
    let climb = Move { position: Position::new(8.0, 0.0, 7.0), aoi: None };
    assert_seconds(&score(8.0, &[(12.0, 1, climb)]), [4.0, 4.0, 0.0, 0.0]);
}

#[test]
fn a_pair_is_due_after_the_grace_and_its_delay_runs_from_the_start() {
    let score = score(12.0, &[(12.0, 1, step(9.0)), (12.1, 0, Enter(1)), (13.0, 1, Enter(0))]);
    assert_seconds(&score, [15.5, 0.75, 14.9, 0.0]);
    assert_eq!((score.delay.mean_ms(), score.arrival_delay.count()), (Some(550.0), 0));
}

#[test]
fn a_visit_that_ends_unlisted_counts_with_its_whole_length() {
    let score = score(12.0, &[(12.0, 1, step(9.0)), (14.0, 1, step(12.0))]);
    assert_eq!((score.never_listed, score.delay.mean_ms()), (2, Some(2000.0)));
}

#[test]
fn a_jump_is_given_time_to_settle_and_times_an_arrival() {
    let score = score(50.0, &[(12.0, 1, step(5.0)), (13.0, 0, Enter(1)), (16.0, 1, Enter(0))]);
    assert_seconds(&score, [10.0, 1.0, 11.0, 0.0]);
    assert_eq!((score.arrival_delay.mean_ms(), score.delay.count()), (Some(2500.0), 0));
}

#[test]
fn a_wider_aoi_is_a_jump_and_only_its_owner_sees_farther() {
    let widen = Move { position: Position::default(), aoi: Some(30.0) };
    assert_seconds(&score(20.0, &[(12.0, 0, widen)]), [5.0, 5.0, 0.0, 0.0]);
}

#[test]
fn a_ghost_begins_when_its_excuse_ends() {
    for (event, ghosted) in [(step(10.9), 0.0), (step(11.1), 7.75), (step(50.0), 5.0), (Quit, 7.75), (Crash, 3.0)] {
        assert_seconds(&score(9.0, &[(1.0, 0, Enter(1)), (12.0, 1, event)]), [4.0, 2.0, 10.0, ghosted]);
    }
}

#[test]
fn staleness_runs_from_when_the_place_shown_was_left() {
    for (shown, millis) in [(7.0, 0.0), (6.04, 500.0), (5.0, 1500.0), (3.0, 13_500.0)] {
        let view = View { other: 1, position: Position::new(shown, 0.0, 0.0) };
        let tally = tally(5.0, &[(12.0, 1, step(6.0)), (13.0, 1, step(7.0)), (13.5, 0, view)]);
        assert_eq!(tally.staleness.mean_ms(), Some(millis));
    }
}

#[test]
fn the_figures_count_from_the_first_move() {
    let mut scorer = Scorer::new(Rules::default());
    for (t, id, kind) in [(0.0, 0, join(0.0)), (0.0, 1, join(5.0)), (18.0, 1, step(6.0))] {
        scorer.handle(&Event { t, id, kind });
    }
    assert_seconds(&scorer.finish(20.0).scores[0], [4.0, 4.0, 0.0, 0.0]);
}
