//! What one peer's objects make of frames that no honest peer sends, and the bytes of those that honest ones do.

use std::time::Duration;

use super::{
    Objects, Surroundings,
    following::MAX_INVENTORY,
    record::{Claim, Motion, ObjectFrame, Record, SignedClaim, SignedRecord, Statement},
    table::tombstone,
};
use crate::{
    NewObject, Object, PeerId, Position, Refusals, Settings, Time,
    bootstrap::Session,
    identity::Identity,
    presence::testing::Fixture,
    transport::testing::START,
    wire::{
        self, Age, Capabilities, Card, Entry, EntryKind, Flag,
        golden::{ADA, CLOCK, check, round_trip},
        store::{Area, Change, Content, Fact, FromStore, ObjectRules, Run, ToStore, Verdict},
    },
};

/// The peer under test, which has the keepers Ada and Bob as contacts through the relay at link 1.
struct Bench {
    fixture: Fixture,
    identity: Identity,
    session: Session,
    refusals: Refusals,
    objects: Objects,
}

fn ada() -> Identity {
    Identity::admitted(1, Some("ada"))
}

fn bob() -> Identity {
    Identity::admitted(2, Some("bob"))
}

fn content() -> Content {
    let (id, creator, state, runs) =
        ("ball".into(), "ada".into(), Some([1, 2].into()), vec![Run { name: 9, edits: 1 }]);
    Content {
        id,
        born: CLOCK,
        creator,
        persistent: false,
        at: [1000, 0, 0],
        pose: vec![3],
        state,
        revision: Time::ZERO,
        runs,
    }
}

fn record(owner: &Identity, serial: u32, epoch: u64) -> Record {
    Record {
        serial,
        content: content(),
        epoch,
        owner: Some(owner.id()),
        locked: false,
        removed_at: None,
        endorsement: None,
    }
}

fn signed(keeper: &Identity, record: Record) -> ObjectFrame {
    let by = Statement::Record(&record).attest(keeper).unwrap();
    let (ticket, signature) = (Some(Box::new(by.ticket().clone())), by.signature());
    ObjectFrame::Record { keeper: keeper.id(), ticket, record: Box::new(record), signature }
}

fn claim(claimant: &Identity, claim: Claim) -> ObjectFrame {
    let attestation = Statement::Claim(&claim).attest(claimant).unwrap();
    ObjectFrame::Claim { hops: 0, claim: Box::new(SignedClaim { claim, attestation }) }
}

impl Bench {
    fn new(open: bool) -> Self {
        let (mut fixture, identity) = (Fixture::linked_to(&[1, 2]), Identity::admitted(0, Some("me")));
        let slot = fixture.transport.slot(1);
        fixture.transport.handle_capabilities(slot, Capabilities::PEER);
        for keeper in [ada(), bob()] {
            let mut card = Card::new(keeper.id());
            card.advance(&Default::default(), Position::new(2.0, 0.0, 0.0), 0.0);
            card.set(Flag::Keeper, true);
            let entry = Entry { card, hops: 1, age: Age::default(), kind: EntryKind::Feed };
            assert!(fixture.act(|presence, net| presence.handle_introduction(net, slot, entry)));
        }
        let (session, objects) = (Session::new(&Settings::default(), 0, START), Objects::new(identity.id()));
        let mut bench = Self { fixture, identity, session, refusals: Refusals::default(), objects };
        let rules = FromStore::Rules { rules: ObjectRules { open, ..ObjectRules::default() }, readable: true };
        bench.act(|objects, cx| objects.handle_store(cx, rules));
        bench
    }

    /// Lets a review follow.
    fn act<T>(&mut self, act: impl FnOnce(&mut Objects, &mut Surroundings) -> T) -> T {
        self.fixture.now += Duration::from_millis(100);
        let Self { fixture: Fixture { now, presence, transport, rng }, identity, session, refusals, objects } = self;
        let mut cx = Surroundings::new(*now, presence, transport, identity, session, refusals, rng);
        let result = act(objects, &mut cx);
        objects.review_soon(*now);
        objects.handle_timeout(&mut cx);
        result
    }

    fn receive(&mut self, via: u8, frame: &ObjectFrame) {
        let slot = self.fixture.transport.slot(via);
        self.act(|objects, cx| objects.handle_frame(cx, slot, &wire::encode(frame)));
    }

    fn ball(&self) -> Option<Object> {
        self.objects.get(self.fixture.presence.world(), "ball")
    }

    fn owner(&self) -> Option<PeerId> {
        self.ball()?.owner
    }
}

