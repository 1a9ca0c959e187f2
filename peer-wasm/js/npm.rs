//! Builds the npm package's module, which leaves the published methods out. `npm pack` runs this.

mod bundle;

use std::{env, path::Path, process::ExitCode};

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
    let wasm = bundle::compile(&env::current_exe()?.with_file_name("wasm-npm"), &[])?;
    bundle::write_module(&wasm, &Path::new(env!("CARGO_MANIFEST_DIR")).join("dist/nearmesh.js"))
}
