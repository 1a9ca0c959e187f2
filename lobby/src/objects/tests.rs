//! The store alone, against peers that ask for what they should not.

use nearmesh_overlay::{
    Position,
    store::{Area, Fact, Run},
};

use super::*;

const NOW: Time = Time::from_micros(1_000_000_000);
const ADA: PeerId = PeerId::from_bytes([1; 6]);
const BOB: PeerId = PeerId::from_bytes([2; 6]);
const CORNER: Area = Area { least: [0, 0], greatest: [1, 1] };

fn store_of(open: bool, stored: Option<Vec<StoredObject>>) -> ObjectStore {
    let mut store = ObjectStore::new(World::default(), ObjectRules { max_stored: 1000, max_each: 2, open }, stored);
    [ADA, BOB].into_iter().for_each(|member| store.welcome(member));
    assert_eq!(frames(&mut store).len(), 2);
    store
}

fn frames(store: &mut ObjectStore) -> Vec<(PeerId, FromStore)> {
    std::iter::from_fn(|| store.poll_frame()).collect()
}

fn object(id: &str) -> StoredObject {
    StoredObject {
        id: id.into(),
        creator: "ada".into(),
        position: Position::new(1.0, 1.0, 0.0),
        ..StoredObject::default()
    }
}

fn content(id: &str) -> Content {
    object(id).to_content(&World::default()).unwrap()
}

fn edited(from: &Content, name: u32) -> Content {
    Content { runs: [&from.runs[..], &[Run { name, edits: 1 }]].concat(), ..from.clone() }
}

/// Asks for all at once, and returns the verdicts in the order of the requests.
fn write(store: &mut ObjectStore, member: PeerId, changes: Vec<Change>) -> Vec<Verdict> {
    for (request, change) in (0..).zip(changes) {
        let subject = if member == ADA { "ada" } else { "bob" };
        assert!(store.handle_frame(NOW, member, Some(subject), ToStore::Write { request, change }));
    }
    while store.poll_writes(NOW).is_some() {
        store.handle_written(NOW, true);
    }
    let answer = |(_, frame)| {
        if let FromStore::Written { request, verdict, .. } = frame { Some((request, verdict)) } else { None }
    };
    let mut answers: Vec<_> = frames(store).into_iter().filter_map(answer).collect();
    answers.sort_by_key(|&(request, _)| request);
    answers.into_iter().map(|(_, verdict)| verdict).collect()
}

#[test]
fn nobody_learns_of_a_change_before_it_is_on_disk() {
    let mut store = store_of(true, Some(Vec::new()));
    store.handle_frame(NOW, BOB, None, ToStore::Watch(CORNER));
    store.handle_frame(NOW, ADA, None, ToStore::Write { request: 1, change: Change::Create(content("a")) });
    assert_eq!(store.poll_writes(NOW).unwrap().len(), 1);
    assert_eq!((frames(&mut store), store.objects().len()), (Vec::new(), 0));
    store.handle_written(NOW, true);
    assert!(matches!(frames(&mut store)[..], [(ADA, FromStore::Written { .. }), (BOB, FromStore::News { .. })]));
    assert_eq!(*store.objects().next().unwrap().creator, ADA.to_string(), "the store names the creator");
}

#[test]
fn limits_hold_within_one_batch() {
    let creates = ["a", "a", "b", "c"].map(|id| Change::Create(content(id)));
    let verdicts = write(&mut store_of(true, Some(Vec::new())), ADA, creates.into());
    assert_eq!(verdicts, [Verdict::Done, Verdict::Exists, Verdict::Done, Verdict::CreatorFull]);
}

#[test]
fn only_a_descendant_of_the_stored_version_is_saved_and_a_replay_changes_nothing() {
    let mut store = store_of(true, Some(vec![object("a")]));
    let first = edited(&content("a"), 1);
    let saves = [first.clone(), edited(&content("a"), 2), edited(&first, 3), first].map(Change::Save);
    assert_eq!(write(&mut store, BOB, saves.into()), [Verdict::Done, Verdict::Overruled, Verdict::Done, Verdict::Done]);
    assert_eq!(store.objects().next().unwrap().runs.last().unwrap().name, 3);
}

#[test]
fn what_was_meant_for_a_removed_object_leaves_its_successor_alone() {
    let mut store = store_of(true, Some(vec![object("a")]));
    let remove = || Change::Remove { id: "a".into(), born: Time::ZERO };
    let changes = vec![remove(), Change::Create(content("a")), Change::Save(edited(&content("a"), 1)), remove()];
    assert_eq!(write(&mut store, ADA, changes), [Verdict::Done, Verdict::Done, Verdict::Removed, Verdict::Done]);
    assert_eq!(store.objects().map(|object| object.runs.len()).collect::<Vec<_>>(), [0]);
}

#[test]
fn a_repeated_create_does_not_undo_a_removal_even_one_from_before_a_restart() {
    let mut store = store_of(true, Some(vec![object("a")]));
    let repeat = |id, micros| Change::Create(Content { born: NOW + Duration::from_micros(micros), ..content(id) });
    let remove = Change::Remove { id: "a".into(), born: Time::ZERO };
    let changes = vec![remove, repeat("a", 1), repeat("b", 0), repeat("c", 1), repeat("a", 1000)];
    let verdicts = write(&mut store, ADA, changes);
    assert_eq!(verdicts, [Verdict::Done, Verdict::Removed, Verdict::Removed, Verdict::Done, Verdict::Done]);
}

#[test]
fn where_objects_are_not_open_only_the_creator_writes() {
    let mut store = store_of(false, Some(vec![object("a")]));
    let changes = || vec![Change::Save(edited(&content("a"), 1)), Change::Remove { id: "a".into(), born: Time::ZERO }];
    assert_eq!(write(&mut store, BOB, changes()), [Verdict::Forbidden; 2]);
    assert_eq!(write(&mut store, ADA, changes()), [Verdict::Done; 2]);
}

