//! Builds the peer for browsers, as the one file `$OUT_DIR/web/nearmesh.js`.
//!
//! - `NEARMESH_WASM_QUICK=1` leaves out link-time optimisation, as a debug build does.
//! - `NEARMESH_NPM_MODULE=FILE` also writes the npm package's module there, which lacks the published methods.

use std::{
    env,
    error::Error,
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzEncoder};
use wasm_bindgen_cli_support::Bindgen;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGET: &str = "wasm32-unknown-unknown";
const SOURCES: [&str; 6] =
    ["../Cargo.toml", "../Cargo.lock", "../overlay", "../peer-wasm/Cargo.toml", "../peer-wasm/src", "../www"];
const JS_SOURCES: [&str; 3] = ["Cargo.toml", "src", "wrapper.js"];

fn main() -> ExitCode {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn build() -> Result<()> {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    JS_SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed=../peer-wasm/js/{source}"));
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let quick = setting("NEARMESH_WASM_QUICK").is_some_and(|quick| quick == "1") || env::var("PROFILE")? == "debug";
    // Beside `build/`, so that builds, checks and lints of the loader share one build of the peer.
    let target_dir = out.ancestors().nth(3).ok_or("OUT_DIR is not in a target directory")?.join("wasm-peer");
    let rustc = compiler()?;

    write(&out.join("web/nearmesh.js"), &module(&compile(&rustc, &target_dir, quick, "published")?)?)?;
    if let Some(file) = setting("NEARMESH_NPM_MODULE") {
        println!("cargo::rerun-if-changed={file}");
        write(file.as_ref(), &module(&compile(&rustc, &target_dir.with_file_name("wasm-npm"), false, "")?)?)?;
    }
    Ok(())
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn write(file: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(file.parent().ok_or("a file has a folder")?)?;
    Ok(fs::write(file, text)?)
}

/// The compiler of this build if it has the wasm target, or else the one that `scripts/setup.sh` installs.
fn compiler() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let toolchain = cache.unwrap_or_default().join("nearmesh/wasm-toolchain");
    let has_target = |rustc: &PathBuf| {
        let libraries = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output();
        libraries.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
    };
    let found = [env::var("RUSTC")?.into(), toolchain.join("bin/rustc")].into_iter().find(has_target);
    Ok(found.ok_or(format!(
        "nearmesh embeds its browser peer, and this Rust has no {TARGET} target. Add it with\n    \
         rustup target add {TARGET}\nor, where rustup cannot, with\n    \
         micromamba create -y -p {} -c conda-forge rust=1.96.0 rust-std-{TARGET}=1.96.0\nand build again.",
        toolchain.display()
    ))?)
}

fn compile(rustc: &Path, target_dir: &Path, quick: bool, features: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["rustc", "--locked", "--package", "nearmesh-js", "--crate-type", "cdylib", "--profile", "wasm"]);
    cargo.args(["--features", features, "--target", TARGET, "--target-dir"]).arg(target_dir);
    if quick {
        for change in ["lto=\"off\"", "incremental=true", "codegen-units=64"] {
            cargo.args(["--config", &format!("profile.wasm.{change}")]);
        }
    }
    // The outer build's flags are for another target, and its wrapper may be Clippy.
    cargo.env("RUSTC", rustc).env("CARGO_ENCODED_RUSTFLAGS", "").env_remove("RUSTC_WORKSPACE_WRAPPER");
    cargo.env("CARGO_BUILD_BUILD_DIR", target_dir);
    if !cargo.status()?.success() {
        return Err("the browser peer did not compile".into());
    }
    Ok(target_dir.join(TARGET).join("wasm/nearmesh_js.wasm"))
}

/// The wasm, its bindings and the wrapper as one ES module, so that no bundler or server has to find a second file.
fn module(wasm: &Path) -> Result<String> {
    let mut bindgen = Bindgen::new();
    bindgen.input_path(wasm).no_modules(true)?.omit_default_module_path(true).remove_producers_section(true);
    let mut bindings = bindgen.generate_output()?;
    let mut gzipped = Vec::new();
    GzEncoder::new(&bindings.wasm_mut().emit_wasm()[..], Compression::best()).read_to_end(&mut gzipped)?;
    let wrapper = fs::read_to_string("../peer-wasm/js/wrapper.js")?;
    Ok(format!("{}\nconst WASM = \"{}\";\n\n{wrapper}", bindings.js(), BASE64_STANDARD.encode(gzipped)))
}
