//! One peer of a swarm, and the events that its application records.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use cpu_time::ThreadTime;
use nearmesh::{
    Event, JoinError, Peer, PeerId,
    internal::{self, Hooks, Hub},
};
use nearmesh_overlay::{Settings, Time};
use nearmesh_sim::Waypoint;

use crate::Swarm;

pub(crate) enum Observation {
    Joined(Result<(), JoinError>),
    Enter(PeerId),
    Exit(PeerId),
    /// A message that may be the chatter with this number.
    Message(PeerId, u32),
}

/// When, at which peer, and what.
pub(crate) type JournalEntry = (Time, usize, Observation);

/// The run's clock, and what the applications were told. The clock is read under the lock, so entries are in order.
#[derive(Clone)]
pub(crate) struct Journal {
    began: Instant,
    entries: Arc<Mutex<Vec<JournalEntry>>>,
}

impl Journal {
    pub(crate) fn new() -> Self {
        Self { began: Instant::now(), entries: Arc::default() }
    }

    fn add(&self, number: usize, note: Observation) {
        let mut entries = self.entries.lock().expect("nothing panics under this lock");
        entries.push((Time::ZERO + self.began.elapsed(), number, note));
    }

    /// The time now, and every entry up to it.
    pub(crate) fn take(&self) -> (Time, Vec<JournalEntry>) {
        let mut entries = self.entries.lock().expect("nothing panics under this lock");
        (Time::ZERO + self.began.elapsed(), std::mem::take(&mut entries))
    }
}

/// Starts the peer with this number. The journal is told whether it got in.
pub(crate) fn start(
    swarm: &Swarm,
    hub: Option<Hub>,
    journal: &Journal,
    number: usize,
    place: Waypoint,
) -> Result<Peer, JoinError> {
    let (notes, update_cost, chatter) = (journal.clone(), swarm.update_cost, swarm.chatter);
    let on_event = move |event| match event {
        Event::Enter(avatar) => {
            notes.add(number, Observation::Enter(avatar.id));
            burn(update_cost);
        }
        Event::Update(_) => burn(update_cost),
        Event::Exit(avatar) => notes.add(number, Observation::Exit(avatar.id)),
        Event::Message { from, data } => {
            if let Some(message) = chatter.and_then(|chatter| chatter.number_of(data.as_bytes())) {
                notes.add(number, Observation::Message(from, message));
            }
        }
        _ => {}
    };
    let settings = Settings { position: Some(place.position), aoi: place.aoi, ..swarm.peer.clone() };
    let hooks = Hooks { on_event: Some(Box::new(on_event)), hub, stack: swarm.driver.stack() };
    let (peer, joined) = internal::start(&swarm.server, internal::options(settings), hooks)?;
    let journal = journal.clone();
    tokio::spawn(async move { journal.add(number, Observation::Joined(joined.await)) });
    Ok(peer)
}

fn burn(cpu: Duration) {
    if !cpu.is_zero() {
        let began = ThreadTime::now();
        while began.elapsed() < cpu {
            std::hint::spin_loop();
        }
    }
}
