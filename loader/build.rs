//! Builds the peer for browsers, as `$OUT_DIR/web/nearmesh.js`.
//!
//! `NEARMESH_WASM_QUICK=1` leaves out link-time optimisation, as a debug build does.

#[path = "../peer-wasm/js/bundle.rs"]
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
const QUICK: [&str; 3] = [
    "--config=profile.wasm.lto='off'",
    "--config=profile.wasm.incremental=true",
    "--config=profile.wasm.codegen-units=64",
];

fn main() {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed=../{source}"));
    println!("cargo::rerun-if-env-changed=NEARMESH_WASM_QUICK");
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> bundle::Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut options = vec!["--features=published"];
    if env::var("NEARMESH_WASM_QUICK").is_ok_and(|quick| quick == "1") || env::var("PROFILE")? == "debug" {
        options.extend(QUICK);
    }
    // Beside `build/`, so that builds, checks and lints of the loader share one build of the peer.
    let target_dir = out.ancestors().nth(3).ok_or("OUT_DIR is not in a target directory")?.join("wasm-peer");
    let wasm = bundle::compile(bundle::PEER, &target_dir, &options)?;
    bundle::write_module(&wasm, &out.join("web/nearmesh.js"), Ok)
}
