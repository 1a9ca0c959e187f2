//! The operator's routes, and what peers see of them.

use nearmesh_overlay::{Event, ObjectEvent};
use serde_json::json;

use super::{client::*, *};

#[test]
fn kicks_and_bans_shut_peers_out_also_after_a_restart() {
    const ODD: &str = "auth0|a/b '\"<é>";
    const ODD_BAN: &str = "main/bans/auth0%7Ca%2Fb%20'%22%3C%C3%A9%3E";
    let site = site();
    let loader = Running::start(site.path());
    let [mut kicked, mut banned, mut away] =
        [("ada", 1), (ODD, 2), (ODD, 3)].map(|(subject, seed)| Client::joined(&loader, subject, seed));
    let peers = loader.json("main/peers");
    assert_eq!(
        loader.json(&format!("main/peers?limit=1&after={}", peers[0]["id"].as_str().unwrap())),
        json!([peers[1]])
    );
    assert!(peers[2]["since"].as_str().unwrap().ends_with('Z') && !site.path().join("nearmesh.db").exists());

    away.peer.suspend(away.now());
    while away.is_connected() {
        away.step();
    }
    assert_eq!(loader.call("DELETE", &format!("main/peers/{}", kicked.peer.id()), "").0, 200);
    assert_eq!([0, 1].map(|_| loader.call("PUT", ODD_BAN, "").0), [200; 2]);
    assert!(kicked.refusal().contains("this peer was kicked") && banned.refusal().contains("this subject is banned"));

    drop(loader);
    let loader = Running::start(site.path());
    away.url.clone_from(&loader.url);
    away.peer.resume(away.now());
    assert!(away.refusal().contains("this subject is banned"), "its ticket is valid");
    assert!(Client::new(&loader, "ada", 1).refusal().contains("this peer was kicked"));
    assert_eq!((&loader.json("main/bans")[0]["subject"], &loader.json("main")["orders"]), (&json!(ODD), &json!(2)));

    assert_eq!(loader.call("DELETE", ODD_BAN, "").0, 200);
    drop(loader);
    Client::joined(&Running::start(site.path()), ODD, 4);
}

#[test]
fn an_announcement_reaches_a_peer_as_it_was_written() {
    let site = site();
    let loader = Running::start(site.path());
    let mut client = Client::joined(&loader, "ada", 1);
    let json = r#"{"text": "<b>Hello</b>", "n": 1.10}"#;
    assert_eq!(
        loader.call("POST", "main/announcements", &format!("\u{feff}{json}\r\n")),
        (200, r#"{"peers":1}"#.into())
    );
    client.until(|event| (event == Event::Announcement(json.into())).then_some(()));
}

#[test]
fn a_wrong_request_gets_its_status_and_a_reason() {
    let site = site();
    let loader = Running::start(site.path());
    let chair = r#"{"id":"chair","position":{"x":1,"y":2}}"#;
    for (method, path, body, status, reason) in [
        ("GET", "nowhere/peers", "", 404, "no world named"),
        ("GET", "main/peers?after=ada", "", 400, "twelve hex digits"),
        ("DELETE", "main/peers/ada", "", 400, "twelve hex digits"),
        ("DELETE", "main/peers/0123456789ab", "", 404, "is not connected"),
        ("PUT", "open/bans/ada", "", 409, "asks for no token"),
        ("PUT", &format!("main/bans/{}", "x".repeat(256)), "", 400, "at most 255 bytes"),
        ("PUT", "main/bans/%FF", "", 400, "UTF-8"),
        ("POST", "main/announcements", "Hello", 400, "must be JSON"),
        ("POST", "main/announcements", &"1".repeat(4097), 413, "at most 4096 bytes"),
        ("PUT", "open/objects", chair, 409, "max_stored_objects"),
        ("PUT", "main/objects", &format!("{chair}\n\n{chair}"), 400, "line 3: the id \"chair\" comes twice"),
        ("PUT", "main/objects", &format!("\n{}", chair.replace('1', "-1")), 400, "line 2: the position"),
        ("PUT", "main/objects?replase=true", chair, 400, "replase"),
    ] {
        let (given, answer) = loader.call(method, path, body);
        let error = serde_json::from_str::<Value>(&answer).unwrap()["error"].take();
        assert!(given == status && error.as_str().unwrap().contains(reason), "{method} {path}: {given} {answer}");
    }
    assert!(!site.path().join("nearmesh.db").exists());
    assert_eq!(loader.call("DELETE", "open/peers/0123456789ab?absent=true", "").0, 200);
}

#[test]
fn an_import_furnishes_a_world_and_an_export_restores_it() {
    let (first, second) = (site(), site());
    let loader = Running::start(first.path());
    let mut client = Client::joined(&loader, "ada", 1);
    client.create("note", b"\x02{\"text\":\"hi\"}").unwrap();
    let chair = "\u{feff}{\"id\":\"chair\",\"position\":{\"x\":1,\"y\":2}}\r\n\r\n";
    assert_eq!(loader.call("PUT", "main/objects", chair), (200, r#"{"imported":1}"#.into()));
    client
        .until(|event| matches!(event, Event::Object(ObjectEvent::Enter(seen)) if &*seen.id == "chair").then_some(()));
    let export = loader.call("GET", "main/objects", "").1;
    let lines = [
        r#"{"id":"chair","position":{"x":1.0,"y":2.0,"z":0.0}}"#,
        r#"{"id":"note","position":{"x":5.0,"y":5.0,"z":0.0},"creator":"ada","state":{"text":"hi"}}"#,
    ];
    assert_eq!(export.lines().collect::<Vec<_>>(), lines);
    loader.await_status(|status| status["stored_objects"] == 2 && status["object_writes"] == 2);

    let restored = Running::start(second.path());
    restored.call("PUT", "main/objects", &chair.replace("chair", "table"));
    assert_eq!(
        restored.json("main/objects/map"),
        json!({ "total": 1, "objects": [{ "id": "table", "creator": "", "ground": [1.0, 2.0] }] })
    );
    restored.call("PUT", "main/objects?replace=true", &export);
    assert_eq!(restored.call("GET", "main/objects", ""), (200, export));
}
