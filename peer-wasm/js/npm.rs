//! Builds the npm package's two modules, the peer and the lobby for tests, and adds the licence. `npm pack` runs this.

mod bundle;

use std::{env, fs, path::Path, process::ExitCode};

use bundle::Compiler;

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> bundle::Result<()> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    fs::copy(package.join("../../LICENSE"), package.join("LICENSE"))?;
    let program = env::current_exe()?;
    let target_dir = program.ancestors().nth(2).ok_or("this program is not in a target directory")?;
    let compiler = Compiler { profile_dir: target_dir.join("release"), is_quick: false };
    bundle::write_peer(&compiler, &compiler.library("nearmesh-js")?, "undefined", &package.join("dist/nearmesh.js"))?;

    let (bindings, lobby) = bundle::bind(&compiler.library("nearmesh-js-lobby")?)?;
    let start = bundle::code_of(include_str!("lobby/start.js"));
    bundle::write_module(&bindings, &lobby, start, &package.join("dist/lobby.js"))
}
