//! One peer's slow uplink: its queue, and the transports that fill it.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    time::Duration,
};

use nearmesh_overlay::{LinkId, Time};
use rustc_hash::FxHashMap;

use super::{
    UplinkUsage,
    sizes::{self, Framing},
};
use crate::simulation::loader::SocketId;

/// A packet that would wait this long is dropped.
const QUEUE_LIMIT: Duration = Duration::from_millis(500);

/// One connection through an uplink.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::simulation) enum Flow {
    Link(LinkId),
    Loader(SocketId),
}

impl Flow {
    fn framing(self) -> &'static Framing {
        match self {
            Self::Link(_) => &sizes::DATA_CHANNEL,
            Self::Loader(_) => &sizes::WEBSOCKET,
        }
    }
}

/// What a transport does without its peer.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Background {
    /// A packet arrives, and has to be acknowledged.
    Arrival,
    DelayedAck,
    KeepAlive,
    /// An ICE check that nobody answers.
    Search {
        until: Time,
    },
}

#[derive(Default)]
struct FlowState {
    ack_due: Option<Time>,
    /// Reliable messages that the queue has yet to take, and their bytes. `None` closes a WebSocket.
    backlog: VecDeque<Option<Vec<u8>>>,
    backlog_bytes: usize,
    /// How many packets of the first of them it has taken.
    packets_taken: usize,
    /// How many times in a row it has dropped the next packet.
    drops: u32,
}

/// The result of offering the queue a flow's next reliable message.
pub(super) enum Release {
    /// It has left the uplink by this time.
    Sent(Time, Option<Vec<u8>>),
    /// A packet was dropped, after this many drops of it before.
    Dropped(u32),
}

struct DropTail {
    free_at: Time,
    usage: UplinkUsage,
}

impl DropTail {
    /// Returns when the packet has left, unless it is dropped.
    fn offer(&mut self, now: Time, bytes: usize) -> Option<Time> {
        if self.free_at - now >= QUEUE_LIMIT {
            self.usage.dropped_bytes += bytes as u64;
            return None;
        }
        Some(self.push(now, bytes))
    }

    fn push(&mut self, now: Time, bytes: usize) -> Time {
        self.usage.sent_bytes += bytes as u64;
        self.free_at = self.free_at.max(now) + Duration::from_secs_f64(bytes as f64 / (125.0 * self.usage.kbps));
        self.free_at
    }

    /// A packet of data, which takes along the acknowledgement that is due.
    fn offer_data(&mut self, now: Time, flow: Flow, state: &mut FlowState, bytes: usize) -> Option<Time> {
        self.offer(now, bytes + state.ack_due.take().map_or(0, |_| flow.framing().bundled_ack))
    }
}

/// Background traffic only takes room in the queue, so it is worked out when the queue is next used, and needs no
/// events in the simulation.
pub(super) struct SlowUplink {
    queue: DropTail,
    flows: FxHashMap<Flow, FlowState>,
    background: BinaryHeap<Reverse<(Time, Flow, Background)>>,
}

impl SlowUplink {
    pub(super) fn new(kbps: f64) -> Self {
        let usage = UplinkUsage { kbps, sent_bytes: 0, dropped_bytes: 0 };
        Self {
            queue: DropTail { free_at: Time::ZERO, usage },
            flows: FxHashMap::default(),
            background: BinaryHeap::new(),
        }
    }

    pub(super) fn usage(&mut self, now: Time) -> UplinkUsage {
        self.catch_up(now);
        self.queue.usage
    }

    pub(super) fn set_rate(&mut self, now: Time, kbps: f64) {
        self.catch_up(now);
        self.queue.usage.kbps = kbps;
    }

    /// Returns when a flight of a link's handshake has left, unless it is dropped.
    pub(super) fn send_flight(&mut self, now: Time, bytes: usize) -> Option<Time> {
        self.catch_up(now);
        self.queue.offer(now, bytes)
    }

    pub(super) fn open_link(&mut self, now: Time, link: LinkId) {
        self.flows.insert(Flow::Link(link), FlowState::default());
        self.background.push(Reverse((now + sizes::KEEP_ALIVE_PERIOD, Flow::Link(link), Background::KeepAlive)));
    }

