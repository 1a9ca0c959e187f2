//! One native peer through many links. It is alone in its process, so that descriptors and memory are its own.
//!
//! `NEARMESH_CHURN_LINKS=10000` makes it the long run of docs/benchmarks.md.
#![cfg(target_os = "linux")]

use std::{env, fs, time::Duration};

use futures::{StreamExt, stream};
use nearmesh::{Options, Peer, Position, World};
use nearmesh_loader::Loader;
use tokio::time::{sleep, timeout};

const VISITORS_AT_ONCE: usize = 6;

fn descriptors() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}

fn resident_kib() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok()).unwrap()
}

/// Whether it came to hold in time.
async fn within(seconds: u64, holds: impl Fn() -> bool) -> bool {
    let wait = async {
        while !holds() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(Duration::from_secs(seconds), wait).await.is_ok()
}

fn options() -> Options {
    Options::new().position(Position::new(5.0, 5.0, 0.0)).max_opens(f64::INFINITY).max_upload(f64::INFINITY)
}

/// Visitors come, link and leave until the host has been through `links`.
async fn visit_until(server: &str, host: &Peer, links: u64) {
    let visits = stream::iter(std::iter::repeat(()).take_while(|()| host.stats().links_opened < links));
    let visit = async |()| {
        let visitor = nearmesh::join(server, options()).await.unwrap();
        within(5, || visitor.insight().links.iter().any(|link| link.peer == host.id() && !link.via_loader)).await;
        visitor.leave().await;
    };
    visits.for_each_concurrent(VISITORS_AT_ONCE, visit).await;
}

#[tokio::test]
async fn links_that_have_closed_leave_nothing_behind() {
    let links = env::var("NEARMESH_CHURN_LINKS").map_or(100, |links| links.parse().unwrap());
    let loader = Loader::start("127.0.0.1:0".parse().unwrap(), World::default().into()).await.unwrap();
    let host = nearmesh::join(&loader.url(), options()).await.unwrap();
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let alone = (descriptors(), tasks());

    let mut memory = Vec::new();
    for fifth in 1..=5 {
        visit_until(&loader.url(), &host, links * fifth / 5).await;
        let released = within(90, || descriptors() <= alone.0 && tasks() <= alone.1).await;
        assert!(released, "{} descriptors and {} tasks, from {alone:?}", descriptors(), tasks());
        while host.try_next_event().is_some() {}
        memory.push(resident_kib());
        println!("{} links: {} descriptors, {} KiB", host.stats().links_opened, descriptors(), resident_kib());
    }
    assert!(memory[4] < memory[1] + 8 * 1024, "resident KiB: {memory:?}");
}
