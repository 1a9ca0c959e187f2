//! The native end of the transfer test and benchmark. `puppet SERVER` joins, and moves twenty times a second with the
//! time as its pose. It takes commands on stdin and answers in JSON lines:
//!
//! - `send ID BYTES` sends that many bytes, counting modulo 251.
//! - `direct` lists the nearby avatars on direct links.
//! - `staleness` gives the samples since the last such command, in milliseconds.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nearmesh::{Event, Options, Position};
use serde_json::json;
use tokio::{sync::mpsc, time::interval};

const PERIOD_MS: u64 = 50;

fn unix_ms() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1000.0
}

fn counting(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let server = std::env::args().nth(1).ok_or("usage: puppet SERVER")?;
    let me = nearmesh::join(&server, Options::new().position(Position::new(5.0, 5.0, 0.0))).await?;
    println!("{}", json!({ "id": me.id() }));

    let (lines, mut commands) = mpsc::channel(1);
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| lines.blocking_send(line))
    });
    let (mut moves, mut samples) = (interval(Duration::from_millis(PERIOD_MS)), interval(Duration::from_millis(17)));
    let mut staleness = Vec::new();
    loop {
        tokio::select! {
            _ = moves.tick() => {
                let now = unix_ms();
                me.move_with_pose(Position::new(5.0 + (now / 1000.0).sin(), 5.0, 0.0), &now.to_le_bytes())?;
            }
            _ = samples.tick() => {
                let moved = me.nearby().into_iter().filter_map(|avatar| avatar.pose.try_into().ok().map(f64::from_le_bytes));
                staleness.extend(moved.map(|moved| (unix_ms() - moved - PERIOD_MS as f64).max(0.0)));
            }
            Some(event) = me.next_event() => {
                if let Event::Message { data, .. } = event {
                    let length = data.as_bytes().len();
                    println!("{}", json!({ "received": length, "whole": data.as_bytes() == counting(length) }));
                }
            }
            command = commands.recv() => match command.unwrap_or_default().split(' ').collect::<Vec<_>>()[..] {
                ["send", to, length] => {
                    let sent = me.send(to.parse()?, counting(length.parse()?));
                    tokio::spawn(async { println!("{}", json!({ "sent": sent.await.map_err(|error| error.to_string()) })) });
                }
                ["direct"] => {
                    let direct: Vec<_> = me.nearby().iter().filter(|avatar| avatar.direct).map(|avatar| avatar.id).collect();
                    println!("{}", json!({ "direct": direct }));
                }
                ["staleness"] => println!("{}", json!({ "staleness": std::mem::take(&mut staleness) })),
                _ => break,
            },
        }
    }
    me.leave().await;
    Ok(())
}
