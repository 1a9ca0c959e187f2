//! The nearmesh server: worlds, their store, the awareness monitor and the pages.
//!
//! ```
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! use nearmesh_loader::{Config, Loader};
//!
//! let loader = Loader::start("127.0.0.1:0".parse()?, Config::from(nearmesh_overlay::World::default())).await?;
//! println!("{}", loader.url());
//! loader.shutdown().await;
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admin;
mod cluster;
mod config;
mod http;
mod key;
mod monitor;
mod operator;
mod pages;
mod persistence;
mod server;
mod store;
mod worlds;

pub use admin::{AdminToken, AdminTokenError};
pub use config::{Config, ConfigError, WorldConfig};
pub use server::{Loader, StartError};
