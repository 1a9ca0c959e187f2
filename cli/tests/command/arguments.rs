use crate::Desk;

#[test]
fn a_wrong_call_says_what_was_expected_and_exits_with_2() {
    let desk = Desk::new();
    desk.write("bad.csv", "t,id,x,y\n0,a,1,1\n1,a,oops,1\n");
    desk.write("far.csv", "t,id,x,y\n0,a,1,1\n1,a,-3,1\n");
    for (arguments, message) in [
        ("sim --period 150", "with a unit"),
        ("sim --period 0s", "1ms or more"),
        ("sim --peers 0", "from 1 to"),
        ("sim --size NaN", "from 1 to"),
        ("sim --size -5", "from 1 to"),
        ("sim --loss 1.5", "from 0 to 1"),
        ("sim --method voronoi", "cover-plus, cover, von or kawahara"),
        ("sim --aoi 30 --max-aoi 20", "--max-aoi"),
        ("sim --crash 0.3", "such as 0.3@40s"),
        ("sim --uplink 200", "such as 0.25@200"),
        ("sim --uplink 25@200", "from 0 to 1 before the @"),
        ("sim --uplink 0.25@0", "after the @, in kbit/s"),
        ("sim --uplink 0.25@NaN", "after the @, in kbit/s"),
        ("sim --uplink 0.6@200 --uplink 0.6@500", "add up to 1.2"),
        ("sim --chatter 5", "such as 5@200"),
        ("sim --chatter 0@200", "before the @, in messages a second"),
        ("sim --chatter 5@2", "from 4 to 1048576 after the @"),
        ("sim --partition 50s..30s", "earlier time first"),
        ("sim --unlimited --max-links 8", "cannot be used with"),
        ("sim --after 500", "the run ends at 70 s"),
        ("sim --columns t,id,x,y", "--movement"),
        ("sim --movement absent.csv", "absent.csv"),
        ("sim --movement bad.csv", "bad.csv: line 3: x is \"oops\""),
        ("sim --movement far.csv --size 50", "far.csv: line 3: the position (-3, 1, 0) is outside"),
        ("sim --iterations 0 --json absent/summary.json", "--json cannot write to absent/summary.json"),
        ("sim --iterations 0 --trace .", "--trace cannot write to ."),
        ("sim --json same --trace ./same", "--json and --trace both name"),
        ("swarm", "--server"),
        ("swarm --server 127.0.0.1", "not the URL of a loader"),
    ] {
        desk.run(arguments).failed_with(2, message);
    }
}

#[test]
fn a_wrong_call_changes_no_file() {
    let desk = Desk::new();
    desk.write("walk.csv", "t,id,x,y\n0,a,1,1\n");
    desk.write("old.json", "earlier results");
    desk.run("sim --movement walk.csv --trace walk.csv").failed_with(2, "--movement and --trace both name");
    desk.run("sim --movement absent.csv --json old.json --trace new.jsonl").failed_with(2, "absent.csv");
    assert_eq!(desk.read("walk.csv"), "t,id,x,y\n0,a,1,1\n");
    assert_eq!(desk.read("old.json"), "earlier results");
    assert!(!desk.path("new.jsonl").exists());
}
