use std::io::Read;

use super::*;

#[test]
fn the_module_is_for_any_origin_and_the_figures_are_not() {
    let running = start(config()).unwrap();
    let origin = [("origin", "https://example.com")];
    let module = running.get("/nearmesh.js", &origin);
    assert_eq!(module.headers()["access-control-allow-origin"], "*");
    assert_eq!(module.headers()["content-type"], "text/javascript; charset=utf-8");
    assert!(!running.get("/api/worlds/main", &origin).headers().contains_key("access-control-allow-origin"));
}

#[test]
fn files_are_compressed_and_revalidated() {
    let running = start(config()).unwrap();
    let plain = running.get("/style.css", &[]);
    let compressed = running.get("/style.css", &[("accept-encoding", "br, gzip")]);
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(&compressed.body()[..]).read_to_end(&mut unpacked).unwrap();
    assert_eq!(&unpacked, plain.body());
    let etag = plain.headers()["etag"].to_str().unwrap();
    assert_eq!(running.get("/style.css", &[("if-none-match", etag)]).status(), 304);
}

#[test]
fn nothing_but_the_embedded_files_is_served() {
    let running = start(config()).unwrap();
    for path in ["/missing", "/../Cargo.toml", "/%2e%2e/Cargo.toml", "/dashboard.html"] {
        assert_eq!(running.get(path, &[]).status(), 404, "{path}");
    }
}
