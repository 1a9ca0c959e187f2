//! Events that wait for the application.

use std::{
    collections::VecDeque,
    task::{Poll, Waker},
};

use rustc_hash::FxHashMap;

use crate::{Event, event::Entity};

/// With this many events waiting, a visit that is over before the application has heard of it is left out.
const CROWDED: usize = 4096;
/// Messages beyond these wait in the overlay, whose senders run out of credit.
const MAX_MESSAGES: usize = 1024;
const MAX_MESSAGE_BYTES: usize = 1024 * 1024;

/// What an event is the newest of.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Enter(Entity),
    Update(Entity),
    Exit(Entity),
    Status,
    Error,
    Announcement,
}

impl Key {
    fn of(event: &Event) -> Option<Self> {
        Some(match event {
            Event::Enter(avatar) => Self::Enter(Entity::Avatar(avatar.id)),
            Event::Update(avatar) => Self::Update(Entity::Avatar(avatar.id)),
            Event::Exit(avatar) => Self::Exit(Entity::Avatar(avatar.id)),
            Event::ObjectEnter(object) => Self::Enter(Entity::Object(object.id.clone())),
            Event::ObjectUpdate(object) => Self::Update(Entity::Object(object.id.clone())),
            Event::ObjectExit(object) => Self::Exit(Entity::Object(object.id.clone())),
            Event::Status(_) => Self::Status,
            Event::Error(_) => Self::Error,
            Event::Announcement(_) => Self::Announcement,
            Event::Message { .. } | Event::TopicMessage { .. } => return None,
        })
    }
}

/// A queue that stays bounded although nobody reads it, and whose reader still ends up with the truth.
#[derive(Default)]
pub(crate) struct EventQueue {
    /// Each with its number, in rising order.
    events: VecDeque<(u64, Event)>,
    newest: FxHashMap<Key, u64>,
    pushed: u64,
    messages: usize,
    message_bytes: usize,
    readers: Vec<Waker>,
    closed: bool,
}

impl EventQueue {
    pub(crate) fn push(&mut self, event: Event) {
        let (crowded, key) = (self.events.len() >= CROWDED, Key::of(&event));
        match &key {
            Some(key @ Key::Update(_)) => {
                if let Some(index) = self.newest.get(key).and_then(|&number| self.find(number)) {
                    self.events[index].1 = event;
                    return;
                }
            }
            Some(Key::Exit(entity)) => {
                self.cancel(&Key::Update(entity.clone()));
                if crowded && self.cancel(&Key::Enter(entity.clone())) {
                    return;
                }
            }
            Some(key @ (Key::Status | Key::Error | Key::Announcement)) if crowded => _ = self.cancel(key),
            _ => {}
        }
        if let Event::Message { data, .. } | Event::TopicMessage { data, .. } = &event {
            self.messages += 1;
            self.message_bytes += data.as_bytes().len();
        }
        self.pushed += 1;
        self.newest.extend(key.map(|key| (key, self.pushed)));
        self.events.push_back((self.pushed, event));
        self.readers.drain(..).for_each(Waker::wake);
    }

    pub(crate) fn poll(&mut self, reader: Option<&Waker>) -> Poll<Option<Event>> {
        let Some((number, event)) = self.events.pop_front() else {
            if self.closed {
                return Poll::Ready(None);
            }
            let new_reader = reader.filter(|reader| !self.readers.iter().any(|known| known.will_wake(reader)));
            self.readers.extend(new_reader.cloned());
            return Poll::Pending;
        };
        if let Some(key) = Key::of(&event).filter(|key| self.newest.get(key) == Some(&number)) {
            self.newest.remove(&key);
        }
        if let Event::Message { data, .. } | Event::TopicMessage { data, .. } = &event {
            self.messages -= 1;
            self.message_bytes -= data.as_bytes().len();
        }
        Poll::Ready(Some(event))
    }

    pub(crate) fn is_full_of_messages(&self) -> bool {
        self.messages >= MAX_MESSAGES || self.message_bytes >= MAX_MESSAGE_BYTES
    }

    pub(crate) fn close(&mut self) {
        self.closed = true;
        self.readers.drain(..).for_each(Waker::wake);
    }

    fn cancel(&mut self, key: &Key) -> bool {
        let index = self.newest.remove(key).and_then(|number| self.find(number));
        index.and_then(|index| self.events.remove(index)).is_some()
    }

    fn find(&self, number: u64) -> Option<usize> {
        self.events.binary_search_by_key(&number, |(number, _)| *number).ok()
    }
}

#[cfg(test)]
mod tests {
    use std::{
        collections::{BTreeMap, BTreeSet},
        time::Duration,
    };