#[test]
fn a_record_counts_only_as_its_keeper_signed_it() {
    for tampering in 0..4 {
        let (mut bench, mut frame) = (Bench::new(true), signed(&ada(), record(&ada(), 1, 1)));
        let ObjectFrame::Record { keeper, ticket, record: changed, .. } = &mut frame else { unreachable!() };
        match tampering {
            0 => changed.content.state = None,
            1 => changed.removed_at = Some(CLOCK),
            2 => *keeper = bob().id(),
            _ => *ticket = None,
        }
        bench.receive(1, &frame);
        assert_eq!((bench.ball(), bench.refusals.forged_object), (None, 1));
        bench.receive(2, &signed(&ada(), record(&ada(), 1, 1)));
        assert_eq!(bench.ball(), None, "it came over another link than Ada's cards do");
        bench.receive(1, &signed(&ada(), record(&ada(), 1, 1)));
        assert_eq!(bench.owner(), Some(ada().id()));
    }
}

#[test]
fn what_is_oversized_or_impossible_is_refused_although_it_is_signed() {
    let changes: [fn(&mut Record); 8] = [
        |record| record.content.state = Some(vec![0; 4098].into()),
        |record| record.content.pose = vec![0; 65],
        |record| record.content.creator = "x".repeat(256).into(),
        |record| record.content.runs = vec![Run { name: 1, edits: 1 }; 9],
        |record| record.content.at = [i32::MIN, 0, 0],
        |record| record.content.born = Time::NEVER,
        |record| record.removed_at = Some(Time::NEVER),
        |record| record.epoch = u64::MAX,
    ];
    for change in changes {
        let (mut bench, mut record) = (Bench::new(true), record(&ada(), 1, 1));
        change(&mut record);
        bench.receive(1, &signed(&ada(), record));
        assert_eq!((bench.ball(), bench.refusals.forged_object), (None, 1));
    }
}

#[test]
fn a_move_must_fit_the_world_and_an_inventory_is_bounded() {
    let (mut bench, ada) = (Bench::new(true), ada());
    bench.receive(1, &signed(&ada, record(&ada, 1, 1)));
    for (edits, x) in [(3, 2000), (2, 3000), (4, -1)] {
        let motion = Motion { edits, at: [x, 0, 0], pose: Vec::new() };
        bench.receive(1, &ObjectFrame::Motion { keeper: ada.id(), serial: 1, motion });
    }
    assert_eq!((bench.ball().unwrap().position.x, bench.refusals.forged_object), (2.0, 1));
    let (ObjectFrame::Record { signature, .. }, slot) =
        (signed(&ada, record(&ada, 1, 1)), bench.fixture.transport.slot(1))
    else {
        unreachable!()
    };
    bench.act(|objects, cx| {
        for number in 0..MAX_INVENTORY {
            let content = Content { id: number.to_string().into(), at: [190_000, 0, 0], ..content() };
            let record = Box::new(Record { content, ..record(&ada, 2, 1) });
            objects.handle_frame(
                cx,
                slot,
                &wire::encode(&ObjectFrame::Record { keeper: ada.id(), ticket: None, record, signature }),
            );
        }
    });
    assert_eq!(bench.refusals.object_limit, 1);
}

#[test]
fn a_replayed_record_brings_back_neither_an_owner_nor_a_removed_object() {
    let (mut bench, first) = (Bench::new(true), signed(&ada(), record(&ada(), 1, 1)));
    for frame in
        [&first, &signed(&bob(), record(&bob(), 1, 2)), &ObjectFrame::Forget { keeper: ada().id(), serial: 1 }, &first]
    {
        bench.receive(1, frame);
    }
    assert_eq!(bench.owner(), Some(bob().id()));
    bench.receive(1, &signed(&bob(), Record { serial: 2, ..tombstone(&content(), CLOCK) }));
    bench.receive(1, &signed(&ada(), record(&ada(), 2, 50)));
    assert_eq!(bench.ball(), None);
}

#[test]
fn where_objects_are_not_open_an_heir_can_neither_change_nor_remove_nor_lock_one() {
    let (mut bench, mut endorsed) = (Bench::new(false), record(&ada(), 1, 1));
    endorsed.endorse(&ada());
    bench.receive(1, &signed(&ada(), endorsed.clone()));
    let inherited = Record { epoch: 2, owner: Some(bob().id()), locked: true, ..endorsed };
    let mut forgeries =
        [Record { content: Content { state: None, ..content() }, ..inherited.clone() }, tombstone(&content(), CLOCK)];
    for forgery in &mut forgeries {
        bench.receive(1, &signed(&bob(), forgery.clone()));
        forgery.endorse(&bob());
        bench.receive(1, &signed(&bob(), forgery.clone()));
    }
    assert_eq!((bench.owner(), bench.refusals.forged_object), (Some(ada().id()), 4));
    bench.receive(1, &signed(&bob(), inherited));
    bench.receive(
        1,
        &ObjectFrame::Motion {
            keeper: bob().id(),
            serial: 1,
            motion: Motion { edits: 2, at: [0; 3], pose: Vec::new() },
        },
    );
    let ball = bench.ball().unwrap();
    assert_eq!((ball.owner, ball.locked, ball.position.x), (Some(bob().id()), false, 1.0));
}

