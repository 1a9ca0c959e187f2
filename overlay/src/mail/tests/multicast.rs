//! Multicast beside older peers, and frames that are past a limit.

use super::*;
use crate::{
    Capabilities, Refusal, Refusals,
    mail::{
        Surroundings,
        multicast::{
            LARGEST_MULTICAST,
            frame::{Frame, MessageCopy},
        },
    },
    presence::{OlderPeers, TreeNotice, testing::Fixture},
    transport::testing::id,
    wire::{self, Interest, Subscription},
};

/// Peer 0. It has links to 1 and 2, of which 1 is of this release and relays 3 and 4.
struct Sender {
    peer: Fixture,
    mail: Mail,
    identity: Identity,
}

impl Sender {
    fn new(second: Capabilities, interest: Interest) -> Self {
        let mut sender =
            Self { peer: Fixture::linked_to(&[1, 2]), mail: Mail::new(1), identity: Identity::admitted(1, None) };
        for (link, capabilities, interest) in [(1, Capabilities::PEER, Interest::Relay), (2, second, interest)] {
            sender.peer.transport.handle_capabilities(sender.peer.transport.slot(link), capabilities);
            sender.subscribe(link, 0, interest);
        }
        for (via, avatar) in [(1, 1), (2, 2), (1, 3), (1, 4)] {
            sender.peer.meet(via, avatar, avatar.into());
        }
        sender.peer.now += SECOND;
        sender
    }

    fn subscribe(&mut self, link: u8, avatar: u8, interest: Interest) {
        let subscription = Subscription { id: id(avatar), max_hops: 9, interest, referral: None };
        let slot = self.peer.transport.slot(link);
        self.peer.act(|presence, net| presence.handle_subscription(net, slot, subscription));
    }

    fn act<T>(&mut self, act: impl FnOnce(&mut Mail, &mut Surroundings) -> T) -> T {
        let Fixture { now, ref presence, ref mut transport, .. } = self.peer;
        let (identity, refusals) = (&mut self.identity, &mut Refusals::default());
        act(&mut self.mail, &mut Surroundings { now, clock: now, identity, presence, transport, refusals })
    }

    /// The receivers of each message.
    fn multicast(&mut self) -> Vec<Vec<u64>> {
        let sendings = self.act(|mail, cx| mail.multicast(cx, [1].into(), Delivery::Unreliable, false)).unwrap();
        sendings.iter().map(|sending| sending.to.iter().map(|id| id.to_u64()).collect()).collect()
    }
}

#[test]
fn older_peers_and_all_who_may_be_behind_them_get_single_messages() {
    assert_eq!(Sender::new(Capabilities::PEER, Interest::Relay).multicast(), [[3, 4, 1, 2]]);

    let mut sender = Sender::new(Capabilities::NONE, Interest::Relay);
    assert_eq!(sender.multicast(), [[1], [2], [3], [4]]);
    assert!(sender.peer.transport.links()[sender.peer.transport.slot(2)].queue().multicasts().is_empty());
}

#[test]
fn a_message_on_a_topic_goes_only_to_those_who_have_named_topics() {
    let mut sender = Sender::new(Capabilities::NONE, Interest::Relay);
    let sendings = sender.act(|mail, cx| mail.multicast(cx, [1].into(), Delivery::Reliable, true)).unwrap();
    let [_, older, third, fourth] = [0, 1, 2, 3].map(|index| sendings[index].message.clone());
    assert_eq!(older, Err(SendError::NoTopics));
    let outcomes = |sender: &mut Sender| -> Vec<_> {
        sender.act(|mail, cx| mail.release_messages(cx));
        std::iter::from_fn(|| sender.mail.poll_event()).collect()
    };
    assert_eq!(outcomes(&mut sender), []);
    sender.mail.profiles.note_capabilities(id(3), Capabilities::NONE);
    assert_eq!(outcomes(&mut sender), [MailEvent::Sent(third.unwrap(), Err(SendError::NoTopics))]);
    sender.peer.now += 10 * SECOND;
    assert_eq!(outcomes(&mut sender), [MailEvent::Sent(fourth.unwrap(), Err(SendError::NoRoute))]);
}

#[test]
fn an_older_leaf_leaves_the_tree_to_those_who_have_named_the_capability() {
    let mut sender = Sender::new(Capabilities::PEER, Interest::Viewer);
    let (slot, notice) = (sender.peer.transport.slot(1), TreeNotice::OlderPeers(OlderPeers::Leaves));
    sender.peer.act(|presence, net| presence.handle_tree_notice(net, slot, id(0), notice));
    assert_eq!(sender.multicast(), [vec![1, 2], vec![3], vec![4]]);
    sender.mail.profiles.note_capabilities(id(3), Capabilities::PEER);
    sender.mail.profiles.note_capabilities(id(4), Capabilities::NONE);
    assert_eq!(sender.multicast(), [vec![3, 1, 2], vec![4]]);
}

#[test]
fn a_relay_tells_its_source_of_the_older_peers_that_it_feeds() {
    let mut relay = Sender::new(Capabilities::NONE, Interest::Viewer);
    let reports = |relay: &mut Sender| -> Vec<_> {
        std::iter::from_fn(|| relay.peer.presence.poll_tree_news())
            .filter_map(|news| Some((news.root, news.peer, news.report?)))
            .collect()
    };
    for (interest, older) in [(Interest::Viewer, OlderPeers::Leaves), (Interest::Relay, OlderPeers::Relays)] {
        relay.subscribe(2, 3, interest);
        assert_eq!(reports(&mut relay), [(id(3), id(1), older)]);
    }
    let slot = relay.peer.transport.slot(2);
    relay.peer.act(|presence, net| presence.handle_unsubscribe(net, slot, id(3)));
    assert_eq!(reports(&mut relay), [(id(3), id(1), OlderPeers::None)]);
}

#[test]
fn an_oversized_or_cut_frame_is_refused() {
    let mut reader = Sender::new(Capabilities::PEER, Interest::Viewer);
    let (stamp, slot) = (reader.peer.now, reader.peer.transport.slot(1));
    let frame = |size| {
        let data = vec![0; size].into();
        wire::encode(&Frame::Copy(Box::new(MessageCopy {
            stamp,
            is_reliable: false,
            data,
            is_for_reader: true,
            proof: None,
            ticket: None,
        })))
    };
    let mut offer = |bytes: &[u8]| reader.act(|mail, cx| mail.handle_multicast(cx, slot, bytes).err());
    assert_eq!(offer(&frame(LARGEST_MULTICAST + 1)), Some(Refusal::MailLimit));
    let largest = frame(LARGEST_MULTICAST);
    assert!((0..largest.len()).all(|length| offer(&largest[..length]) == Some(Refusal::MalformedParcel)));
    assert_eq!(offer(&largest), None);
    assert_eq!(std::iter::from_fn(|| reader.mail.poll_event()).count(), 1);
}
