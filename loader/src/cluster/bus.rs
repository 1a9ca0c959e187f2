//! Carries messages between loaders by publish and subscribe.
//!
//! On one connection nothing is lost or reordered. A loader takes a new id with each, so that its siblings forget
//! what it said before and ask again.

use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::Duration};

use futures_util::StreamExt;
use nearmesh_lobby::LoaderId;
use nearmesh_signaling::{Lifetime, now};
use redis::{
    Msg,
    aio::{MultiplexedConnection, PubSubStream},
    cmd,
};
use tokio::time::{Interval, MissedTickBehavior, interval, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::{error, info};

use super::{
    Circle, Message, Outbox, Redis,
    circle::{Identity, MISSED_BEATS},
    server::{COMMAND_TIMEOUT, RETRY_PERIOD},
};
use crate::{
    StartError, key,
    store::{Problem, StoreError},
};

const BEAT_PERIOD: Duration = Duration::from_millis(400);
/// How long a loader that starts waits for a subscriber that does not answer.
const MEETING_TIMEOUT: Duration = Duration::from_secs(2);
const GOODBYE_TIMEOUT: Duration = Duration::from_millis(500);

struct Bus {
    redis: Redis,
    outbox: Arc<Outbox>,
    circles: Vec<Circle>,
    address: SocketAddr,
    key: [u8; 32],
}

struct Session {
    own: Identity,
    /// Each channel's world.
    worlds: HashMap<String, usize>,
    /// How many others were subscribed to each world at the start.
    others: Vec<usize>,
    incoming: PubSubStream,
    publisher: AbortOnDropHandle<Result<(), StoreError>>,
    beats: Interval,
    unanswered_beats: u32,
}

/// Returns once this loader knows its siblings' members, and keeps it in touch with them from then on.
pub(crate) async fn join(
    redis: Redis,
    outbox: Arc<Outbox>,
    circles: Vec<Circle>,
    (address, key): (SocketAddr, [u8; 32]),
    lifetime: &Lifetime,
) -> Result<(), StartError> {
    if circles.is_empty() {
        return Ok(());
    }
    let mut bus = Bus { redis, outbox, circles, address, key };
    let mut session = bus.connect(false).await?;
    let meeting = async {
        while bus.circles.iter().all(|circle| circle.dispute().is_none())
            && bus.circles.iter().zip(&session.others).any(|(circle, &others)| circle.met() < others)
        {
            bus.step(&mut session).await?;
        }
        Ok::<_, StoreError>(())
    };
    timeout(MEETING_TIMEOUT, meeting).await.unwrap_or(Ok(()))?;
    if let Some(dispute) = bus.circles.iter().find_map(Circle::dispute).map(String::from) {
        bus.leave(session).await;
        return Err(StartError::Disagreement(dispute));
    }
    session.own.is_serving = true;
    bus.circles.iter_mut().for_each(|circle| circle.beat(&session.own));
    lifetime.tasks.spawn(bus.run(session, lifetime.clone()));
    Ok(())
}

impl Bus {
    async fn run(mut self, mut session: Session, lifetime: Lifetime) {
        loop {
            let failure = match lifetime.stop.run_until_cancelled(self.step(&mut session)).await {
                None => return self.leave(session).await,
                Some(Ok(())) => continue,
                Some(Err(failure)) => failure,
            };
            error!("{failure}. Until it is back, this loader is on its own and stores nothing");
            drop(session);
            self.outbox.close(Some(failure));
            self.circles.iter_mut().for_each(Circle::handle_closed);
            let Some(next) = lifetime.stop.run_until_cancelled(self.reconnect()).await else { return };
            info!("the store is back");
            session = next;
        }
    }

    async fn reconnect(&mut self) -> Session {
        loop {
            sleep(RETRY_PERIOD).await;
            match self.connect(true).await {
                Ok(session) => return session,
                Err(failure) => self.outbox.close(Some(failure)),
            }
        }
    }

    async fn connect(&mut self, is_serving: bool) -> Result<Session, StoreError> {
        // A Redis that has lost its data gets the key again. Peers take tickets under two keys, so it can go on.
        if self.redis.agree_on_key(self.key).await? != self.key {
            error!(
                "the store has another ticket key than this loader; restart it, so that tickets hold at every loader"
            );
        }
        let id = LoaderId(u64::from_le_bytes(key::random().as_chunks().0[0]));
        let channels: Vec<_> = self.circles.iter().map(|circle| self.redis.channel(circle.name())).collect();
        let both = |(world, channel): (usize, &String)| [None, Some(id)].map(|to| (channel_to(channel, to), world));
        let worlds: HashMap<_, _> = channels.iter().enumerate().flat_map(both).collect();
        let incoming = self.redis.subscribe(worlds.keys().collect()).await?.into_on_message();
        let own = Identity { id, address: self.address.to_string(), since: now(), is_serving };

        let (mut connection, mut count) = (self.redis.connection().await?, cmd("PUBSUB"));
        let subscribers: HashMap<String, usize> =
            self.redis.run(&mut connection, count.arg("NUMSUB").arg(&channels), COMMAND_TIMEOUT).await?;
        let others =
            channels.iter().map(|channel| subscribers.get(channel).map_or(0, |all| all.saturating_sub(1))).collect();

        let publishing = publish(self.redis.clone(), self.redis.connect().await?, self.outbox.clone(), id, channels);
        self.outbox.open();
        let (publisher, mut beats) = (AbortOnDropHandle::new(tokio::spawn(publishing)), interval(BEAT_PERIOD));
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Session { own, worlds, others, incoming, publisher, beats, unanswered_beats: 0 })
    }

    /// Handles one event. An error ends the session.
    async fn step(&mut self, session: &mut Session) -> Result<(), StoreError> {
        let lost = |how: &str| Problem::Unreachable(how.into());
        tokio::select! {
            published = session.incoming.next() => {
                let published = published.ok_or_else(|| self.redis.error(lost("it closed the connection")))?;
                self.receive(session, &published);
            }
            _ = session.beats.tick() => {
                if session.unanswered_beats >= MISSED_BEATS {
                    return Err(self.redis.error(Problem::silence()));
                }
                session.unanswered_beats += 1;
                self.circles.iter_mut().for_each(|circle| circle.beat(&session.own));
            }
            ended = &mut session.publisher => {
                let failure = ended.ok().and_then(Result::err);
                return Err(failure.unwrap_or_else(|| self.redis.error(lost("it does not keep up"))));
            }
        }
        Ok(())
    }

    fn receive(&mut self, session: &mut Session, published: &Msg) {
        let packet = postcard::from_bytes::<(LoaderId, Vec<Message>)>(published.get_payload_bytes());
        let Some((&world, (from, messages))) = session.worlds.get(published.get_channel_name()).zip(packet.ok()) else {
            return;
        };
        if from == session.own.id {
            session.unanswered_beats = 0;
        }
        messages.into_iter().for_each(|message| self.circles[world].handle(&session.own, from, message));
    }

    async fn leave(&self, session: Session) {
        self.circles.iter().for_each(Circle::say_goodbye);
        self.outbox.close(None);
        _ = timeout(GOODBYE_TIMEOUT, session.publisher).await;
    }
}

/// What piles up during one round trip goes out together in the next.
async fn publish(
    redis: Redis,
    mut connection: MultiplexedConnection,
    outbox: Arc<Outbox>,
    own: LoaderId,
    channels: Vec<String>,
) -> Result<(), StoreError> {
    while let Some(runs) = outbox.take().await {
        let mut commands = redis::pipe();
        for ((world, to), messages) in runs {
            let packet = postcard::to_allocvec(&(own, messages)).expect("a message is plain data");
            commands.publish(channel_to(&channels[world], to), packet).ignore();
        }
        commands.exec_async(&mut connection).await.map_err(|error| redis.explain(&error))?;
    }
    Ok(())
}

fn channel_to(channel: &str, loader: Option<LoaderId>) -> String {
    loader.map_or_else(|| channel.into(), |LoaderId(id)| format!("{channel}:{id:016x}"))
}