    /// Sends ICE checks for a link that has no path.
    pub(super) fn search(&mut self, now: Time, link: LinkId, until: Time) {
        self.flows.insert(Flow::Link(link), FlowState::default());
        self.background.push(Reverse((now, Flow::Link(link), Background::Search { until })));
    }

    /// Returns when the handshake has left. It waits in the queue, but is never dropped.
    pub(super) fn open_socket(&mut self, now: Time, socket: SocketId) -> Time {
        self.catch_up(now);
        self.flows.retain(|flow, state| matches!(flow, Flow::Link(_)) || !state.backlog.is_empty());
        self.flows.insert(Flow::Loader(socket), FlowState::default());
        self.queue.push(now, sizes::WEBSOCKET_HANDSHAKE)
    }

    /// Ends a link's traffic, and discards its backlog.
    pub(super) fn close_link(&mut self, now: Time, link: LinkId) {
        self.catch_up(now);
        self.flows.remove(&Flow::Link(link));
    }

    /// Notes that a message of this length will arrive at that time.
    pub(super) fn expect(&mut self, at: Time, flow: Flow, length: usize) {
        self.background.extend(flow.framing().packets(length).map(|_| Reverse((at, flow, Background::Arrival))));
    }

    /// Returns when the message has left, unless one of its packets is dropped.
    pub(super) fn send_unreliable(&mut self, now: Time, link: LinkId, length: usize) -> Option<Time> {
        self.catch_up(now);
        let flow = Flow::Link(link);
        let state = self.flows.get_mut(&flow)?;
        // Once the queue is full it drops all the rest, so the last packet decides.
        flow.framing().packets(length).map(|bytes| self.queue.offer_data(now, flow, state, bytes)).last()?
    }

    /// Adds a reliable message to the flow's backlog. Returns whether it is the first, and so may be released now.
    pub(super) fn enqueue(&mut self, flow: Flow, message: Option<Vec<u8>>) -> bool {
        let state = self.flows.entry(flow).or_default();
        state.backlog_bytes += message.as_ref().map_or(0, Vec::len);
        state.backlog.push_back(message);
        state.backlog.len() == 1
    }

    pub(super) fn backlog_bytes(&self, flow: Flow) -> usize {
        self.flows.get(&flow).map_or(0, |state| state.backlog_bytes)
    }

    /// Offers the queue the first message of the flow's backlog, if there is one.
    pub(super) fn release(&mut self, now: Time, flow: Flow) -> Option<Release> {
        self.catch_up(now);
        let state = self.flows.get_mut(&flow)?;
        let length = state.backlog.front()?.as_ref().map_or(0, Vec::len);
        for bytes in flow.framing().packets(length).skip(state.packets_taken) {
            if self.queue.offer_data(now, flow, state, bytes).is_none() {
                state.drops += 1;
                return Some(Release::Dropped(state.drops - 1));
            }
            (state.packets_taken, state.drops) = (state.packets_taken + 1, 0);
        }
        (state.packets_taken, state.backlog_bytes) = (0, state.backlog_bytes - length);
        Some(Release::Sent(self.queue.free_at, state.backlog.pop_front()?))
    }

    fn catch_up(&mut self, now: Time) {
        while self.background.peek().is_some_and(|Reverse((at, ..))| *at <= now)
            && let Some(Reverse((at, flow, task))) = self.background.pop()
        {
            let Some(state) = self.flows.get_mut(&flow) else { continue };
            let mut schedule = |delay, task| self.background.push(Reverse((at + delay, flow, task)));
            let bytes = match task {
                Background::Arrival if state.ack_due.is_none() => {
                    state.ack_due = Some(at + flow.framing().ack_delay);
                    schedule(flow.framing().ack_delay, Background::DelayedAck);
                    continue;
                }
                Background::DelayedAck if state.ack_due != Some(at) => continue,
                Background::Arrival | Background::DelayedAck => {
                    state.ack_due = None;
                    flow.framing().lone_ack
                }
                Background::KeepAlive => {
                    schedule(sizes::KEEP_ALIVE_PERIOD, task);
                    sizes::KEEP_ALIVE
                }
                Background::Search { until } if at >= until => continue,
                Background::Search { .. } => {
                    schedule(sizes::SEARCH_PERIOD, task);
                    sizes::ICE_CHECK
                }
            };
            self.queue.offer(at, bytes);
        }
    }
}
