//! Loads loaders with reporting connections: `stand_ins HOST:PORT,... PEERS SIDE SECONDS`. `bench/loader/run.js` runs it.
//!
//! Avatars circle at 4 m/s in a square of `SIDE` metres and move ten times a second. There is no overlay: each is told
//! exactly who is nearby, so the monitor should read an awareness of 1. It prints "joined" once all are in.

use std::{
    collections::{BTreeSet, HashMap},
    error::Error,
    io::ErrorKind,
    net::TcpStream,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use nearmesh_lobby::StandIn;
use nearmesh_overlay::{PeerId, Position, Time, rendezvous::ToPeer};
use nearmesh_signaling::now;
use tungstenite::{Message, WebSocket, client::client_with_config, protocol::WebSocketConfig};

type Outcome<T> = Result<T, Box<dyn Error>>;

const AOI: f64 = 10.0;
/// A peer lists an avatar until it is a little beyond the AOI.
const REACH: f64 = 1.09 * AOI;
const SPEED: f64 = 4.0;
const PERIOD: Duration = Duration::from_millis(100);
/// Reports leave in this many batches a period, so that they reach the loader evenly, as real ones do.
/// One avatar joins with each.
const BATCHES: u32 = 50;

struct Connection {
    stand_in: StandIn,
    socket: WebSocket<TcpStream>,
    /// When the question that is still open was sent.
    asked: Option<Instant>,
    ping: Duration,
}

impl Connection {
    fn open(address: &str, number: usize) -> Outcome<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        let config = WebSocketConfig::default().read_buffer_size(1024).write_buffer_size(0);
        let (socket, _) = client_with_config(format!("ws://{address}/ws"), stream, Some(config))?;
        socket.get_ref().set_nonblocking(true)?;
        Ok(Self { stand_in: StandIn::new(number as u64, AOI, now()), socket, asked: None, ping: Duration::ZERO })
    }

    /// Takes an answer and sends the next question. True while an answer is due.
    fn converse(&mut self) -> Outcome<bool> {
        if let Some(asked) = self.asked {
            let frame = match self.socket.read() {
                Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => return Ok(true),
                answer => answer?.into_data(),
            };
            self.stand_in.handle_answer(now(), &frame);
            // The first to join one of several loaders is sent these unasked.
            if matches!(ToPeer::decode(&frame), Some(ToPeer::Entries(_))) {
                return Ok(true);
            }
            (self.asked, self.ping) = (None, asked.elapsed());
        }
        if let Some(question) = self.stand_in.poll_question(now()) {
            self.socket.send(Message::binary(question))?;
            self.asked = Some(Instant::now());
        } else if !self.stand_in.is_connected() {
            return Err("the loader turned a connection away".into());
        }
        Ok(self.asked.is_some())
    }

    fn report(&mut self) -> Outcome<()> {
        if let Some(report) = self.stand_in.poll_report(now(), self.ping) {
            self.socket.send(Message::binary(report))?;
        }
        Ok(())
    }
}

/// Where avatar `number` is at `time`. Steps of an irrational share of the side spread the circles evenly.
fn place(number: usize, side: f64, time: Time) -> Position {
    let share = |step: f64| (number as f64 * step).fract();
    let radius = (side / 8.0).min(20.0) * (0.5 + share(0.414_213_56));
    let sense = if number.is_multiple_of(2) { 1.0 } else { -1.0 };
    let (sine, cosine) = (number as f64 + sense * SPEED * time.as_secs_f64() / radius).sin_cos();
    let along = |step, offset: f64| radius * (1.0 + offset) + share(step) * (side - 2.0 * radius);
    Position::new(along(0.754_877_67, cosine), along(0.569_840_29, sine), 0.0)
}

/// The avatars by squares as wide as the reach.
struct Grid(HashMap<[i32; 2], Vec<(PeerId, Position)>>);

impl Grid {
    fn square(position: Position) -> [i32; 2] {
        [position.x, position.y].map(|metres| (metres / REACH) as i32)
    }

    fn new(avatars: &[(PeerId, Position)]) -> Self {
        let mut squares: HashMap<_, Vec<_>> = HashMap::new();
        avatars.iter().for_each(|&avatar| squares.entry(Self::square(avatar.1)).or_default().push(avatar));
        squares.values_mut().for_each(|avatars| avatars.sort_by_key(|avatar| avatar.0));
        Self(squares)
    }

    fn nearby(&self, (me, here): (PeerId, Position)) -> Vec<(PeerId, Position)> {
        let [x, y] = Self::square(here);
        let around = (0..9).filter_map(|index| self.0.get(&[x + index % 3 - 1, y + index / 3 - 1])).flatten();
        let mut nearby: Vec<_> = around.filter(|&&(id, at)| id != me && at.distance(here) <= REACH).copied().collect();
        nearby.sort_by_key(|avatar| avatar.0);
        nearby
    }
}

fn main() -> Outcome<()> {
    let [_, addresses, peers, side, seconds] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: stand_ins HOST:PORT,... PEERS SIDE SECONDS".into());
    };
    let (peers, side): (usize, f64) = (peers.parse()?, side.parse()?);
    let end = now() + Duration::from_secs(seconds.parse()?);
    rlimit::increase_nofile_limit(u64::MAX)?;

    // Opening blocks, and must not hold up the reports.
    let (opener, opened) = mpsc::sync_channel(0);
    let addresses: Vec<String> = addresses.split(',').map(Into::into).collect();
    thread::spawn(move || {
        // In turn, as a load balancer knows nothing of where an avatar is.
        let open = |number: usize| Connection::open(&addresses[number % addresses.len()], number);
        (0..peers).all(|number| opener.send(open(number).map_err(|error| error.to_string())).is_ok())
    });
    let mut connections: Vec<Connection> = Vec::new();
    let mut waiting = BTreeSet::new();
    while now() < end {
        let start = now();
        let ids = connections.iter().map(|connection| connection.stand_in.id());
        let avatars: Vec<_> = ids.zip(0..).map(|(id, number)| (id, place(number, side, start))).collect();
        let grid = Grid::new(&avatars);
        for batch in 0..BATCHES {
            if let Ok(connection) = opened.try_recv() {
                waiting.insert(connections.len());
                connections.push(connection?);
                if connections.len() == peers {
                    println!("joined");
                }
            }
            for number in (batch as usize..avatars.len()).step_by(BATCHES as usize) {
                let connection = &mut connections[number];
                if connection.stand_in.is_connected() {
                    connection.stand_in.step(start, avatars[number].1, grid.nearby(avatars[number]));
                    connection.report()?;
                }
                waiting.insert(number);
            }
            for number in std::mem::take(&mut waiting) {
                if connections[number].converse()? {
                    waiting.insert(number);
                }
            }
            thread::sleep(start + PERIOD * (batch + 1) / BATCHES - now());
        }
    }
    Ok(())
}
