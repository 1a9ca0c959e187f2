#![allow(missing_docs)]
use nearmesh_sim::*;
use std::time::Duration;
fn main() {
    let mode = std::env::args().nth(1).unwrap();
    let a: Vec<u64> = std::env::args().skip(2).map(|x| x.parse().unwrap()).collect();
    for seed in a[2]..=a[3] {
        let mut c = Config::default();
        c.workload.peers = a[0] as usize;
        c.objects = a[1] as usize;
        c.workload.seed = seed;
        c.workload.iterations = a[4] as u32;
        c.world.size = (a[0] as f64 / 300.0).sqrt() * 200.0;
        if a[0] != 300 {
            c.workload.step = Some(1.418);
        }
        let ms = Duration::from_millis;
        match &*mode {
            "far" => {
                c.network = Network {
                    latency: ms(120),
                    jitter: ms(40),
                    link_setup: ms(1000),
                    loss: 0.01,
                    blocked_pairs: 0.15,
                    sites: 1,
                }
            }
            "thin" => c.uplinks.push(Uplink { share: 0.25, kbps: 200.0 }),
            "churn" => c.faults.push((seconds(20.0), Fault::Churn { per_second: 1.0, lasts: ms(50000) })),
            "crowd" => {
                c.world.size = 7.0;
                c.workload.period = ms(100);
                c.workload.step = Some(0.14);
                c.scoring.graces = vec![1.0];
            }
            "fast" => {
                c.workload.period = ms(50);
                c.workload.step = Some(0.14);
            }
            _ => {}
        }
        let t = std::time::Instant::now();
        let o = c.run();
        let s = &o.summary;
        println!(
            "{mode} seed {seed} {:?} aw {:?} gh {:?} st {:?} up {:?} links {:?} opened {} msgs {:?}\n  {:?} {:?}",
            t.elapsed(),
            s.awareness,
            s.ghost,
            s.staleness_ms.p99,
            s.upload_kbps,
            s.links.mean,
            s.links_opened,
            s.messages_per_move,
            s.objects,
            o.objects.as_ref().map(|t| t.scores[0].longest_miss)
        );
    }
}
