//! Builds the peer for browsers, as `nearmesh.js` and `nearmesh-baselines.js` in `$OUT_DIR/web`.
//!
//! `NEARMESH_WASM_QUICK=1` leaves out link-time optimisation, as a debug build does.

#[path = "../peer-wasm/js/bundle/mod.rs"]
mod bundle;

use std::{env, path::PathBuf};

const SOURCES: [&str; 9] = [
    "Cargo.toml",
    "Cargo.lock",
    "overlay",
    "peer-wasm/Cargo.toml",
    "peer-wasm/src",
    "peer-wasm/js/Cargo.toml",
    "peer-wasm/js/src",
    "peer-wasm/js/voice",
    "www",
];
/// The name is in a variable, so that a bundler which is given a copy of the module does not look for the file.
const IMPORT_BASELINES: &str = r#"(name = "./nearmesh-baselines.js") => import(/* @vite-ignore */ name)"#;

fn main() {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed=../{source}"));
    println!("cargo::rerun-if-env-changed=NEARMESH_WASM_QUICK");
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> bundle::Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_quick = env::var("NEARMESH_WASM_QUICK").is_ok_and(|quick| quick == "1") || env::var("PROFILE")? == "debug";
    // Beside `build/`, so that builds, checks and lints of the loader share one build of the peer.
    let profile_dir = out.ancestors().nth(3).ok_or("OUT_DIR is not in a target directory")?.into();
    let compiler = bundle::Compiler { profile_dir, is_quick };
    bundle::write_peer(&compiler, &compiler.library("nearmesh-js")?, IMPORT_BASELINES, &out.join("web/nearmesh.js"))?;

    let selection = ["--package=nearmesh-js", "--example=baselines", "--features=published"];
    let baselines = compiler.compile(&selection, "examples/baselines")?;
    bundle::write_peer(&compiler, &baselines, "undefined", &out.join("web/nearmesh-baselines.js"))
}
