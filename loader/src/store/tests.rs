use std::{fs, path::PathBuf};

use nearmesh_lobby::{Ban, ObjectWrite, StoredObject};
use nearmesh_overlay::{
    PeerId, Position, Time,
    rendezvous::{Order, Ruling, hash_subject},
    store::Run,
};
use rusqlite::Connection;

use super::*;

/// Written by the first release that had a store. It must open for ever.
const SCHEMA_1: &[u8] = include_bytes!("../../tests/fixtures/schema-1.db");
const ODD: &str = "o'); DROP TABLE bans; --\0\n\u{1F600}";

fn at(seconds: u64) -> Time {
    Time::from_micros((1_800_000_000 + seconds) * 1_000_000)
}

fn example() -> Saved {
    let [ada, bob] = [1, 2].map(|byte| PeerId::from_bytes([byte; 6]));
    let note = StoredObject {
        id: ODD.into(),
        creator: "ada".into(),
        position: Position::new(1.5, 2.25, -0.001),
        pose: vec![0, 255],
        state: Some(b"\x01hello".as_slice().into()),
        born: at(1),
        revision: at(2),
        runs: vec![Run { name: u32::MAX, edits: 3 }, Run { name: 4, edits: 5 }],
    };
    Saved {
        bans: vec![Ban { subject: ODD.into(), since: at(2) }],
        orders: vec![
            Order { issued: at(3), ruling: Ruling::Unban(hash_subject("bob")) },
            Order { issued: at(2), ruling: Ruling::Ban { subject: hash_subject(ODD), ids: vec![ada, bob] } },
            Order { issued: at(1), ruling: Ruling::Kick(ada) },
        ],
        objects: vec![StoredObject { id: "chair".into(), ..StoredObject::default() }, note],
    }
}

fn puts(objects: impl IntoIterator<Item = StoredObject>) -> Change {
    Change::Objects(objects.into_iter().map(|object| ObjectWrite::Put(object.into())).collect())
}

fn ban(subject: &str) -> Change {
    Change::Ban(Ban { subject: subject.into(), since: at(0) }, None)
}

fn scratch() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("nearmesh.db");
    (folder, path)
}

async fn open(path: &Path) -> (Store, Saved) {
    let (store, mut saved) = Store::open(path, vec!["main".into()]).await;
    (store, saved.remove("main").unwrap_or_default())
}

#[tokio::test]
async fn the_file_is_made_at_the_first_write_and_gives_back_what_each_world_wrote() {
    let (_folder, path) = scratch();
    let (store, saved) = open(&path).await;
    assert!(saved == Saved::default() && !path.exists());
    let Saved { bans, orders, objects } = example();
    let expired = Order { issued: Time::ZERO, ruling: Ruling::Kick(PeerId::from_bytes([9; 6])) };
    for change in [
        Change::Kick(expired),
        ban("bob"),
        puts([StoredObject { id: "gone".into(), ..StoredObject::default() }]),
        Change::Kick(orders[2].clone()),
        Change::Ban(bans[0].clone(), Some(orders[1].clone())),
        Change::Unban("bob".into(), Some(orders[0].clone())),
        puts(objects),
        Change::Objects(vec![ObjectWrite::Delete("gone".into())]),
    ] {
        store.write("main", change).await.unwrap();
    }
    store.write("other", ban("eve")).await.unwrap();
    assert_eq!(open(&path).await.1, example());
}

#[tokio::test]
async fn a_file_of_schema_1_opens_and_takes_writes() {
    let (_folder, path) = scratch();
    fs::write(&path, SCHEMA_1).unwrap();
    let (store, saved) = open(&path).await;
    assert_eq!((saved, store.write("main", ban("eve")).await), (example(), Ok(())));
}

#[tokio::test]
async fn a_damaged_foreign_or_newer_file_is_named_as_such_and_left_as_it_is() {
    let changed = |start: &[u8], sql: &str| {
        let (_folder, path) = scratch();
        fs::write(&path, start).unwrap();
        Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        fs::read(&path).unwrap()
    };
    let mut overwritten = SCHEMA_1.to_vec();
    overwritten[SCHEMA_1.len() - 4096..].fill(0xAA);
    for (bytes, expected) in [
        (b"x".to_vec(), "is damaged"),
        (b"my notes\n".repeat(1000), "is damaged"),
        (SCHEMA_1[..SCHEMA_1.len() / 2].to_vec(), "is damaged"),
        (overwritten, "is damaged"),
        (changed(SCHEMA_1, "UPDATE objects SET runs = x'01'"), "is damaged"),
        (changed(SCHEMA_1, "DROP TABLE orders"), "is damaged"),
        (changed(&[], "CREATE TABLE recipes (name)"), "is another program's database"),
        (changed(SCHEMA_1, "PRAGMA user_version = 2"), "has schema version 2"),
    ] {
        let (_folder, path) = scratch();
        let (opened_before, _) = open(&path).await;
        fs::write(&path, &bytes).unwrap();
        let (store, saved) = open(&path).await;
        let error = store.write("main", ban("eve")).await.unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert!(opened_before.write("main", ban("eve")).await.is_err());
        assert!(store.failure() == Some(error) && saved == Saved::default() && fs::read(&path).unwrap() == bytes);
    }
}

#[tokio::test]
async fn a_full_disk_stores_none_of_a_batch_and_writing_resumes_once_there_is_room() {
    let (_folder, path) = scratch();
    fs::write(&path, SCHEMA_1).unwrap();
    let (store, _) = open(&path).await;
    let database = store.database.clone().unwrap();
    let large = |number: u32| StoredObject { id: number.to_string().into(), ..example().objects[1].clone() };
    database.lock().await.limit_pages(20);
    let error = store.write("main", puts((0..5000).map(large))).await.unwrap_err();
    assert_eq!((&error.problem, store.failure()), (&Problem::Full, Some(error.clone())));
    assert_eq!(open(&path).await.1, example());
    database.lock().await.limit_pages(1 << 20);
    assert_eq!((store.write("main", puts((0..5000).map(large))).await, store.failure()), (Ok(()), None));
}

#[tokio::test]
async fn of_two_loaders_on_one_file_only_the_first_to_write_may() {
    let (_folder, path) = scratch();
    let (first, second) = (open(&path).await.0, open(&path).await.0);
    first.write("main", ban("ada")).await.unwrap();
    assert_eq!(second.write("main", ban("bob")).await.unwrap_err().problem, Problem::Shared);
    assert_eq!(first.write("main", ban("cy")).await, Ok(()));
}