#[test]
fn what_is_oversized_or_too_frequent_is_dropped() {
    let mut store = store_of(true, Some(Vec::new()));
    let create = |content| ToStore::Write { request: 1, change: Change::Create(content) };
    for frame in [
        ToStore::Watch(Area { least: [i32::MIN; 2], greatest: [i32::MAX; 2] }),
        ToStore::Look(vec!["a".into(); MAX_LOOKS + 1]),
        create(Content { state: Some(vec![0; 4098].into()), ..content("a") }),
        create(Content { at: [-1, 0, 0], ..content("a") }),
    ] {
        assert!(!store.handle_frame(NOW, ADA, None, frame));
    }
    assert_eq!(
        (0..1000).filter(|_| store.handle_frame(NOW, ADA, None, create(content("a")))).count(),
        WRITE_BURST as usize
    );
}

#[test]
fn a_full_area_comes_a_window_at_a_time() {
    let large = |number: u32| StoredObject { state: Some(vec![0; 4097].into()), ..object(&number.to_string()) };
    let (mut store, mut count) = (store_of(true, Some((0..100).map(large).collect())), 0);
    store.handle_frame(NOW, ADA, None, ToStore::Watch(CORNER));
    while let [(ADA, FromStore::News { facts, pauses })] = &frames(&mut store)[..] {
        count += facts.iter().filter(|fact| matches!(fact, Fact::Stored { .. })).count();
        assert!(facts.len() <= 12 && *pauses == (count < 100));
        store.handle_frame(NOW, ADA, None, ToStore::Next);
    }
    assert_eq!(count, 100);
}

#[test]
fn a_store_that_could_not_be_read_says_nothing_is_absent_and_writes_nothing() {
    let mut store = store_of(true, None);
    assert!(!store.handle_frame(NOW, ADA, None, ToStore::Look(vec!["a".into()])));
    assert_eq!(store.begin_import(NOW, vec![object("a")], false), Err(ImportError::Unreadable));
}

#[test]
fn an_import_is_all_or_nothing_and_keeps_the_rest_unless_it_replaces() {
    let mut store = store_of(true, Some(vec![object("old")]));
    let outside = StoredObject { position: Position::new(-1.0, 0.0, 0.0), ..object("b") };
    for bad in [outside, object("a"), object("")] {
        assert!(matches!(store.begin_import(NOW, vec![object("a"), bad], false), Err(ImportError::Invalid(1, _))));
    }
    let many = (0..1000).map(|number| object(&number.to_string())).collect();
    assert_eq!(store.begin_import(NOW, many, false), Err(ImportError::TooMany(1000)));
    for (replace, count) in [(false, 2), (true, 1)] {
        store.begin_import(NOW, vec![object("a")], replace).unwrap();
        store.handle_written(NOW, true);
        assert_eq!(store.objects().len(), count);
    }
}

fn ask_to(store: &mut ObjectStore, change: Change) {
    assert!(store.handle_frame(NOW, ADA, Some("ada"), ToStore::Write { request: 1, change }));
}

#[test]
fn a_shared_store_denies_an_object_only_after_a_check_that_began_after_the_question() {
    let mut store = store_of(true, Some(Vec::new())).shared();
    store.begin_check();
    store.handle_frame(NOW, BOB, None, ToStore::Look(vec!["a".into()]));
    ask_to(&mut store, Change::Save(edited(&content("a"), 1)));
    store.end_check(NOW, true);
    assert_eq!((store.poll_writes(NOW), frames(&mut store)), (None, Vec::new()));

    store.begin_check();
    store.adopt(NOW, &ObjectWrite::Put(object("a").into()));
    store.end_check(NOW, true);
    assert!(
        matches!(&frames(&mut store)[..], [(BOB, FromStore::News { facts, .. })] if matches!(facts[..], [Fact::Stored { .. }]))
    );
    assert_eq!(store.poll_writes(NOW).unwrap().len(), 1);
}

#[test]
fn a_batch_that_is_overtaken_is_judged_again_against_the_others_writes() {
    let mut store = store_of(true, Some(vec![object("a")])).shared();
    ask_to(&mut store, Change::Create(content("b")));
    store.begin_check();
    store.end_check(NOW, true);
    assert_eq!(store.poll_writes(NOW).unwrap().len(), 1);
    store.handle_overtaken();
    store.adopt(NOW, &ObjectWrite::Put(object("c").into()));
    assert_eq!(store.poll_writes(NOW), None);
    assert!(matches!(frames(&mut store)[..], [(ADA, FromStore::Written { verdict: Verdict::CreatorFull, .. })]));
}

#[test]
fn a_shared_store_that_is_cut_off_fails_writes_and_calls_no_object_absent() {
    let mut store = store_of(true, Some(vec![object("known")])).shared();
    ["known", "unknown"].into_iter().for_each(|id| ask_to(&mut store, Change::Save(edited(&content(id), 1))));
    store.handle_frame(NOW, BOB, None, ToStore::Look(vec!["unknown".into()]));
    store.begin_check();
    assert_eq!(store.end_check(NOW, false), 2);
    let answers = frames(&mut store);
    assert!(matches!(
        answers[..],
        [(ADA, FromStore::Written { verdict: Verdict::Failed, fact: Fact::Stored { .. }, .. })]
    ));
    assert!(!store.has_writes());

    store.begin_check();
    store.end_check(NOW, true);
    assert!(matches!(frames(&mut store)[..], [(BOB, FromStore::News { .. })]));
}
