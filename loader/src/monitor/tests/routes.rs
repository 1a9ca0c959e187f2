use std::sync::Arc;

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{Request, StatusCode},
};
use nearmesh_overlay::{LinkInsight, LinkPurpose, RegionInsight};
use serde_json::{Value, json};
use tower::ServiceExt;

use super::{
    super::{Monitor, metrics, routes},
    *,
};

async fn get(router: &Router, path: &str) -> (StatusCode, String) {
    let response = router.clone().oneshot(Request::get(path).body(Body::empty()).unwrap()).await.unwrap();
    let status = response.status();
    (status, String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.unwrap().into()).unwrap())
}

#[tokio::test]
async fn a_world_has_the_summarys_fields_without_iterations() {
    let monitor = Monitor::new(World::default(), Default::default());
    let router = routes(vec![monitor.clone()]);
    monitor.handle(START, LobbyOutput::Joined(id(0)));
    monitor.handle_tick(START + Duration::from_secs(1), LobbyCounters::default(), Default::default());
    monitor.frames.clone().wait_for(|frame| frame.peers.len() == 1).await.unwrap();

    let world: Value = serde_json::from_str(&get(&router, "/api/worlds/main").await.1).unwrap();
    assert_eq!((&world["peers"], &world["method"]), (&json!(1), &json!("cover-plus")));
    assert_eq!(world["asr_ms"], json!({ "mean": null, "p50": null, "p95": null, "p99": null }));
    assert_eq!((world.get("awareness"), world.get("iterations")), (Some(&Value::Null), None));
    assert_eq!(serde_json::from_str::<Value>(&get(&router, "/api/worlds").await.1).unwrap(), json!([world]));
    assert!(get(&router, "/metrics").await.1.contains("nearmesh_peers{world=\"main\"} 1.0\n"));

    let (status, body) = get(&router, "/api/worlds/nowhere").await;
    assert_eq!((status, body.contains("no world named")), (StatusCode::NOT_FOUND, true));
    assert_eq!(get(&router, "/api/worlds/main/live?page=-1").await.0, StatusCode::BAD_REQUEST);
    assert_eq!(get(&router, "/api/worlds/main/live?x0=NaN&page=99999999999").await.0, StatusCode::OK);
}

#[test]
fn metrics_have_a_sample_only_for_what_was_measured() {
    let mut scene = Scene::pair();
    scene.reports[1].listing = Some(Vec::new());
    let text = metrics::encode(vec![Arc::new(scene.run(20))]);
    assert!(text.contains("nearmesh_awareness_ratio{world=\"main\"} 0.5\n"), "{text}");
    assert!(text.contains("nearmesh_reports_total{world=\"main\"} 40.0\n"), "{text}");
    assert!(!text.contains("nearmesh_asr_seconds{"), "{text}");
}

#[test]
fn a_hostile_name_stays_one_label() {
    let mut world = World::default();
    world.name = "<img onerror=x>\"} 1\nforged{a=\"\\".into();
    let text = metrics::encode(vec![Arc::new(Scene::in_world(world, Vec::new()).run(1))]);
    assert!(text.contains(r#"nearmesh_peers{world="<img onerror=x>\"} 1\nforged{a=\"\\"} 0.0"#), "{text}");
    assert!(text.lines().all(|line| line.starts_with("# ") || line.starts_with("nearmesh_")));
}

#[test]
fn the_table_is_sorted_over_all_pages_with_silent_peers_last() {
    let mut scene = Scene::new((0..60).map(|number| standing(f64::from(number), 0.0, [])).collect());
    scene.reports.iter_mut().zip(0..).for_each(|(report, number)| report.stats.lag_ms = f64::from(number));
    scene.run(5);
    scene.muted = vec![59];
    let frame = scene.run(5);
    let first = |query| live(&frame, query)["table"]["rows"][0]["id"].clone();
    assert_eq!(first(json!({ "sort": "lag", "descending": true })), json!(id(58)));
    assert_eq!(first(json!({ "sort": "lag", "page": 1 })), json!(id(25)));
    assert_eq!(first(json!({ "sort": "lag", "page": 7 })), json!(id(50)));
    assert_eq!(first(json!({ "find": " 2A" })), json!(id(42)));
}

#[test]
fn the_map_has_each_link_once_and_each_region_from_its_supernode() {
    let mut scene = Scene::pair();
    for (report, other) in scene.reports.iter_mut().zip([1, 0]) {
        report.links = vec![LinkInsight { peer: id(other), purpose: LinkPurpose::Contact, via_loader: false }];
        report.regions = vec![RegionInsight { corner: [0.0; 2], size: 100.0, depth: 1, supernode: id(1), leaf: true }];
    }
    let frame = scene.run(5);
    let map = |query| live(&frame, query)["map"].clone();
    assert_eq!(map(json!({}))["links"], json!([[0, 1, "near"]]));
    assert_eq!(map(json!({}))["regions"], json!([[[0.0, 0.0], 100.0, 1]]));
    assert_eq!(map(json!({ "x0": 52.0 }))["links"], json!([[1, 0, "near"]]));
    assert_eq!(map(json!({ "x0": 120.0 }))["links"], json!([]));
    assert_eq!(map(json!({ "x0": 120.0, "selected": id(1) }))["links"], json!([[1, 0, "near"]]));
}
