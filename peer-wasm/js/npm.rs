//! Builds the npm package's module, which leaves the published methods out, and adds the licence. `npm pack` runs this.

mod bundle;

use std::{env, fs, io::Write, path::Path, process::ExitCode};

use lzma_rust2::{LzmaOptions, LzmaWriter};
use wasm_encoder::{CustomSection, Section};

/// All but the curve's arithmetic, as signatures would take several times as long.
const SMALLEST: [&str; 2] =
    ["--config=profile.wasm.opt-level='z'", "--config=profile.wasm.package.curve25519-dalek.opt-level='s'"];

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
    let target_dir = env::current_exe()?.with_file_name("wasm-npm");
    let wasm = bundle::compile(bundle::PEER, &target_dir, &SMALLEST)?;
    let unpacker = fs::read(bundle::compile("nearmesh-unpacker", &target_dir, &SMALLEST)?)?;
    bundle::write_module(&wasm, &package.join("dist/nearmesh.js"), |wasm| pack(unpacker, &wasm))
}

/// The unpacker, with `wasm` in the custom section that `runtime.js` looks for.
fn pack(mut unpacker: Vec<u8>, wasm: &[u8]) -> bundle::Result<Vec<u8>> {
    // Wasm has no alignment for the position bits to model.
    let options = LzmaOptions { dict_size: 1 << 20, lc: 4, pb: 0, nice_len: 273, ..LzmaOptions::with_preset(9) };
    let mut writer = LzmaWriter::new_use_header(Vec::new(), &options, Some(wasm.len() as u64))?;
    writer.write_all(wasm)?;
    CustomSection { name: "packed".into(), data: writer.finish()?.into() }.append_to(&mut unpacker);
    Ok(unpacker)
}
