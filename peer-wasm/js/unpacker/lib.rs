//! A small wasm that unpacks the peer's. Browsers can only gunzip, and LZMA makes the download a tenth smaller with this included.
//!
//! `runtime.js` copies the packed bytes to [`reserve`], and passes them to [`unpack`]. The instance is then thrown away.
//! It does without `std`, whose allocator and panic messages would double its size.
#![cfg(target_arch = "wasm32")]
#![no_std]
#![expect(unsafe_code, reason = "exports, and memory that JavaScript fills")]

extern crate alloc;

use alloc::vec;
use core::{
    alloc::{GlobalAlloc, Layout},
    arch::wasm32,
    slice,
};

use lzma_rust2::{LzmaReader, Read};

const PAGE: usize = 65_536;

/// Gives each of the few allocations new pages, and frees none.
struct NewPages;

// SAFETY: new pages are aligned to their size, and belong to nothing else.
unsafe impl GlobalAlloc for NewPages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        reserve(layout.size())
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static ALLOCATOR: NewPages = NewPages;

#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    wasm32::unreachable()
}

/// Room for `length` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(length: usize) -> *mut u8 {
    let first_page = wasm32::memory_grow::<0>(length.div_ceil(PAGE));
    first_page.checked_mul(PAGE).unwrap_or_else(|| wasm32::unreachable()) as *mut u8
}

/// Unpacks an `.lzma` file that holds `length` bytes, and says where they are. Traps if it is damaged.
///
/// # Safety
///
/// `packed` must come from `reserve(packed_length)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn unpack(packed: *const u8, packed_length: usize, length: usize) -> *const u8 {
    // SAFETY: the caller's promise.
    let packed = unsafe { slice::from_raw_parts(packed, packed_length) };
    let bytes = vec![0; length].leak();
    match LzmaReader::new_mem_limit(packed, u32::MAX, None).and_then(|mut reader| reader.read_exact(bytes)) {
        Ok(()) => bytes.as_ptr(),
        Err(_) => wasm32::unreachable(),
    }
}
