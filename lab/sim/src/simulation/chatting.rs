//! The applications' chatter.

use nearmesh_overlay::{Event, Time};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Simulation, host::HostInput};
use crate::{Chatter, ChatterLedger, Outcome, Plan, streams};

pub(super) struct Chatting {
    chatter: Chatter,
    /// Nobody speaks before a generated workload starts to move.
    start: Time,
    phases: ChaCha8Rng,
    ledger: ChatterLedger,
}

impl Chatting {
    pub(super) fn new(chatter: Chatter, plan: &Plan, seed: u64) -> Self {
        let mut phases = ChaCha8Rng::seed_from_u64(seed);
        phases.set_stream(streams::CHATTER);
        Self { chatter, start: plan.start.unwrap_or_default(), phases, ledger: ChatterLedger::default() }
    }

    /// Whether the event is chatter's. Outcomes all are, as a long run would pile them up.
    pub(super) fn takes(&mut self, now: Time, number: usize, event: &Event) -> bool {
        let Event::Message { data, .. } = event else { return matches!(event, Event::Sent(..)) };
        self.chatter.number_of(data).map(|message| self.ledger.note_arrival(now, number, message)).is_some()
    }

    pub(super) fn finish(self, now: Time, outcome: &mut Outcome) {
        self.ledger.finish(now, outcome);
    }
}

impl Simulation {
    pub(super) fn start_chatting(&mut self, number: usize) {
        if let Some(Chatting { chatter, start, phases, .. }) = &mut self.chatting {
            let due = self.now.max(*start) + chatter.period().mul_f64(phases.random());
            self.deliver(due, number, HostInput::Chat(due));
        }
    }

    pub(super) fn chat(&mut self, number: usize, due: Time) {
        let Some(Chatting { chatter, ledger, .. }) = &mut self.chatting else { return };
        let (host, data) = (&mut self.hosts[number], chatter.message(ledger.next_number()));
        let clock = host.clock(self.now);
        if let Some(Ok(sendings)) = host.peer.as_mut().map(|peer| peer.multicast(clock, data.into(), chatter.delivery))
        {
            let receivers = sendings.iter().flat_map(|sending| &sending.to).map(|id| self.numbers[id] as usize);
            ledger.note_sent(self.now, receivers, self.recorder.is_counting());
        }
        let next = (due + chatter.period()).max(self.now);
        self.deliver(next, number, HostInput::Chat(next));
    }
}
