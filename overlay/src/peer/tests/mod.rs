//! A few whole peers and a lobby with no delay between them, for what needs a hand on single packets.

mod links;
mod overload;
mod strangers;

use std::collections::BTreeMap;

use super::*;
use crate::{
    Action, LinkId, LinkPurpose,
    link::Slot,
    rendezvous::{ConnectionId, Lobby, LobbyOutput},
    wire::Control,
};

/// A peer's index and its name for a link.
type End = (usize, LinkId);

struct Bench {
    now: Time,
    lobby: Lobby,
    peers: Vec<Peer>,
    offers: BTreeMap<(PeerId, PeerId), End>,
    other_end: BTreeMap<End, End>,
    /// No new link opens between these two.
    blocked: Option<[usize; 2]>,
    exits: usize,
    /// What each peer has had from the loader.
    loader_frames: Vec<(usize, Vec<u8>)>,
}

impl Bench {
    /// Peers in sight of each other, all linked.
    fn new(count: u8) -> Self {
        let (lobby, now) = (Lobby::new(World::default(), [0; 32], [0; 32]), Time::from_micros(1_000_000));
        let (offers, other_end) = Default::default();
        let mut bench = Self {
            now,
            lobby,
            peers: Vec::new(),
            offers,
            other_end,
            blocked: None,
            exits: 0,
            loader_frames: Vec::new(),
        };
        for seed in 1..=count {
            let settings = Settings { position: Some(Position::new(seed.into(), 5.0, 0.0)), ..Settings::default() };
            bench.peers.push(Peer::new(settings, [seed; 32], bench.now));
            bench.run(3000);
        }
        assert!(bench.is_whole());
        bench
    }

    /// Whether all see each other over direct links, and hold no other connection.
    fn is_whole(&self) -> bool {
        let others = self.peers.len() - 1;
        self.other_end.len() == others * self.peers.len()
            && self.peers.iter().all(|peer| peer.stats(self.now).direct as usize == others)
    }

    fn id(&self, index: usize) -> PeerId {
        self.peers[index].id()
    }

    fn slot(&self, from: usize, to: usize) -> Slot {
        self.peers[from].node.links.to(self.id(to)).unwrap()
    }

    fn link(&self, from: usize, to: usize) -> LinkId {
        self.peers[from].node.links[self.slot(from, to)].id
    }

    fn control(&mut self, from: usize, to: usize, frame: &Control) {
        let slot = self.slot(from, to);
        self.peers[from].node.control(slot, frame);
    }

    fn unlink(&mut self, from: usize, to: usize) {
        let slot = self.slot(from, to);
        self.peers[from].node.close_link(slot);
        self.run(10);
    }

    /// Leaves the first and the last of three to see each other through the one between them.
    fn relayed() -> Self {
        let mut bench = Self::new(3);
        bench.blocked = Some([0, 2]);
        bench.unlink(0, 2);
        bench.run(500);
        assert!(!bench.peers[0].avatar(bench.now, bench.id(2)).unwrap().direct);
        bench
    }

    fn dial(&mut self, from: usize, to: usize) {
        let id = self.id(to);
        self.peers[from].node.dial(id, LinkPurpose::Standing, Path::Loader).unwrap();
    }

    fn run(&mut self, millis: u32) {
        for _ in 0..millis / 10 {
            self.now += Duration::from_millis(10);
            self.peers.iter_mut().for_each(|peer| peer.handle_timeout(self.now));
            while (0..self.peers.len()).filter(|&index| self.serve(index)).count() > 0 {
                self.serve_lobby();
            }
        }
    }

    fn serve_lobby(&mut self) {
        while let Some(output) = self.lobby.poll_output() {
            if let LobbyOutput::Send { connection: ConnectionId(index), bytes, .. } = output {
                self.peers[index as usize].handle_loader_frame(self.now, &bytes);
                self.loader_frames.push((index as usize, bytes));
            }
        }
    }

    /// True if the peer did anything.
    fn serve(&mut self, index: usize) -> bool {
        let (now, peer) = (self.now, &mut self.peers[index]);
        while peer.drain_one(now) {}
        self.exits += std::iter::from_fn(|| peer.poll_event()).filter(|event| matches!(event, Event::Exit(_))).count();
        let actions: Vec<_> = std::iter::from_fn(|| peer.poll_action(now)).collect();
        let has_acted = !actions.is_empty();
        actions.into_iter().for_each(|action| self.carry_out(index, action));
        has_acted
    }

    fn carry_out(&mut self, index: usize, action: Action) {
        let (now, id) = (self.now, self.id(index));
        match action {
            Action::ConnectLoader => self.peers[index].handle_loader_open(now),
            Action::SendLoader(bytes) => self.lobby.handle_frame(now, ConnectionId(index as u64), &bytes),
            Action::CloseLoader => self.lobby.handle_closed(ConnectionId(index as u64)),
            Action::Dial { peer, .. }
                if self.blocked.is_some_and(|pair| pair.iter().all(|&end| [id, peer].contains(&self.id(end)))) => {}
            Action::Dial { link, peer } => {
                self.offers.insert((id, peer), (index, link));
                self.peers[index].handle_signal(now, link, "offer".into());
            }
            Action::Answer { link, peer } => {
                let offer = self.offers.remove(&(peer, id)).expect("only an offer is answered");
                self.other_end.extend([(offer, (index, link)), ((index, link), offer)]);
                self.peers[index].handle_signal(now, link, "answer".into());
            }
            Action::Signal { link, text } if text == "answer" => {
                for (index, link) in [(index, link), self.other_end[&(index, link)]] {
                    self.peers[index].handle_link_open(now, link);
                }
            }
            Action::Signal { .. } => {}
            Action::Send { link, bytes, .. } => {
                if let Some(&(to, link)) = self.other_end.get(&(index, link)) {
                    self.peers[to].handle_packet(now, link, &bytes);
                }
            }
            Action::Close { link } => drop(self.other_end.remove(&(index, link))),
        }
    }
}