    use super::*;
    use crate::{Avatar, Object, PeerId, Position};

    fn avatar(number: u32, x: f64) -> Avatar {
        let [a, b, c, d] = number.to_be_bytes();
        let (id, position) = (PeerId::from_bytes([0, 0, a, b, c, d]), Position::new(x, 0.0, 0.0));
        Avatar {
            id,
            position,
            direct: true,
            age: Duration::ZERO,
            pose: Vec::new(),
            state: None,
            subject: None,
            claims: None,
        }
    }

    fn drain(queue: &mut EventQueue) -> Vec<Event> {
        std::iter::from_fn(|| if let Poll::Ready(event) = queue.poll(None) { event } else { None }).collect()
    }

    #[test]
    fn only_an_avatars_newest_update_waits() {
        let mut queue = EventQueue::default();
        queue.push(Event::Enter(avatar(1, 0.0)));
        (1..=100).for_each(|x| queue.push(Event::Update(avatar(1, x.into()))));
        assert_eq!(drain(&mut queue), [Event::Enter(avatar(1, 0.0)), Event::Update(avatar(1, 100.0))]);
    }

    #[test]
    fn an_update_never_overtakes_the_enter_of_a_second_visit() {
        let mut queue = EventQueue::default();
        let visit = [Event::Exit(avatar(1, 2.0)), Event::Enter(avatar(1, 3.0)), Event::Update(avatar(1, 4.0))];
        queue.push(Event::Update(avatar(1, 1.0)));
        visit.iter().for_each(|event| queue.push(event.clone()));
        assert_eq!(drain(&mut queue), visit);
    }

    #[test]
    fn an_unread_queue_stays_bounded_and_true() {
        let mut queue = EventQueue::default();
        for number in 0..50_000 {
            queue.push(Event::Enter(avatar(number, 0.0)));
            queue.push(Event::Update(avatar(number, 1.0)));
            if number >= 10 {
                queue.push(Event::Exit(avatar(number - 10, 1.0)));
            }
        }
        assert!(queue.events.len() < CROWDED + 50 && queue.newest.len() <= queue.events.len());
        let mut nearby = BTreeSet::new();
        for event in drain(&mut queue) {
            match event {
                Event::Enter(avatar) => assert!(nearby.insert(avatar.id)),
                Event::Update(avatar) => assert!(nearby.contains(&avatar.id)),
                Event::Exit(avatar) => assert!(nearby.remove(&avatar.id)),
                _ => unreachable!(),
            }
        }
        assert_eq!(nearby, (49_990..50_000).map(|number| avatar(number, 0.0).id).collect());
    }

    #[test]
    fn objects_and_announcements_leave_it_bounded_and_true_too() {
        let object = |number: u32, x| Object {
            id: (number % 3000).to_string().into(),
            position: Position::new(x, 0.0, 0.0),
            pose: Vec::new(),
            state: None,
            owner: None,
            creator: "".into(),
            persistent: false,
            locked: false,
        };
        let mut queue = EventQueue::default();
        for number in 0..50_000 {
            queue.push(Event::ObjectEnter(object(number, 0.0)));
            (1..=3).for_each(|x| queue.push(Event::ObjectUpdate(object(number, x.into()))));
            queue.push(Event::Announcement(number.to_string().into()));
            if number >= 10 {
                queue.push(Event::ObjectExit(object(number - 10, 3.0)));
            }
        }
        assert!(queue.events.len() < CROWDED + 50 && queue.newest.len() <= queue.events.len());
        let (mut nearby, mut announced) = (BTreeMap::new(), None);
        for event in drain(&mut queue) {
            match event {
                Event::ObjectEnter(object) => assert!(nearby.insert(object.id, object.position).is_none()),
                Event::ObjectUpdate(object) => assert!(nearby.insert(object.id, object.position).is_some()),
                Event::ObjectExit(object) => assert!(nearby.remove(&object.id).is_some()),
                Event::Announcement(data) => announced = Some(data),
                _ => unreachable!(),
            }
        }
        let last = (49_990..50_000).map(|number| object(number, 3.0));
        assert_eq!(nearby, last.map(|object| (object.id, object.position)).collect());
        assert_eq!(announced, Some("49999".into()));
    }

    #[test]
    fn unread_messages_fill_the_queue_until_one_is_taken() {
        let mut queue = EventQueue::default();
        queue.push(Event::Message { from: avatar(1, 0.0).id, data: vec![0; MAX_MESSAGE_BYTES].into() });
        assert!(queue.is_full_of_messages());
        assert_eq!(drain(&mut queue).len(), 1);
        assert!(!queue.is_full_of_messages());
    }
}
