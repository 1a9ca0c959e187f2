//! These open real WebRTC links: run them under `scripts/isolated`.

use std::net::TcpListener;

use crate::{Desk, Running, number};

fn serve(desk: &Desk, arguments: &str) -> (Running, String) {
    let mut loader = desk.start(&format!("serve --listen 127.0.0.1:0 --size 20 {arguments}"));
    let url = loader.first_line();
    (loader, url)
}

#[test]
fn a_swarm_sees_itself_over_either_transport_and_ignores_the_bots() {
    let desk = Desk::new();
    let (loader, url) = serve(&desk, "--bots 2");
    for (transport, driver) in [("webrtc", "lean"), ("webrtc", "crate"), ("hybrid", "lean")] {
        let workload = "--peers 6 --iterations 10 --period 300ms --grace 2 --chatter 5@200";
        let links = format!("--transport {transport} --driver {driver}");
        let summary = desk.summary(&format!("swarm --server {url} {workload} {links} --trace t.jsonl"));
        assert_eq!((&summary["transport"], number(&summary["peers"])), (&transport.into(), 6.0));
        assert!(number(&summary["awareness"]) > 0.9, "{summary}");
        assert!(number(&summary["chatter"]["delivered"]) > 0.9, "{summary}");
        assert!(number(&summary["direct_staleness_ms"]["p50"]) >= 0.0);
        assert_eq!(desk.events("t.jsonl", "move").len(), 60);
        assert!(desk.events("t.jsonl", "enter").iter().all(|enter| enter["other"].as_str().unwrap() < "6"));
    }
    assert_eq!(loader.interrupt().code, Some(0));
}

#[test]
fn a_swarm_outlives_its_loader_and_ctrl_c_writes_its_results() {
    let desk = Desk::new();
    let (loader, url) = serve(&desk, "");
    let swarm = desk.start(&format!("swarm --server {url} --peers 4 --iterations 0 --json s.json --trace t.jsonl"));
    desk.await_move("t.jsonl");
    drop(loader);
    let run = swarm.interrupt();
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    assert!(run.stdout.contains("real WebRTC links"), "{}", run.stdout);
    assert_eq!(desk.json("s.json")["interrupted"], true);
    assert_eq!(desk.events("t.jsonl", "quit").len(), 4);
}

#[test]
fn a_swarm_replays_a_movement_file_that_fits_the_loaders_world() {
    let desk = Desk::new();
    let (_loader, url) = serve(&desk, "");
    desk.write("far.csv", "t,id,x,y\n0,ada,1,1\n1,ada,25,1\n");
    desk.run(&format!("swarm --server {url} --movement far.csv")).failed_with(2, "line 3");
    desk.write("walk.csv", "t,id,x,y\n0,ada,1,1\n0.5,bob,2,2\n1,ada,2,1\n2,bob,3,2\n");
    desk.summary(&format!("swarm --server {url} --movement walk.csv --trace t.jsonl"));
    for kind in ["join", "move", "quit"] {
        let ids: Vec<_> = desk.events("t.jsonl", kind).into_iter().map(|event| event["id"].clone()).collect();
        assert_eq!(ids, ["ada", "bob"], "{kind}");
    }
}

#[test]
fn a_swarm_says_when_the_machine_saturates() {
    let desk = Desk::new();
    let (_loader, url) = serve(&desk, "--aoi 30");
    let peers = 2 + 2 * std::thread::available_parallelism().unwrap().get();
    let load = "--transport hybrid --period 50ms --iterations 40 --update-cost 20ms --shedding off --unlimited";
    let run = desk.run(&format!("swarm --server {url} --peers {peers} {load} --json s.json"));
    assert!(run.stderr.contains("this machine is saturated"), "{}", run.stderr);
    assert_eq!(desk.json("s.json")["machine"]["saturated"], true);
}

#[test]
fn no_loader_or_no_such_world_fails_the_run_and_writes_nothing() {
    let desk = Desk::new();
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = hangs_up.local_addr().unwrap();
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    desk.run(&format!("swarm --server http://{address} --json s.json")).failed_with(1, "no loader answers at");

    let (_loader, url) = serve(&desk, "");
    desk.run(&format!("swarm --server {url} --world atlantis --json s.json")).failed_with(1, "\"atlantis\"");
    assert!(!desk.path("s.json").exists());
}
