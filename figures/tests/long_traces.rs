//! Seeded traces with everything in them: misses, ghosts, jumps, mixed AOIs, quits, crashes and second lives.

use std::collections::BTreeSet;

use nearmesh_figures::{Event, EventKind, Rules, Scorer, Tally, TraceWriter};
use nearmesh_overlay::Position;
use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};

const AVATARS: usize = 24;
const RADII: [f64; 3] = [6.0, 10.0, 20.0];

/// Applications that put a pair right only now and then. Times and places lie on a lattice, so that ties are common.
fn sloppy_world(seed: u64) -> Vec<Event> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut below = |limit: usize| rng.next_u32() as usize % limit;
    // Each one's AOI, and its places with the newest last.
    let mut avatars: Vec<Option<(f64, Vec<Position>)>> = vec![None; AVATARS];
    let (mut listed, mut events) = (BTreeSet::new(), Vec::new());
    for turn in 0..400_000 {
        let (me, other, dice) = (below(AVATARS), below(AVATARS), below(20_000));
        let anywhere = Position::new(below(80) as f64 / 2.0, below(80) as f64 / 2.0, below(3) as f64);
        let (radius, theirs) = (RADII[below(RADII.len())], avatars[other].as_ref().map(|(_, path)| path.as_slice()));
        let shown = theirs.map(|path| path[path.len().saturating_sub(1 + below(3))]);
        let theirs = theirs.map(|path| path[path.len() - 1]);
        let kind = if let Some((aoi, path)) = &mut avatars[me] {
            let here = path[path.len() - 1];
            let near = theirs.is_some_and(|there| me != other && here.distance(there) <= *aoi * 1.05);
            let mut stride = |from: f64| (from + below(5) as f64 / 2.0 - 1.0).clamp(0.0, 40.0);
            let onward = Position::new(stride(here.x), stride(here.y), here.z);
            match (dice, listed.contains(&(me, other)), shown) {
                (0, ..) => EventKind::Quit,
                (1, ..) => EventKind::Crash,
                (2..4, ..) => EventKind::Move { position: anywhere, aoi: None },
                (4..6, ..) => EventKind::Move { position: onward, aoi: Some(radius) },
                (6..400, ..) => EventKind::Move { position: onward, aoi: None },
                (400..1000, true, Some(position)) => EventKind::View { other: other as u64, position },
                (1000..5000, false, _) if near => EventKind::Enter(other as u64),
                (1000..3000, true, _) if !near => EventKind::Exit(other as u64),
                _ => continue,
            }
        } else if dice < 100 {
            EventKind::Join { position: anywhere, aoi: radius }
        } else {
            continue;
        };
        match (kind, &mut avatars[me]) {
            (EventKind::Join { position, aoi }, avatar) => *avatar = Some((aoi, vec![position])),
            (EventKind::Move { position, aoi }, Some((radius, path))) => {
                *radius = aoi.unwrap_or(*radius);
                path.push(position);
            }
            (EventKind::Enter(_), _) => _ = listed.insert((me, other)),
            (EventKind::Exit(_), _) => _ = listed.remove(&(me, other)),
            (EventKind::Quit | EventKind::Crash, avatar) => {
                *avatar = None;
                listed.retain(|&(observer, _)| observer != me);
            }
            _ => {}
        }
        events.push(Event { t: f64::from(turn / 64) / 64.0, id: me as u64, kind });
    }
    events
}

/// The total at each of `graces`, cut after every so many events.
fn score(events: &[Event], graces: &[f64], cut_every: usize) -> Tally {
    let mut scorer = Scorer::new(Rules { graces: graces.into(), jump: RADII[0], ..Rules::default() });
    let mut total = Tally::default();
    for (index, event) in events.iter().enumerate() {
        scorer.handle(event);
        if (index + 1).is_multiple_of(cut_every) {
            total += &scorer.cut(event.t);
        }
    }
    total += &scorer.finish(events[events.len() - 1].t);
    total
}

#[track_caller]
fn assert_close(found: Option<f64>, expected: f64, tolerance: f64) {
    assert!(found.is_some_and(|found| (found - expected).abs() <= tolerance), "{found:?} is not {expected}");
}

