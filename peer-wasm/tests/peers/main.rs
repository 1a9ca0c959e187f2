//! Native peers over real WebRTC, through the public API.

mod awareness;
mod channels;
mod directory;
mod joining;
mod messages;
mod objects;

use std::time::Duration;

use nearmesh::{Data, Event, Options, Peer, PeerId, Position, World};
use nearmesh_loader::Loader;
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(90);

async fn loader() -> Loader {
    Loader::start("127.0.0.1:0".parse().unwrap(), World::default().into()).await.unwrap()
}

fn at(x: f64) -> Options {
    Options::new().position(Position::new(x, 5.0, 0.0)).max_upload(f64::INFINITY)
}

async fn until(what: &str, holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("timed out waiting until {what}"));
}

async fn until_linked(one: &Peer, other: &Peer) {
    let sees = |one: &Peer, other: &Peer| one.nearby().iter().any(|avatar| avatar.id == other.id() && avatar.direct);
    until("two peers see each other over a direct link", || sees(one, other) && sees(other, one)).await;
}

async fn pair(loader: &Loader) -> (Peer, Peer) {
    let one = nearmesh::join(&loader.url(), at(5.0)).await.unwrap();
    let other = nearmesh::join(&loader.url(), at(8.0)).await.unwrap();
    until_linked(&one, &other).await;
    (one, other)
}

/// The first event that `pick` takes.
async fn next<T>(peer: &Peer, pick: impl Fn(Event) -> Option<T>) -> T {
    loop {
        if let Some(found) = pick(timeout(PATIENCE, peer.next_event()).await.unwrap().unwrap()) {
            return found;
        }
    }
}

async fn next_message(peer: &Peer) -> (PeerId, Data) {
    next(peer, |event| if let Event::Message { from, data } = event { Some((from, data)) } else { None }).await
}
