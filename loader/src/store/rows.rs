//! Bans, orders and objects to and from their rows.

use nearmesh_lobby::{Ban, ObjectWrite, StoredObject};
use nearmesh_overlay::{
    PeerId, Position, Time,
    rendezvous::{Order, Ruling, TICKET_LIFETIME},
    store::Run,
};
use rusqlite::{Connection, Error, Result, Row, params, types::Type};

/// What the store holds for one world.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Saved {
    pub(crate) bans: Vec<Ban>,
    pub(crate) orders: Vec<Order>,
    pub(crate) objects: Vec<StoredObject>,
}

/// One transaction in one world.
pub(crate) enum Change {
    Kick(Order),
    Ban(Ban, Option<Order>),
    Unban(String, Option<Order>),
    Objects(Vec<ObjectWrite>),
}

impl Saved {
    pub(super) fn read(connection: &Connection, world: &str) -> Result<Self> {
        let ban = |row: &Row| Ok(Ban { subject: row.get(0)?, since: time(row, 1)? });
        let objects = "SELECT id, creator, x, y, z, pose, state, born, revision, runs FROM objects WHERE world = ?";
        let orders = "SELECT target, ruling, ids, issued FROM orders WHERE world = ? ORDER BY issued DESC";
        Ok(Self {
            bans: all(connection, "SELECT subject, since FROM bans WHERE world = ?", world, ban)?,
            orders: all(connection, orders, world, read_order)?,
            objects: all(connection, objects, world, read_object)?,
        })
    }
}

impl Change {
    pub(super) fn write(&self, connection: &Connection, world: &str) -> Result<()> {
        let order = match self {
            Self::Objects(writes) => return writes.iter().try_for_each(|write| write_object(connection, world, write)),
            Self::Kick(order) => Some(order),
            Self::Ban(Ban { subject, since }, order) => {
                connection.execute("REPLACE INTO bans VALUES (?, ?, ?)", params![world, subject, micros(*since)])?;
                order.as_ref()
            }
            Self::Unban(subject, order) => {
                connection.execute("DELETE FROM bans WHERE world = ? AND subject = ?", [world, subject])?;
                order.as_ref()
            }
        };
        order.map_or(Ok(()), |order| write_order(connection, world, order))
    }
}

fn all<T>(connection: &Connection, query: &str, world: &str, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
    connection.prepare_cached(query)?.query_map([world], read)?.collect()
}

fn micros(time: Time) -> i64 {
    time.as_micros().cast_signed()
}

fn time(row: &Row, column: usize) -> Result<Time> {
    Ok(Time::from_micros(row.get::<_, i64>(column)?.cast_unsigned()))
}

/// A blob of records that are `N` bytes each.
fn records<const N: usize>(row: &Row, column: usize) -> Result<Vec<[u8; N]>> {
    match row.get::<_, Vec<u8>>(column)?.as_chunks() {
        (records, []) => Ok(records.to_vec()),
        _ => Err(Error::FromSqlConversionFailure(column, Type::Blob, "it ends within a record".into())),
    }
}

fn read_order(row: &Row) -> Result<Order> {
    let ruling = match &*row.get::<_, String>(1)? {
        "kick" => Ruling::Kick(PeerId::from_bytes(row.get(0)?)),
        "ban" => {
            Ruling::Ban { subject: row.get(0)?, ids: records(row, 2)?.into_iter().map(PeerId::from_bytes).collect() }
        }
        "unban" => Ruling::Unban(row.get(0)?),
        _ => return Err(Error::FromSqlConversionFailure(1, Type::Text, "it is no ruling".into())),
    };
    Ok(Order { issued: time(row, 3)?, ruling })
}

/// Also removes the orders that have expired.
fn write_order(connection: &Connection, world: &str, order: &Order) -> Result<()> {
    let (ruling, target) = match &order.ruling {
        Ruling::Kick(id) => ("kick", id.to_bytes().to_vec()),
        Ruling::Ban { subject, .. } => ("ban", subject.to_vec()),
        Ruling::Unban(subject) => ("unban", subject.to_vec()),
    };
    let ids: Vec<u8> = order.ids().iter().flat_map(|id| id.to_bytes()).collect();
    let expired = micros(order.issued - TICKET_LIFETIME);
    connection.execute("DELETE FROM orders WHERE world = ? AND issued < ?", params![world, expired])?;
    let row = params![world, target, ruling, ids, micros(order.issued)];
    connection.execute("REPLACE INTO orders VALUES (?, ?, ?, ?, ?)", row).map(drop)
}

fn read_object(row: &Row) -> Result<StoredObject> {
    let run = |[a, b, c, d, edits @ ..]: [u8; 8]| Run {
        name: u32::from_be_bytes([a, b, c, d]),
        edits: u32::from_be_bytes(edits),
    };
    Ok(StoredObject {
        id: row.get(0)?,
        creator: row.get(1)?,
        position: Position::new(row.get(2)?, row.get(3)?, row.get(4)?),
        pose: row.get(5)?,
        state: row.get::<_, Option<Vec<u8>>>(6)?.map(Into::into),
        born: time(row, 7)?,
        revision: time(row, 8)?,
        runs: records(row, 9)?.into_iter().map(run).collect(),
    })
}

fn write_object(connection: &Connection, world: &str, write: &ObjectWrite) -> Result<()> {
    match write {
        ObjectWrite::Delete(id) => {
            connection.prepare_cached("DELETE FROM objects WHERE world = ? AND id = ?")?.execute([world, id])
        }
        ObjectWrite::Put(object) => {
            let StoredObject { id, creator, position: Position { x, y, z }, pose, state, born, revision, runs } =
                &**object;
            let runs: Vec<u8> = runs.iter().flat_map(|run| [run.name, run.edits]).flat_map(u32::to_be_bytes).collect();
            let row =
                params![world, id, creator, x, y, z, pose, state.as_deref(), micros(*born), micros(*revision), runs];
            connection.prepare_cached("REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(row)
        }
    }
    .map(drop)
}
