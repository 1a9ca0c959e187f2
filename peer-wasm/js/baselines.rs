//! The same bindings with the feature `published`. As a target of its own, its wasm does not overwrite the default one.
#![cfg(target_arch = "wasm32")]

pub use nearmesh_js::Handle;
