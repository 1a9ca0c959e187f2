//! When a message may leave in plain text, and how a pair gets its keys.

use std::time::Instant;

use super::*;
use crate::{
    identity::SealPurpose,
    mail::parcel::{ASKS_KEY, MailFrame, Profile, SealedFrame},
};

const SECRET: &[u8] = b"the password is swordfish";

fn relayed_pair() -> Net {
    let mut net = Net::new(2, 1);
    net.nodes.iter_mut().for_each(|node| node.reach = Reachability::Relayed);
    net
}

impl Net {
    /// Whether peer 0, with all that it sends lost, shows the secret in the next minute.
    fn shows_secret(&mut self) -> bool {
        (0..60).any(|_| {
            self.send(0, 1, SECRET, Delivery::Unreliable);
            self.now += SECOND;
            let (now, node) = (self.now, &mut self.nodes[0]);
            let parcels: Vec<_> =
                std::iter::from_fn(|| node.mail.poll_parcel(now, now, &node.identity, &mut |_| Reachability::Relayed))
                    .collect();
            parcels.iter().any(|parcel| parcel.bytes.windows(SECRET.len()).any(|part| part == SECRET))
        })
    }

    /// Hands peer 0 the first release's profile, as from peer 1 on a link through the loader.
    fn answer_plainly(&mut self, asked: u32, is_sealed: bool) {
        let (now, asker, other) = (self.now, self.id(0), self.id(1));
        let answer = MailFrame::Profile(Profile { asked, version: 0, state: None });
        let seal = |body: &[u8]| self.nodes[1].identity.seal(SealPurpose::Mail, asker, now, body).filter(|_| is_sealed);
        let (bytes, node) = (SealedFrame::encode(now, &answer, seal), &mut self.nodes[0]);
        node.mail.handle_parcel(now, now, &mut node.identity, other, Via::Link(None), &bytes).unwrap();
    }

    /// Peers 0 and 1 get each other's keys.
    pub(super) fn exchange_keys(&mut self) {
        let before = [0, 1].map(|node| std::mem::replace(&mut self.nodes[node].reach, Reachability::Relayed));
        self.send(0, 1, b"first", Delivery::Unreliable);
        self.run(SECOND);
        assert_eq!(self.nodes[1].messages.drain(..).count(), 1);
        [self.nodes[0].reach, self.nodes[1].reach] = before;
    }
}

#[test]
fn only_an_older_peers_sealed_answer_allows_plain_text() {
    let mut net = relayed_pair();
    assert!(!net.shows_secret(), "silence");
    net.answer_plainly(ASKS_KEY, false);
    assert!(!net.shows_secret(), "an answer that anyone could make");
    net.answer_plainly(1, true);
    assert!(!net.shows_secret(), "an answer to a request that anyone could make");
    net.answer_plainly(ASKS_KEY, true);
    assert!(net.shows_secret());

    let mut net = relayed_pair();
    net.exchange_keys();
    net.answer_plainly(ASKS_KEY, true);
    assert!(!net.shows_secret(), "a key is never given up");
}

#[test]
fn a_receiver_that_has_forgotten_the_key_asks_for_it() {
    let mut net = relayed_pair();
    net.exchange_keys();
    net.nodes[1].mail = Mail::new(2);
    let id = net.send(0, 1, SECRET, Delivery::Reliable);
    net.run(5 * SECOND);
    assert_eq!((net.received(1), &net.nodes[0].outcomes[&id]), (vec![SECRET], &Ok(())));
}

#[test]
fn the_first_unreliable_message_waits_for_the_key_on_a_slow_path() {
    let mut net = relayed_pair();
    net.nodes[0].mail.set_round_trip(SECOND / 4);
    net.nodes[1].free_at = net.now + SECOND / 2;
    net.send(0, 1, SECRET, Delivery::Unreliable);
    net.run(2 * SECOND);
    assert_eq!(net.received(1), [SECRET]);
}

#[test]
fn one_whose_key_comes_late_is_given_up_and_the_next_one_goes() {
    let mut net = relayed_pair();
    net.nodes[0].mail.set_round_trip(SECOND / 20);
    net.nodes[1].free_at = net.now + SECOND / 2;
    let late = net.send(0, 1, b"late", Delivery::Unreliable);
    net.run(SECOND);
    net.send(0, 1, SECRET, Delivery::Unreliable);
    net.run(SECOND);
    assert_eq!((net.received(1), &net.nodes[0].outcomes[&late]), (vec![SECRET], &Err(SendError::NoRoute)));
}

/// With `--nocapture` it prints the time that a part takes at both ends together.
#[test]
fn an_encrypted_part_is_smaller_than_a_sealed_one() {
    const PARTS: u32 = 100;
    for size in [200, 4096] {
        let [sealed, encrypted] = [false, true].map(|is_encrypted| {
            let mut net = relayed_pair();
            if is_encrypted {
                net.exchange_keys()
            } else {
                net.answer_plainly(ASKS_KEY, true)
            }
            let (began, before) = (Instant::now(), net.nodes[0].sent_bytes);
            (0..PARTS).for_each(|_| _ = net.send(0, 1, &vec![1; size], Delivery::Unreliable));
            net.run(SECOND);
            assert_eq!(net.received(1).len(), PARTS as usize);
            ((net.nodes[0].sent_bytes - before) / PARTS as usize, began.elapsed() / PARTS)
        });
        println!("{size} bytes: sealed {sealed:?}, encrypted {encrypted:?}");
        assert!(encrypted.0 + 100 < sealed.0);
    }
}
