//! Whether a channel is really unreliable shows only under loss, or in the log of the WebRTC stack.

use std::{
    sync::Mutex,
    thread::{self, ThreadId},
};

use log::{LevelFilter, Log, Metadata, Record};

use super::*;

struct StreamLog(Mutex<Vec<(ThreadId, String)>>);

impl StreamLog {
    /// On its thread, the line after a channel's opening says that the stream was set up, unless that failed.
    fn outcomes(&self) -> Vec<String> {
        let lines = self.0.lock().unwrap();
        let opens_stream = |line: &str| line.starts_with("sctp data channel open") && line.ends_with("stream id 0");
        (0..lines.len())
            .filter(|&index| opens_stream(&lines[index].1))
            .filter_map(|index| lines[index + 1..].iter().find(|(thread, _)| *thread == lines[index].0))
            .map(|(_, line)| line.clone())
            .collect()
    }
}

impl Log for StreamLog {
    fn enabled(&self, metadata: &Metadata) -> bool {
        ["rtc_sctp::association::stream", "rtc::peer_connection::handler::sctp"].contains(&metadata.target())
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            self.0.lock().unwrap().push((thread::current().id(), record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

#[tokio::test(flavor = "multi_thread")]
async fn the_unreliable_channel_is_so_at_both_ends_of_every_link() {
    static LOG: StreamLog = StreamLog(Mutex::new(Vec::new()));
    log::set_logger(&LOG).unwrap();
    log::set_max_level(LevelFilter::Debug);
    let loader = loader().await;
    let mut peers = Vec::new();
    for _ in 0..6 {
        let newcomer = nearmesh::join(&loader.url(), at(5.0)).await.unwrap();
        for peer in &peers {
            until_linked(peer, &newcomer).await;
        }
        peers.push(newcomer);
    }
    // Peers see each other through the loader before their connection is open.
    until("both ends of every link have opened the stream", || LOG.outcomes().len() >= 6 * 5).await;
    log::set_max_level(LevelFilter::Off);
    let outcomes = LOG.outcomes();
    assert!(outcomes.iter().all(|line| line.contains("ordered=false type=Rexmit")), "{outcomes:#?}");
}
