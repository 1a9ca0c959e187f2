//! A small wasm that unpacks the peer's. Browsers can only gunzip, and LZMA makes the download a tenth smaller with this included.
//!
//! `runtime.js` copies the packed bytes to [`reserve`], calls [`unpack`], and reads [`length`] bytes from where that points.
#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "an export needs `no_mangle`")]

use std::cell::RefCell;

use lzma_rust2::{LzmaReader, Read};

thread_local!(static BYTES: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

/// In the header of an `.lzma` file, the unpacked length follows the properties and the dictionary's size.
const LENGTH_OFFSET: usize = 5;

/// Room for the packed bytes.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(length: usize) -> *mut u8 {
    BYTES.with_borrow_mut(|bytes| {
        *bytes = vec![0; length];
        bytes.as_mut_ptr()
    })
}

/// Replaces them with the unpacked ones, or with none if they are damaged.
#[unsafe(no_mangle)]
pub extern "C" fn unpack() -> *const u8 {
    BYTES.with_borrow_mut(|bytes| {
        *bytes = unpacked(bytes).unwrap_or_default();
        bytes.as_ptr()
    })
}

/// How many bytes it holds.
#[unsafe(no_mangle)]
pub extern "C" fn length() -> usize {
    BYTES.with_borrow(Vec::len)
}

fn unpacked(packed: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = vec![0; usize::from_le_bytes(*packed.get(LENGTH_OFFSET..)?.first_chunk()?)];
    LzmaReader::new_mem_limit(packed, u32::MAX, None).ok()?.read_exact(&mut bytes).ok()?;
    Some(bytes)
}
