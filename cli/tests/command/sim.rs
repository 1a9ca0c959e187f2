use nearmesh_figures::Summary;
use nearmesh_sim::{Config, Uplink, seconds};

use crate::{Desk, number};

const SMALL: &str = "sim --size 50 --peers 20 --iterations 20";

#[test]
fn a_run_prints_its_summary_and_writes_it_with_a_trace() {
    let desk = Desk::new();
    let run = desk.run(&format!("{SMALL} --json out.json --trace out.jsonl"));
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    assert!(run.stdout.starts_with("cover-plus, 20 peers, simulated, 20 iterations"), "{}", run.stdout);

    let summary = desk.json("out.json");
    assert!(number(&summary["awareness"]) > 0.99);
    assert_eq!(summary["iterations"].as_array().unwrap().len(), 20);
    assert!(desk.events("out.jsonl", "join").iter().all(|join| number(&join["t"]) < 20.0));
    let moves = desk.events("out.jsonl", "move");
    assert_eq!(moves.len(), 20 * 20);
    assert!((20.0..20.5).contains(&number(&moves[0]["t"])));
    let views = desk.events("out.jsonl", "view").into_iter().filter(|view| number(&view["t"]) >= 20.0).count();
    assert!((1850..2150).contains(&views), "{views} views in 10 s");
}

#[test]
fn one_seed_gives_one_trace() {
    let desk = Desk::new();
    let faults =
        "--loss 0.05 --blocked-pairs 0.1 --crash 0.2@22s --partition 24s..26s --peers-per-cpu 4 --uplink 0.3@100";
    let traces = [1, 1, 2].map(|seed| desk.run(&format!("{SMALL} {faults} --seed {seed} --trace -")).stdout);
    assert_eq!(traces[0].matches("\"crash\"").count(), 4);
    assert!(traces[0] == traces[1] && traces[0] != traces[2]);
}

#[test]
fn an_uplink_that_nobody_has_changes_nothing_and_a_slow_one_adds_delay() {
    let desk = Desk::new();
    let trace = |flags| desk.run(&format!("{SMALL} --loss 0.05 --trace - {flags}")).stdout;
    assert!(trace("") == trace("--uplink 0@100"));
    let asr = |flags| number(&desk.summary(&format!("{SMALL} {flags}"))["asr_ms"]["mean"]);
    // A packet of 120 bytes takes 10 ms to leave, at each end.
    assert!(asr("--uplink 1@100") > asr("") + 15.0);
}

#[test]
fn chatter_is_in_the_summary_only_when_asked_for() {
    let desk = Desk::new();
    let (quiet, chatty) = (desk.summary(SMALL), desk.summary(&format!("{SMALL} --chatter 2@100")));
    assert!(quiet.get("chatter").is_none());
    assert_eq!(serde_json::from_value::<Summary>(quiet).unwrap().chatter, None);
    assert!(number(&chatty["chatter"]["delivered"]) > 0.99, "{chatty}");
    assert!((30.0..100.0).contains(&number(&chatty["chatter"]["delay_ms"]["p50"])), "{chatty}");
}

#[test]
fn the_command_of_a_config_replays_it() {
    let mut config = Config::default();
    (config.world.size, config.workload.peers, config.workload.iterations, config.workload.seed) = (50.0, 20, 30, 7);
    (config.network.loss, config.mixed_faults) = (0.01, Some(seconds(20.0)..seconds(30.0)));
    config.uplinks = [(0.1, 100.0), (0.2, 150.0), (0.7, 900.0)].map(|(share, kbps)| Uplink { share, kbps }).into();
    let replayed = Desk::new().summary(config.command().strip_prefix("nearmesh").unwrap());
    let summary = config.run().summary;
    assert_eq!(replayed["links_opened"], summary.links_opened);
    assert!((number(&replayed["messages_per_move"]) - summary.messages_per_move.unwrap()).abs() < 1e-9);
}

#[test]
fn a_movement_file_keeps_its_ids_times_and_places() {
    let desk = Desk::new();
    desk.write("walk.txt", "350\t1.0\t-2\t0\n100\t1.0\t-4.5\t0\n125\t2.0\t1\t1\n250\t2.0\t1\t2\n400\t2.0\t1\t3\n");
    let summary = desk.summary("sim --movement walk.txt --columns t,id,x,y --time-scale 0.04 --trace out.jsonl");
    assert_eq!((number(&summary["peers"]), number(&summary["awareness"])), (2.0, 1.0));
    let seen = |kind| {
        let brief = |event: serde_json::Value| format!("{} {:.2} {}", event["id"], number(&event["t"]), event["x"]);
        desk.events("out.jsonl", kind).into_iter().map(brief).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(seen("join"), r#""1.0" 0.00 -4.5, "2.0" 1.00 1.0"#);
    assert_eq!(seen("move"), r#""2.0" 6.00 1.0, "1.0" 10.00 -2.0, "2.0" 12.00 1.0"#);
    assert_eq!(seen("quit"), r#""1.0" 10.00 null, "2.0" 12.00 null"#);
}

#[test]
fn ctrl_c_ends_an_endless_run_with_its_results() {
    let desk = Desk::new();
    let running = desk.start("sim --size 50 --peers 20 --iterations 0 --json out.json --trace out.jsonl");
    desk.await_move("out.jsonl");
    let run = running.interrupt();
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    assert_eq!(desk.json("out.json")["interrupted"], true);
    assert_eq!(desk.events("out.jsonl", "quit").len(), 20);
}

#[test]
fn a_full_disk_fails_the_run_and_spares_the_summary() {
    let desk = Desk::new();
    let run = desk.run("sim --size 50 --peers 20 --iterations 0 --json out.json --trace /dev/full");
    assert_eq!(run.code, Some(1));
    assert!(run.stderr.contains("cannot write to /dev/full"), "{}", run.stderr);
    assert_eq!(desk.json("out.json")["interrupted"], true);
}

#[test]
fn a_summary_that_the_release_wrote_still_opens() {
    let summary: Summary = serde_json::from_str(include_str!("../../../tests/releases/summary.json")).unwrap();
    assert_eq!((summary.peers, summary.awareness, summary.iterations.unwrap().len()), (10, Some(1.0), 2));
}