/// The values are those of an independent scorer that subtracts whole spans of time from each other.
#[test]
fn the_figures_are_those_of_an_independent_scorer() {
    let runs = [
        (1, [(0.984_543_822_7, 0.058_976_842_1), (0.999_291_534_9, 0.006_123_644_5)], [890.6, 1828.1, 1031.2]),
        (2, [(0.984_448_351_1, 0.048_115_071_5), (0.999_205_380_0, 0.004_761_150_4)], [890.6, 1656.2, 1062.5]),
    ];
    for (seed, shares, p95s) in runs {
        let Tally { scores, staleness, .. } = score(&sloppy_world(seed), &[0.25, 2.85], usize::MAX);
        for (score, (awareness, ghost)) in scores.iter().zip(shares) {
            assert_close(score.awareness(), awareness, 1e-9);
            assert_close(score.ghost(), ghost, 1e-9);
        }
        for (samples, p95) in [&scores[0].delay, &scores[0].arrival_delay, &staleness].into_iter().zip(p95s) {
            assert_close(samples.quantile_ms(0.95), p95, p95 / 1000.0);
        }
    }
}

#[test]
fn neither_cuts_nor_other_graces_change_a_score() {
    let events = sloppy_world(3);
    let (alone, among) = (score(&events, &[1.0], usize::MAX), score(&events, &[0.25, 1.0, 2.85], 500));
    let (alone, among) = (&alone.scores[0], &among.scores[1]);
    assert_close(among.awareness(), alone.awareness().unwrap(), 1e-9);
    assert_close(among.ghost(), alone.ghost().unwrap(), 1e-9);
    assert_eq!((among.delay.quantiles(), among.longest_miss), (alone.delay.quantiles(), alone.longest_miss));
}

#[test]
fn samples_of_the_observers_add_up_to_the_whole() {
    let events = sloppy_world(4);
    let part = |parity: u64| {
        let mut scorer = Scorer::new(Rules { jump: RADII[0], ..Rules::default() });
        for event in &events {
            scorer.handle(event);
            scorer.set_observes(event.id, event.id % 2 == parity);
        }
        scorer.finish(events[events.len() - 1].t)
    };
    let (mut both, whole) = (part(0), score(&events, &[0.25], usize::MAX));
    both += &part(1);
    assert_close(both.scores[0].awareness(), whole.scores[0].awareness().unwrap(), 1e-9);
    assert_close(both.scores[0].ghost(), whole.scores[0].ghost().unwrap(), 1e-9);
}

#[test]
fn nothing_stays_on_record_once_everyone_has_left() {
    let mut scorer = Scorer::new(Rules::default());
    sloppy_world(5).iter().for_each(|event| _ = scorer.handle(event));
    assert!(scorer.pairs() > 0);
    (0..AVATARS as u64).for_each(|id| _ = scorer.handle(&Event { t: 100.0, id, kind: EventKind::Quit }));
    scorer.cut(110.0);
    assert_eq!(scorer.pairs(), 0);
}

#[test]
fn a_trace_has_one_line_an_event_and_keeps_names_as_text() {
    let mut bytes = Vec::new();
    let mut trace = TraceWriter::new(&mut bytes, vec!["a\"\n".into()]);
    let position = Position::new(1.0, 0.1 + 0.2, 0.0);
    for kind in [EventKind::Join { position, aoi: 10.0 }, EventKind::Enter(7), EventKind::Crash] {
        trace.write(&Event { t: 1.5, id: 0, kind }).unwrap();
    }
    trace.finish().unwrap();
    let expected = [
        r#"{"t":1.5,"event":"join","id":"a\"\n","x":1.0,"y":0.30000000000000004,"z":0.0,"aoi":10.0}"#,
        r#"{"t":1.5,"event":"enter","id":"a\"\n","other":"7"}"#,
        r#"{"t":1.5,"event":"crash","id":"a\"\n"}"#,
    ];
    assert_eq!(String::from_utf8(bytes).unwrap().lines().collect::<Vec<_>>(), expected);
}