#[test]
fn a_claim_must_be_signed_fresh_allowed_and_for_the_present_epoch() {
    for open in [true, false] {
        let mut bench = Bench::new(open);
        bench.act(|objects, cx| objects.create(cx, NewObject::default())).unwrap();
        let (own, world) = (bench.identity.id(), crate::World::default());
        let owner = |bench: &Bench| bench.objects.nearby(&world)[0].owner;
        let good = Claim { owner: own, id: bench.objects.nearby(&world)[0].id.clone(), epoch: 1, made_at: START };
        let attestation = Statement::Claim(&Claim { epoch: 0, ..good.clone() }).attest(&ada()).unwrap();
        bench.receive(
            1,
            &ObjectFrame::Claim { hops: 0, claim: Box::new(SignedClaim { claim: good.clone(), attestation }) },
        );
        bench.receive(1, &claim(&ada(), Claim { made_at: CLOCK, ..good.clone() }));
        bench.receive(1, &claim(&ada(), Claim { epoch: 0, ..good.clone() }));
        bench.fixture.act(|presence, net| presence.bar(net, bob().id()));
        bench.receive(1, &claim(&bob(), good.clone()));
        assert_eq!((owner(&bench), bench.refusals.forged_object, bench.refusals.banned_peer), (Some(own), 2, 1));
        bench.receive(1, &claim(&ada(), good));
        assert_eq!(owner(&bench), Some(if open { ada().id() } else { own }));
    }
}

#[test]
fn frames_keep_their_bytes() {
    let (id, mut endorsed) = (|| content().id, Record { removed_at: Some(CLOCK), ..record(&ada(), 7, 300) });
    endorsed.endorse(&ada());
    let (motion, rules) = (Motion { edits: 2, at: [1, -2, 3], pose: vec![4] }, ObjectRules::default());
    let (absent, request) = (Fact::Absent { id: id(), as_of: CLOCK }, 5);
    let verdicts = {
        use Verdict::*;
        [Done, Exists, Overruled, Removed, Forbidden, WorldFull, CreatorFull, Busy, Failed]
    };
    let attestation = Statement::Record(&endorsed).attest(&bob()).unwrap();
    let rival = Box::new(SignedRecord { record: record(&bob(), 1, 1), attestation });
    let frames = [
        ("+Follow", round_trip(ObjectFrame::Follow { keeper: ADA, audience: vec![ADA] })),
        ("+SetAudience", round_trip(ObjectFrame::SetAudience { keeper: ADA, audience: Vec::new() })),
        ("+Unfollow", round_trip(ObjectFrame::Unfollow(ADA))),
        ("+Unavailable", round_trip(ObjectFrame::Unavailable(ADA))),
        ("+Record", round_trip(signed(&ada(), endorsed))),
        ("+Motion", round_trip(ObjectFrame::Motion { keeper: ADA, serial: 7, motion })),
        ("+Forget", round_trip(ObjectFrame::Forget { keeper: ADA, serial: 7 })),
        ("+Accepted", round_trip(ObjectFrame::Accepted(ADA))),
        ("+Claim", round_trip(claim(&bob(), Claim { owner: ADA, id: id(), epoch: 300, made_at: CLOCK }))),
        ("+Rival", round_trip(ObjectFrame::Rival { hops: 1, loser: ADA, signed: rival })),
        ("+Watch", round_trip(ToStore::Watch(Area { least: [1, 2], greatest: [3, 4] }))),
        ("+Look", round_trip(ToStore::Look(vec![id()]))),
        ("+Next", round_trip(ToStore::Next)),
        ("+Create", round_trip(ToStore::Write { request, change: Change::Create(content()) })),
        ("+Save", round_trip(ToStore::Write { request, change: Change::Save(content()) })),
        ("+Remove", round_trip(ToStore::Write { request, change: Change::Remove { id: id(), born: CLOCK } })),
        ("+Rules", round_trip(FromStore::Rules { rules, readable: true })),
        (
            "+News",
            round_trip(FromStore::News {
                facts: vec![Fact::Stored { content: content(), as_of: CLOCK }],
                pauses: true,
            }),
        ),
        ("+Written", round_trip(FromStore::Written { request, verdict: Verdict::Exists, fact: absent })),
        ("+Verdicts", round_trip(verdicts)),
    ];
    check(include_str!("../../golden/objects.txt"), &frames);
}
