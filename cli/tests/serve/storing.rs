//! The store under crashes, a full disk and a damaged file.

use std::{collections::HashMap, thread};

use nearmesh_overlay::{Event, ObjectChange, ObjectError, ObjectEvent, Unsaved};

use super::{client::*, *};

const STORE_FAILED: Result<(), ObjectError> = Err(ObjectError::Unsaved(Unsaved::StoreFailed));

/// Each object's state, which is a number.
fn stored_numbers(loader: &Running) -> HashMap<String, u64> {
    let read = |line: Value| (line["id"].as_str().unwrap().to_owned(), line["state"].as_u64().unwrap());
    loader.call("GET", "main/objects", "").1.lines().map(|line| read(serde_json::from_str(line).unwrap())).collect()
}

/// Bans one subject after another until the loader is gone. Returns those that it confirmed.
fn ban_until_gone(url: &str, round: u8) -> Vec<String> {
    let ban =
        |subject: String| call(url, "PUT", &format!("main/bans/{subject}"), "").ok().map(|answer| (subject, answer.0));
    let answers = (0..100).map_while(|number| ban(format!("{round}-{number}")));
    answers.filter(|&(_, status)| status == 200).map(|(subject, _)| subject).collect()
}

/// Keeps five saves under way, and kills the loader once `count` are confirmed.
fn save_until_killed(mut loader: Running, round: u8, count: usize, confirmed: &mut HashMap<String, u64>) {
    let mut client = Client::joined(&loader, "ada", round);
    let ids = (0..5).map(|number| format!("{round}-{number}"));
    let mut open: HashMap<_, _> = ids.map(|id| (client.begin_create(&id, b"\x020"), (id, 0))).collect();
    let mut left = count;
    // What the loader confirmed just before its end is read too.
    loop {
        let event = client.step();
        let Some(Event::Object(ObjectEvent::Done(request, outcome))) = event else {
            if event.is_none() && !client.is_connected() {
                return assert_eq!(left, 0);
            }
            continue;
        };
        let (id, number) = open.remove(&request).unwrap();
        outcome.unwrap();
        confirmed.insert(id.clone(), number);
        let state = Some(format!("\x02{}", number + 1).as_bytes().into());
        client.peer.update_object(client.now(), &id, ObjectChange { state, ..ObjectChange::default() }).unwrap();
        open.insert(client.peer.save_object(client.now(), &id).unwrap(), (id, number + 1));
        if left == 1 {
            loader.process.0.kill().unwrap();
        }
        left = left.saturating_sub(1);
    }
}

#[test]
fn nothing_that_was_confirmed_is_lost_when_the_loader_is_killed() {
    let (site, mut saves, mut bans) = (site(), HashMap::new(), Vec::new());
    for round in 0..8 {
        let loader = Running::start(site.path());
        let url = loader.url.clone();
        let banning = thread::spawn(move || ban_until_gone(&url, round));
        save_until_killed(loader, round, 1 + 7 * usize::from(round), &mut saves);
        bans.extend(banning.join().unwrap());

        let loader = Running::start(site.path());
        let (stored, listed) = (stored_numbers(&loader), loader.json("main/bans"));
        assert!(saves.iter().all(|(id, number)| stored[id] >= *number), "{saves:?} {stored:?}");
        assert!(bans.iter().all(|subject| listed.as_array().unwrap().iter().any(|ban| ban["subject"] == **subject)));
    }
    assert!(!bans.is_empty() && saves.values().any(|&number| number > 5));
}

#[test]
fn a_damaged_store_is_left_alone_and_named_while_peers_still_join() {
    let site = site();
    let (path, notes) = (site.path().join("nearmesh.db"), "my notes\n".repeat(1000));
    fs::write(&path, &notes).unwrap();
    let loader = Running::start(site.path());
    assert!(loader.json("main")["store_error"].as_str().unwrap().contains("nearmesh.db is damaged"));
    assert_eq!(Client::joined(&loader, "ada", 1).create("note", b"\x01hi"), STORE_FAILED);
    for (method, path) in [("GET", "objects"), ("PUT", "objects"), ("GET", "bans"), ("PUT", "bans/eve")] {
        let (status, answer) = loader.call(method, &format!("main/{path}"), "");
        assert!(status == 503 && answer.contains("is damaged"), "{method} {path}: {answer}");
    }
    assert!(Client::new(&loader, "eve", 2).refusal().contains("this subject is banned"));
    assert_eq!(fs::read_to_string(&path).unwrap(), notes);
}

#[test]
#[cfg(unix)]
fn a_disk_with_no_room_fails_saves_and_keeps_those_before() {
    let site = site();
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap "" XFSZ; ulimit -f 200; exec "$0" "$@""#, env!("CARGO_BIN_EXE_nearmesh")]);
    let loader = Running::start_as(limited, site.path());
    let mut client = Client::joined(&loader, "ada", 1);
    let mut create = |number: usize| client.create(&number.to_string(), &[0; 4000]);
    let saved = (0..100).take_while(|&number| create(number).is_ok()).count();
    assert!((1..100).contains(&saved) && create(100) == STORE_FAILED);
    loader.await_status(|status| status["store_error"].is_string() && status["failed_object_writes"] == 2);
    Client::joined(&loader, "bob", 2);

    drop(loader);
    let status = Running::start(site.path()).json("main");
    assert!(status["stored_objects"] == saved && status["store_error"].is_null(), "{status}");
}
