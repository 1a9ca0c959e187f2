//! Whether a channel is really unreliable shows only under loss, or in the log of the WebRTC stack.

use std::{
    sync::Mutex,
    thread::{self, ThreadId},
};

use log::{LevelFilter, Log, Metadata, Record};

use super::*;

struct StreamLog(Mutex<Vec<(ThreadId, String)>>);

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
    log::set_max_level(LevelFilter::Off);
    let lines = LOG.0.lock().unwrap();
    // On its thread, the line after a channel's opening says that the stream was set up, unless that failed.
    let next_lines = lines.iter().enumerate().filter(|(_, (_, line))| line.ends_with("for stream id 0")).filter_map(
        |(index, (thread, _))| lines[index + 1..].iter().find(|(other, _)| other == thread).map(|(_, line)| line),
    );
    let next_lines: Vec<_> = next_lines.collect();
    assert!(next_lines.len() >= 6 * 5);
    assert!(next_lines.iter().all(|line| line.contains("ordered=false type=Rexmit")), "{next_lines:#?}");
}
