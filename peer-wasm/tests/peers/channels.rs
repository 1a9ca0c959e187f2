//! Whether a channel is really unreliable shows only under loss, or in the log of the WebRTC stack.

use std::sync::Mutex;

use log::{LevelFilter, Log, Metadata, Record};

use super::*;

struct StreamLog(Mutex<Vec<String>>);

impl Log for StreamLog {
    fn enabled(&self, metadata: &Metadata) -> bool {
        ["rtc_sctp::association::stream", "rtc::peer_connection::handler"].contains(&metadata.target())
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            self.0.lock().unwrap().push(record.args().to_string());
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
    let lines_with = |text| LOG.0.lock().unwrap().iter().filter(|line| line.contains(text)).count();
    assert_eq!(lines_with("already exists a stream"), 0);
    assert!(lines_with("ordered=false type=Rexmit") >= 6 * 5);
}
