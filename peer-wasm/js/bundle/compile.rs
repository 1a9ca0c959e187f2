//! Runs Cargo for the wasm target.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::Result;

const TARGET: &str = "wasm32-unknown-unknown";
/// Unrolled hashes would add to every download, and they run only as a peer joins or a link opens.
const RUSTFLAGS: &str = r#"--cfg=sha2_backend_soft="compact""#;
const QUICK: [&str; 3] = [
    "--config=profile.wasm.lto='off'",
    "--config=profile.wasm.incremental=true",
    "--config=profile.wasm.codegen-units=64",
];

pub(crate) struct Compiler {
    /// The folder of a profile, such as `target/release`. The loader and the npm package share one build under it.
    pub(crate) profile_dir: PathBuf,
    /// Leaves out link-time optimisation and packing.
    pub(crate) is_quick: bool,
}

impl Compiler {
    /// The wasm of a package's library.
    pub(crate) fn library(&self, package: &str) -> Result<Vec<u8>> {
        self.compile(&["--package", package, "--lib"], &package.replace('-', "_"))
    }

    /// The wasm that Cargo builds with `selection`, and leaves at `name`.
    pub(crate) fn compile(&self, selection: &[&str], name: &str) -> Result<Vec<u8>> {
        let target_dir = self.profile_dir.join("wasm-peer");
        let mut cargo = Command::new(env::var("CARGO")?);
        cargo.args(["rustc", "--locked", "--crate-type", "cdylib", "--profile", "wasm", "--target", TARGET]);
        cargo.arg("--target-dir").arg(&target_dir).args(selection).args(QUICK.iter().filter(|_| self.is_quick));
        if name != "nearmesh_unpacker" {
            // wasm-bindgen reads the section that lists the target's features, and removes the names itself.
            cargo.args(["--", "-Cstrip=debuginfo"]);
        }
        // The outer build's flags are for another target, and its wrapper may be Clippy.
        cargo.env("RUSTC", compiler()?).env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS).env_remove("RUSTC_WORKSPACE_WRAPPER");
        cargo.env("CARGO_BUILD_BUILD_DIR", &target_dir);
        if !cargo.status()?.success() {
            return Err("the browser peer did not compile".into());
        }
        Ok(fs::read(target_dir.join(TARGET).join("wasm").join(name).with_extension("wasm"))?)
    }
}

/// The compiler of this build if it has the wasm target, or else the one that `scripts/setup.sh` installs.
fn compiler() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let toolchain = cache.unwrap_or_default().join("nearmesh/wasm-toolchain");
    let has_target = |rustc: &PathBuf| {
        let libraries = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output();
        libraries.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
    };
    let found = [env::var_os("RUSTC").unwrap_or("rustc".into()).into(), toolchain.join("bin/rustc")]
        .into_iter()
        .find(has_target);
    Ok(found.ok_or(format!(
        "nearmesh embeds its browser peer, and this Rust has no {TARGET} target. Add it with\n    \
         rustup target add {TARGET}\nor, where rustup cannot, with\n    \
         micromamba create -y -p {} -c conda-forge rust=1.96.0 rust-std-{TARGET}=1.96.0\nand build again.",
        toolchain.display()
    ))?)
}
