//! `nearmesh serve`, as it is called.

mod client;
mod operating;
mod storing;

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{Child, Command, Stdio},
};

use serde_json::Value;

struct Serving(Child);

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// The command, with `config` as its file, and the folder that holds it.
fn serve(config: &str, arguments: &str) -> (Command, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("worlds.toml"), config).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_nearmesh"));
    command
        .env("RUST_LOG", "off")
        .env("XDG_STATE_HOME", folder.path().join("state"))
        .current_dir(&folder)
        .args(["serve", "--config", "worlds.toml"])
        .args(arguments.split_whitespace());
    (command, folder)
}

fn failure(config: &str, arguments: &str) -> (i32, String) {
    let output = serve(config, arguments).0.output().unwrap();
    assert!(output.stdout.is_empty());
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// Each served world's name and method.
fn worlds(config: &str, arguments: &str) -> Vec<String> {
    let (mut command, _folder) = serve(config, arguments);
    let mut serving = Serving(command.args(["--listen", "localhost:0"]).stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(serving.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let answer = ureq::get(format!("{url}/api/worlds")).config().proxy(None).build().call().unwrap();
    let worlds: Vec<Value> = serde_json::from_reader(answer.into_body().into_reader()).unwrap();
    worlds.iter().map(|world| format!("{} {}", world["name"], world["method"]).replace('"', "")).collect()
}

#[test]
fn main_is_served_unless_the_file_names_only_others() {
    assert_eq!(worlds("stun = []", ""), ["main cover-plus"]);
    assert_eq!(worlds("[worlds.plaza]", ""), ["plaza cover-plus"]);
    assert_eq!(worlds("[worlds.plaza]", "--method von"), ["main von", "plaza cover-plus"]);
}

#[test]
fn flags_change_what_the_file_says_of_main() {
    let config = "worlds.main.method = 'cover'";
    assert_eq!(worlds(config, "--size 50"), ["main cover"]);
    assert_eq!(worlds(config, "--method von"), ["main von"]);
}

#[test]
fn a_mistake_in_the_file_is_a_wrong_call() {
    let (code, message) = failure("[worlds.main]\nsise = 5", "");
    assert!(code == 2 && message.starts_with("error: worlds.toml, line 2: unknown key `sise`"), "{message}");
    let (code, message) = failure("worlds.main.monitor = false", "--method von");
    assert!(code == 2 && message.contains("monitor must be true under von"), "{message}");
}

#[test]
fn a_port_in_use_is_a_failed_run() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (code, message) = failure("stun = []", &format!("--listen {}", taken.local_addr().unwrap()));
    assert!(code == 1 && message.contains("is already in use"), "{message}");
}

/// The warnings of a loader that is started and stopped.
#[cfg(target_os = "linux")]
fn warnings(command: &mut Command) -> String {
    let mut serving =
        Serving(command.env("RUST_LOG", "warn").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(serving.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(url.starts_with("http://"));
    let mut stderr = serving.0.stderr.take().unwrap();
    drop(serving);
    std::io::read_to_string(&mut stderr).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn the_key_is_kept_in_the_state_folder_or_else_the_loader_warns_and_serves() {
    let (mut command, folder) = serve("stun = []", "--listen localhost:0");
    let state = folder.path().join("state");
    let path = state.join("nearmesh/loader.key");
    assert_eq!(warnings(&mut command), "");
    let key = fs::read_to_string(&path).unwrap();
    assert_eq!((warnings(&mut command), fs::read_to_string(&path).unwrap()), (String::new(), key));

    fs::write(&path, "my notes").unwrap();
    assert!(warnings(&mut command).contains("it must hold 64 hex digits"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "my notes");

    fs::remove_dir_all(&state).unwrap();
    fs::write(&state, "a file, where a folder should be").unwrap();
    assert!(warnings(&mut command).contains("set key_file"));
}
