//! Objects, bans, orders and announcements as fields of a Redis hash.

use std::sync::Arc;

use nearmesh_lobby::{Ban, Decree, ObjectWrite, StoredObject};
use nearmesh_overlay::{
    Position, Time,
    rendezvous::{Order, Target},
    store::Run,
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// A change to one field.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Row {
    Object(ObjectWrite),
    Decree(Decree),
    /// The deletion of an order or an announcement, which lobbies drop by themselves.
    Expired(String),
}

/// This is a stored format. A later one is a further variant, which earlier releases refuse to read.
#[derive(Serialize, Deserialize)]
enum Value {
    Object {
        creator: Arc<str>,
        position: [f64; 3],
        pose: ByteBuf,
        state: Option<ByteBuf>,
        born: Time,
        revision: Time,
        runs: Vec<Run>,
    },
    Ban(Time),
    Order(Order),
    Announcement(Time, ByteBuf),
}

impl Row {
    pub(super) fn name(&self) -> String {
        match self {
            Self::Object(ObjectWrite::Put(object)) => format!("object:{}", object.id),
            Self::Object(ObjectWrite::Delete(id)) => format!("object:{id}"),
            Self::Decree(Decree::Ban(Ban { subject, .. }) | Decree::Unban(subject)) => format!("ban:{subject}"),
            Self::Decree(Decree::Order(order)) => match order.target() {
                Target::Peer(id) => format!("order:{id}"),
                Target::Subject(hash) => format!("order:{}", hex::encode(hash)),
            },
            Self::Decree(Decree::Announcement(issued, _)) => format!("announcement:{}", issued.as_micros()),
            Self::Expired(name) => name.clone(),
        }
    }

    /// Empty for a deletion.
    pub(super) fn value(&self) -> Vec<u8> {
        let value = match self {
            Self::Object(ObjectWrite::Put(object)) => {
                let StoredObject { creator, position: Position { x, y, z }, pose, state, born, revision, runs, .. } =
                    StoredObject::clone(object);
                let (pose, state) = (pose.into(), state.map(|state| state.to_vec().into()));
                Value::Object { creator, position: [x, y, z], pose, state, born, revision, runs }
            }
            Self::Decree(Decree::Ban(ban)) => Value::Ban(ban.since),
            Self::Decree(Decree::Order(order)) => Value::Order(order.clone()),
            Self::Decree(Decree::Announcement(issued, json)) => Value::Announcement(*issued, json.clone().into()),
            Self::Object(ObjectWrite::Delete(_)) | Self::Decree(Decree::Unban(_)) | Self::Expired(_) => {
                return Vec::new();
            }
        };
        postcard::to_allocvec(&value).expect("a value is plain data")
    }

    pub(super) fn read(name: &str, value: &[u8]) -> Option<Self> {
        let value = if value.is_empty() { None } else { Some(postcard::from_bytes(value).ok()?) };
        Some(match (name.split_once(':')?, value) {
            (
                ("object", id),
                Some(Value::Object { creator, position: [x, y, z], pose, state, born, revision, runs }),
            ) => {
                let (id, position) = (id.into(), Position::new(x, y, z));
                let (pose, state) = (pose.into_vec(), state.map(|state| state.into_vec().into()));
                let object = StoredObject { id, creator, position, pose, state, born, revision, runs };
                Self::Object(ObjectWrite::Put(Arc::new(object)))
            }
            (("object", id), None) => Self::Object(ObjectWrite::Delete(id.into())),
            (("ban", subject), Some(Value::Ban(since))) => {
                Self::Decree(Decree::Ban(Ban { subject: subject.into(), since }))
            }
            (("ban", subject), None) => Self::Decree(Decree::Unban(subject.into())),
            (("order", _), Some(Value::Order(order))) => Self::Decree(Decree::Order(order)),
            (("announcement", _), Some(Value::Announcement(issued, json))) => {
                Self::Decree(Decree::Announcement(issued, json.into_vec()))
            }
            (("order" | "announcement", _), None) => Self::Expired(name.into()),
            _ => return None,
        })
    }

    /// Bans come before their orders, as a peer must be refused before it is told, and announcements in their order.
    pub(super) fn rank(&self) -> Time {
        match self {
            Self::Decree(Decree::Order(Order { issued, .. }) | Decree::Announcement(issued, _)) => *issued,
            _ => Time::ZERO,
        }
    }
}

#[cfg(test)]
mod tests {
    use nearmesh_overlay::{PeerId, rendezvous::Ruling};

    use super::*;

    #[test]
    fn the_stored_bytes_stay_as_they_are() {
        let [one, two] = [1, 2].map(Time::from_micros);
        let object = StoredObject {
            id: "a:b".into(),
            creator: "ada".into(),
            position: Position::new(1.0, 0.0, -2.0),
            pose: vec![7],
            state: Some([1, 104].into()),
            born: one,
            revision: two,
            runs: vec![Run { name: 3, edits: 4 }],
        };
        let kick = Order { issued: one, ruling: Ruling::Kick(PeerId::from_bytes([9; 6])) };
        for (row, name, value) in [
            (
                Row::Object(ObjectWrite::Put(object.into())),
                "object:a:b",
                "0003616461000000000000f03f000000000000000000000000000000c00107010201680102010304",
            ),
            (Row::Object(ObjectWrite::Delete("a".into())), "object:a", ""),
            (Row::Decree(Decree::Ban(Ban { subject: "eve".into(), since: two })), "ban:eve", "0102"),
            (Row::Decree(Decree::Unban("eve".into())), "ban:eve", ""),
            (Row::Decree(Decree::Order(kick)), "order:090909090909", "020100090909090909"),
            (Row::Decree(Decree::Announcement(two, b"1".into())), "announcement:2", "03020131"),
            (Row::Expired("announcement:2".into()), "announcement:2", ""),
        ] {
            assert_eq!((&*row.name(), &*hex::encode(row.value())), (name, value));
            assert_eq!(Row::read(name, &row.value()), Some(row));
        }
        assert_eq!(
            [Row::read("object:a", &[9]), Row::read("object:a", &[1, 2]), Row::read("a", &[])],
            [None, None, None]
        );
    }
}
