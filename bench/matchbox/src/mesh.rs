//! One population in a full mesh, scored by the recorder that scores nearmesh.

use std::{
    ops::Range,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use cpu_time::ProcessTime;
use nearmesh_figures::EventKind;
use nearmesh_overlay::{Stats, Time, World};
use nearmesh_sim::{Recorder, Scoring, Workload};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use crate::player::Player;

/// How long a newcomer may take over its links before the next one joins anyway.
const PATIENCE: Duration = Duration::from_secs(2);
const LAST_LINKS: Duration = Duration::from_secs(10);
const SETTLING: Duration = Duration::from_secs(3);

/// What all players write to.
pub(crate) struct Ledger {
    pub(crate) recorder: Recorder,
    pub(crate) stats: Vec<Stats>,
}

#[derive(Clone)]
pub(crate) struct Run {
    began: Instant,
    ledger: Arc<Mutex<Ledger>>,
}

impl Run {
    pub(crate) fn now(&self) -> Time {
        Time::ZERO + self.began.elapsed()
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("nothing panics under this lock")
    }

    pub(crate) fn record(&self, avatar: usize, kind: EventKind) {
        let mut ledger = self.ledger();
        ledger.recorder.event(self.now(), avatar, kind);
    }

    /// Waits until each of `players` is linked to all who have joined, or for `patience`.
    async fn await_links(&self, players: Range<usize>, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        let linked =
            || self.ledger().stats[players.clone()].iter().all(|stats| stats.links as usize + 1 >= players.end);
        while !linked() && Instant::now() < deadline {
            sleep(Duration::from_millis(20)).await;
        }
        linked()
    }

    fn read_players(&self) {
        let Ledger { recorder, stats } = &mut *self.ledger();
        stats.iter().enumerate().for_each(|(avatar, stats)| recorder.reading(avatar, *stats));
    }
}

/// The summary of the default workload with these settings, as `nearmesh swarm` would write it.
pub(crate) async fn run(room: &str, peers: usize, period: Duration, iterations: u32) -> Value {
    let world = World::default();
    let plan = Workload { peers, period, iterations, ..Workload::default() }.plan(&world);
    let recorder = || Recorder::new(&world, &plan, &Scoring::default(), 0, None);
    let ledger = Ledger { recorder: recorder(), stats: vec![Stats::default(); peers] };
    let run = Run { began: Instant::now(), ledger: Arc::new(Mutex::new(ledger)) };

    let (begin, begun) = watch::channel(None);
    for (number, script) in plan.scripts.iter().enumerate() {
        run.record(number, EventKind::Join { position: script.join.position, aoi: world.aoi });
        tokio::spawn(Player::new(run.clone(), number, script.clone(), world.aoi).play(room.into(), begun.clone()));
        run.await_links(number..number + 1, PATIENCE).await;
    }
    if !run.await_links(0..peers, LAST_LINKS).await {
        eprintln!("some links of the mesh of {peers} did not open");
    }
    sleep(SETTLING).await;

    run.read_players();
    run.ledger().recorder.cut(run.now());
    let (start, cpu) = (Instant::now(), ProcessTime::now());
    begin.send_replace(Some(start));
    sleep_until(start + period * iterations).await;
    let cores_used = cpu.elapsed().as_secs_f64() / start.elapsed().as_secs_f64();
    run.read_players();
    let finished = std::mem::replace(&mut run.ledger().recorder, recorder());
    let mut summary = json!(finished.finish(run.now()).summary);
    summary["machine"] = json!({ "cores_used": cores_used });
    summary
}
