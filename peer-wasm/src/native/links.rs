//! A peer's links.

use std::sync::Arc;

use nearmesh_overlay::{Channel, IceServer, LinkId};
use rustc_hash::FxHashMap;
use tokio::{sync::mpsc, task::JoinSet};

use super::{
    connection::{self, LinkCommand},
    hub::{Hub, MemoryLink},
    stack::{LinkReporter, LinkStack, StackLink},
};
use crate::{
    PeerId,
    driver::HandshakeRole,
    internal::Hooks,
    shared::{DriverInput, Shared},
    signal::WebRtcSignal,
};

/// A link whose task is this many commands behind is closed.
const MAX_COMMANDS: usize = 1024;

enum NativeLink {
    /// Dropping the sender closes the connection.
    WebRtc(mpsc::Sender<LinkCommand>),
    Memory(MemoryLink),
    Stack(Box<dyn StackLink>),
}

pub(crate) struct Links {
    shared: Arc<Shared>,
    hub: Option<Hub>,
    stack: Option<Box<dyn LinkStack>>,
    links: FxHashMap<LinkId, NativeLink>,
    tasks: JoinSet<()>,
}

impl Links {
    pub(crate) fn new(shared: &Arc<Shared>, Hooks { hub, stack, .. }: Hooks) -> Self {
        if let Some(hub) = &hub {
            hub.register(shared);
        }
        Self { shared: shared.clone(), hub, stack, links: FxHashMap::default(), tasks: JoinSet::new() }
    }

    pub(crate) fn open(&mut self, link: LinkId, peer: PeerId, role: HandshakeRole, ice_servers: Vec<IceServer>) {
        let opened = if let Some(remote) = self.hub.as_ref().and_then(|hub| hub.find(peer)) {
            NativeLink::Memory(MemoryLink::open(&self.shared, link, role, remote))
        } else if let Some(stack) = &mut self.stack
            && let Some(opened) = stack.open(peer, role, &ice_servers, LinkReporter::new(&self.shared, link))
        {
            NativeLink::Stack(opened)
        } else {
            NativeLink::WebRtc(self.spawn_connection(link, peer, role, ice_servers))
        };
        self.links.insert(link, opened);
    }

    fn spawn_connection(
        &mut self,
        link: LinkId,
        peer: PeerId,
        role: HandshakeRole,
        ice_servers: Vec<IceServer>,
    ) -> mpsc::Sender<LinkCommand> {
        while self.tasks.try_join_next().is_some() {}
        let (sender, commands) = mpsc::channel(MAX_COMMANDS);
        let shared = self.shared.clone();
        self.tasks.spawn(async move {
            if let Err(error) = connection::run(&shared, link, role, ice_servers, commands).await {
                tracing::debug!(%peer, %error, "a link failed");
                shared.handle(DriverInput::LinkClosed(link));
            }
        });
        sender
    }

    pub(crate) fn signal(&mut self, link: LinkId, text: &str) {
        match self.links.get_mut(&link) {
            Some(NativeLink::Memory(memory)) => memory.signal(&self.shared, link, text),
            Some(NativeLink::Stack(stack)) => WebRtcSignal::parse(text).for_each(|signal| stack.signal(signal)),
            _ => WebRtcSignal::parse(text).for_each(|signal| self.command(link, LinkCommand::Signal(Box::new(signal)))),
        }
    }

    pub(crate) fn send(&mut self, link: LinkId, channel: Channel, bytes: Vec<u8>) {
        match self.links.get_mut(&link) {
            Some(NativeLink::Memory(memory)) => memory.send(&bytes),
            Some(NativeLink::Stack(stack)) => stack.send(channel, bytes),
            _ => self.command(link, LinkCommand::Send(channel, bytes)),
        }
    }

    pub(crate) fn close(&mut self, link: LinkId) {
        self.links.remove(&link);
    }

    /// Waits until every connection has sent its last packets and released its sockets.
    pub(crate) async fn closed(&mut self) {
        self.links.clear();
        while self.tasks.join_next().await.is_some() {}
        if let Some(stack) = &mut self.stack {
            stack.closed().await;
        }
    }

    fn command(&mut self, link: LinkId, command: LinkCommand) {
        if let Some(NativeLink::WebRtc(commands)) = self.links.get(&link)
            && commands.try_send(command).is_err()
        {
            self.close(link);
            self.shared.handle(DriverInput::LinkClosed(link));
        }
    }
}

/// Aborting a task would leak its connection. Detached, each sees its command channel close and closes the connection.
impl Drop for Links {
    fn drop(&mut self) {
        self.tasks.detach_all();
    }
}
