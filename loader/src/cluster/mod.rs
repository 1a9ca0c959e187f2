//! Makes the loaders that share one Redis or Valkey act as one.
//!
//! What must last is in Redis, and each loader keeps a copy (`replica`). All else goes by publish and subscribe
//! (`bus`), and is told again by those who know it whenever two loaders find each other (`circle`).

mod bus;
mod circle;
mod outbox;
mod replica;
mod rows;
mod server;

pub(crate) use self::{
    bus::join,
    circle::Circle,
    outbox::{Line, Message, Outbox},
    replica::{Commit, Replica, Transaction},
    rows::Row,
    server::{Redis, is_redis_url},
};
