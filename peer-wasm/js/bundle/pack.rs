//! Compresses the peer's wasm. `runtime.js` undoes both steps.

use std::io::{Read, Write};

use flate2::{Compression, read::GzEncoder};
use lzma_rust2::{LzmaOptions, LzmaWriter};
use wasm_encoder::{CustomSection, Section};

use super::Result;

/// The unpacker, with `wasm` in the custom section that `runtime.js` looks for.
pub(super) fn inside_unpacker(mut unpacker: Vec<u8>, wasm: &[u8]) -> Result<Vec<u8>> {
    // Wasm has no alignment for the position bits to model.
    let options = LzmaOptions { dict_size: 1 << 20, lc: 4, pb: 0, nice_len: 273, ..LzmaOptions::with_preset(9) };
    let mut writer = LzmaWriter::new_use_header(Vec::new(), &options, Some(wasm.len() as u64))?;
    writer.write_all(wasm)?;
    CustomSection { name: "packed".into(), data: writer.finish()?.into() }.append_to(&mut unpacker);
    Ok(unpacker)
}

pub(super) fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut gzipped = Vec::new();
    GzEncoder::new(bytes, Compression::best()).read_to_end(&mut gzipped)?;
    Ok(gzipped)
}
