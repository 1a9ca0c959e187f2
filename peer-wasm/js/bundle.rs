//! Builds the JavaScript module, for the loader's build script and for the npm package.

use std::{
    env,
    error::Error,
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzEncoder};
use wasm_bindgen_cli_support::{Bindgen, Output};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(crate) const PEER: &str = "nearmesh-js";
const TARGET: &str = "wasm32-unknown-unknown";
/// Unrolled hashes would add to every download, and they run only as a peer joins or a link opens.
const RUSTFLAGS: &str = r#"--cfg=sha2_backend_soft="compact""#;
/// What `wrapper.js` imports, each after its own imports.
const PARTS: [&str; 8] = [
    include_str!("errors.js"),
    include_str!("data.js"),
    include_str!("options.js"),
    include_str!("events.js"),
    include_str!("messages.js"),
    include_str!("objects.js"),
    include_str!("runtime.js"),
    include_str!("unreachable.js"),
];

/// Compiles `package`, with `options` for Cargo, and returns the path of its wasm.
pub(crate) fn compile(package: &str, target_dir: &Path, options: &[&str]) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["rustc", "--locked", "--package", package, "--lib", "--crate-type", "cdylib"]);
    cargo.args(["--profile", "wasm", "--target", TARGET, "--target-dir"]).arg(target_dir).args(options);
    if package == PEER {
        // wasm-bindgen reads the section that lists the target's features, and removes the names itself.
        cargo.args(["--", "-Cstrip=debuginfo"]);
    }
    // The outer build's flags are for another target, and its wrapper may be Clippy.
    cargo.env("RUSTC", compiler()?).env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS).env_remove("RUSTC_WORKSPACE_WRAPPER");
    cargo.env("CARGO_BUILD_BUILD_DIR", target_dir);
    if !cargo.status()?.success() {
        return Err("the browser peer did not compile".into());
    }
    Ok(target_dir.join(TARGET).join("wasm").join(package.replace('-', "_")).with_extension("wasm"))
}

/// Writes the wasm, its bindings and the wrapper as one ES module, so that no bundler or page has to find a second file.
/// `pack` may put the wasm inside another that unpacks it.
pub(crate) fn write_module(wasm: &Path, file: &Path, pack: impl FnOnce(Vec<u8>) -> Result<Vec<u8>>) -> Result<()> {
    let mut bindgen = Bindgen::new();
    bindgen.input_path(wasm).no_modules(true)?.omit_default_module_path(true);
    bindgen.remove_name_section(true).remove_producers_section(true);
    let mut bindings = bindgen.generate_output()?;
    let (js, mut gzipped) = (shorten_imports(&mut bindings), Vec::new());
    GzEncoder::new(&pack(bindings.wasm_mut().emit_wasm())?[..], Compression::best()).read_to_end(&mut gzipped)?;
    let wasm = format!("const WASM = \"{}\";", BASE64_STANDARD.encode(gzipped));
    let parts = PARTS.into_iter().flat_map(code_of).map(|line| line.strip_prefix("export ").unwrap_or(line));
    let lines = code_of(&js).chain([wasm.as_str()]).chain(parts).chain(code_of(include_str!("wrapper.js")));
    fs::create_dir_all(file.parent().ok_or("the module needs a file name")?)?;
    Ok(fs::write(file, lines.flat_map(|line| [line, "\n"]).collect::<String>())?)
}

/// Numbers the wasm's imports, whose hashes do not compress. Returns the bindings to match.
fn shorten_imports(bindings: &mut Output) -> String {
    let mut js = bindings.js().to_owned();
    for (number, import) in bindings.wasm_mut().imports.iter_mut().enumerate() {
        let key = format!("\n{}: function", import.name);
        if js.contains(&key) {
            import.name = format!("_{number}");
            js = js.replace(&key, &format!("\n{}: function", import.name));
        }
    }
    js
}

/// The lines of `source` that are not comments or imports, unindented. An import must fit on one line.
fn code_of(source: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| {
        let has_code_after = line.split_once("*/").is_some_and(|(_, rest)| !rest.is_empty());
        line.starts_with("//") || (["/*", "* ", "*/"].iter().any(|start| line.starts_with(start)) && !has_code_after)
    };
    source
        .lines()
        .map(str::trim)
        .filter(move |line| !["", "*"].contains(line) && !is_comment(line) && !line.starts_with("import "))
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
