//! A native bot that walks in a circle, greets whoever comes near and echoes what it is told.
//!
//! `cargo run --release --example bot -- http://127.0.0.1:8080`

use std::time::{Duration, Instant};

use nearmesh::{Event, Options};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let server = std::env::args().nth(1).unwrap_or("http://127.0.0.1:8080".into());
    let me = nearmesh::join(&server, Options::new().state(json!({ "name": "Echo" }))).await?;
    println!("joined as {}", me.id());

    let (world, began) = (me.world(), Instant::now());
    let mut steps = tokio::time::interval(Duration::from_millis(100));
    let mut interrupted = std::pin::pin!(tokio::signal::ctrl_c());
    loop {
        tokio::select! {
            _ = steps.tick() => {
                let (sin, cos) = began.elapsed().as_secs_f64().sin_cos();
                let (centre, radius) = (world.size / 2.0, world.size.min(4.0) / 2.0);
                me.move_to(world.from_local([centre + radius * cos, centre + radius * sin, 0.0]))?;
            }
            Some(event) = me.next_event() => match event {
                Event::Enter(avatar) => drop(me.send(avatar.id, "Hello!")),
                // Two of these would otherwise echo each other for ever.
                Event::Message { from, data } if data.as_str() != Some("Hello!") => drop(me.send(from, data)),
                _ => {}
            },
            _ = &mut interrupted => break,
        }
    }
    me.leave().await;
    Ok(())
}
