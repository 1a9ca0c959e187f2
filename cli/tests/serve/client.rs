//! A running loader, its operator, and a peer that has a WebSocket and no links.

use std::{
    io::ErrorKind,
    net::TcpStream,
    path::Path,
    time::{Duration, Instant},
};

use nearmesh_overlay::{
    Action, Event, NewObject, ObjectError, ObjectEvent, ObjectRequest, Peer, Position, Settings, Time,
    rendezvous::socket_query,
};
use serde_json::json;
use tungstenite::{Message, WebSocket};
use ureq::http::Request;

use super::*;

const ADMIN_TOKEN: &str = "0123456789abcdef";
const JWT_SECRET: &str = "0123456789abcdef0123456789abcdef";
const PATIENCE: Duration = Duration::from_secs(60);
pub(super) const SPOT: Position = Position::new(5.0, 5.0, 0.0);

/// A folder with a configuration: `main` asks for tokens and stores objects, and `open` does neither.
pub(super) fn site() -> tempfile::TempDir {
    let config = format!(
        "admin_token = '{ADMIN_TOKEN}'\nkey_file = 'loader.key'\nworlds.open = {{}}\n\
         worlds.main = {{ jwt_secret = '{JWT_SECRET}', max_stored_objects = 1000, directory = true }}"
    );
    serve(&config, "").1
}

pub(super) struct Running {
    /// Dropping it is a `kill -9`.
    pub(super) process: Serving,
    pub(super) url: String,
}

impl Running {
    pub(super) fn start(site: &Path) -> Self {
        Self::start_as(Command::new(env!("CARGO_BIN_EXE_nearmesh")), site)
    }

    pub(super) fn start_as(mut command: Command, site: &Path) -> Self {
        command.args(["serve", "--config", "worlds.toml", "--listen", "127.0.0.1:0"]).current_dir(site);
        let mut process = Serving(command.env("RUST_LOG", "off").stdout(Stdio::piped()).spawn().unwrap());
        let url = BufReader::new(process.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url }
    }

    /// The status and the body of a route under `/api/worlds/`.
    pub(super) fn call(&self, method: &str, path: &str, body: &str) -> (u16, String) {
        call(&self.url, method, path, body).unwrap()
    }

    pub(super) fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.call("GET", path, "").1).unwrap()
    }

    /// Waits until the status of `main`, which is renewed once a second, is as wanted.
    pub(super) fn await_status(&self, is_wanted: impl Fn(&Value) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_wanted(&self.json("main")) {
            assert!(Instant::now() < deadline, "{}", self.json("main"));
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

pub(super) fn call(url: &str, method: &str, path: &str, body: &str) -> Result<(u16, String), ureq::Error> {
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let request = Request::builder().method(method).uri(format!("{url}/api/worlds/{path}"));
    let request = request.header("authorization", format!("Bearer {ADMIN_TOKEN}"));
    let mut answer = if body.is_empty() { agent.run(request.body(())?) } else { agent.run(request.body(body)?) }?;
    Ok((answer.status().as_u16(), answer.body_mut().read_to_string()?))
}

pub(super) struct Client {
    pub(super) peer: Peer,
    /// That of the loader, which may be replaced after a restart.
    pub(super) url: String,
    socket: Option<WebSocket<TcpStream>>,
    start: Instant,
}

impl Client {
    /// Starts to join `main`. `seed` makes its key.
    pub(super) fn new(loader: &Running, subject: &str, seed: u8) -> Self {
        let claims = json!({ "sub": subject, "exp": u32::MAX });
        let key = jsonwebtoken::EncodingKey::from_secret(JWT_SECRET.as_bytes()).unwrap();
        let token = jsonwebtoken::encode(&Default::default(), &claims, &key).ok();
        let peer = Peer::new(Settings { token, position: Some(SPOT), ..Settings::default() }, [seed; 32], Time::ZERO);
        Self { peer, url: loader.url.clone(), socket: None, start: Instant::now() }
    }

    pub(super) fn joined(loader: &Running, subject: &str, seed: u8) -> Self {
        let mut client = Self::new(loader, subject, seed);
        client.until(|event| (event == Event::Joined).then_some(()));
        client
    }

    pub(super) fn now(&self) -> Time {
        Time::ZERO + self.start.elapsed()
    }

    pub(super) fn is_connected(&self) -> bool {
        self.socket.is_some()
    }

    /// Runs until `pick` takes an event.
    pub(super) fn until<T>(&mut self, mut pick: impl FnMut(Event) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(picked) = self.step().and_then(&mut pick) {
                return picked;
            }
            assert!(Instant::now() < deadline, "the event did not come");
        }
    }

    /// Why the loader turns it away.
    pub(super) fn refusal(&mut self) -> String {
        self.until(|event| match event {
            Event::Refused(error) | Event::JoinFailed(error) => Some(error.to_string()),
            _ => None,
        })
    }

    pub(super) fn begin_create(&mut self, id: &str, state: &[u8]) -> ObjectRequest {
        let (id, state) = (Some(id.into()), Some(state.into()));
        let new = NewObject { id, position: SPOT, state, persistent: true, ..NewObject::default() };
        self.peer.create_object(self.now(), new).unwrap()
    }

    pub(super) fn create(&mut self, id: &str, state: &[u8]) -> Result<(), ObjectError> {
        let request = self.begin_create(id, state);
        self.until(|event| match event {
            Event::Object(ObjectEvent::Done(done, outcome)) if done == request => Some(outcome.map(drop)),
            _ => None,
        })
    }

    /// The next event, or else a little work.
    pub(super) fn step(&mut self) -> Option<Event> {
        if let Some(event) = self.peer.poll_event() {
            return Some(event);
        }
        self.peer.handle_timeout(self.now());
        while self.peer.drain_one(self.now()) {}
        while let Some(action) = self.peer.poll_action(self.now()) {
            match (action, &mut self.socket) {
                (Action::ConnectLoader, _) => self.connect(),
                (Action::SendLoader(bytes), Some(socket)) => _ = socket.send(Message::binary(bytes)),
                (Action::CloseLoader, _) => self.socket = None,
                _ => {}
            }
        }
        match self.socket.as_mut().map(WebSocket::read) {
            Some(Ok(Message::Binary(bytes))) => self.peer.handle_loader_frame(self.now(), &bytes),
            Some(Err(tungstenite::Error::Io(error)))
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
            Some(_) => {
                self.socket = None;
                self.peer.handle_loader_closed(self.now());
            }
            None => std::thread::yield_now(),
        }
        None
    }

    fn connect(&mut self) {
        let address = self.url.trim_start_matches("http://");
        let url = format!("ws://{address}/ws?{}", socket_query("main"));
        self.socket =
            TcpStream::connect(address).ok().and_then(|stream| Some(tungstenite::client(url, stream).ok()?.0));
        let Some(socket) = &self.socket else { return self.peer.handle_loader_closed(self.now()) };
        socket.get_ref().set_read_timeout(Some(Duration::from_millis(2))).unwrap();
        socket.get_ref().set_nodelay(true).unwrap();
        self.peer.handle_loader_open(self.now());
    }
}
