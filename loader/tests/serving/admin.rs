use super::*;

const TOKEN: &str = "0123456789abcdef";
const PRIVATE: [&str; 4] = ["/dashboard", "/api/worlds", "/api/worlds/main", "/metrics"];

fn statuses(running: &Running, headers: &[(&str, &str)]) -> [u16; 4] {
    PRIVATE.map(|path| running.get(path, headers).status().as_u16())
}

fn with_token(running: &Running, token: &str) -> [u16; 4] {
    statuses(running, &[("authorization", &format!("Bearer {token}")), ("x-forwarded-for", "192.0.2.1")])
}

#[test]
fn on_loopback_only_this_machine_s_users_need_no_token() {
    let running = start(config()).unwrap();
    assert_eq!(statuses(&running, &[]), [200; 4]);
    assert_eq!(statuses(&running, &[("host", "localhost:8080")]), [200; 4]);
    for header in [("x-forwarded-for", "127.0.0.1"), ("forwarded", "for=192.0.2.1"), ("host", "example.com")] {
        assert_eq!(statuses(&running, &[header]), [401; 4], "{header:?}");
    }
}

#[test]
fn a_change_needs_the_token_on_loopback_too() {
    let running = start(config()).unwrap();
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let status = |method, path, token| {
        let request = ureq::http::Request::builder().method(method);
        let request = request.uri(format!("{}/api/worlds/main/{path}", running.loader.url()));
        agent.run(request.header("authorization", format!("Bearer {token}")).body("1").unwrap()).unwrap().status()
    };
    for (method, path) in [
        ("DELETE", "peers/0123456789ab"),
        ("PUT", "bans/ada"),
        ("DELETE", "bans/ada"),
        ("POST", "announcements"),
        ("PUT", "objects"),
    ] {
        assert_eq!(status(method, path, "none"), 401, "{method} {path}");
    }
    assert_eq!(status("POST", "announcements", running.loader.made_admin_token().unwrap()), 200);
    for path in ["peers", "bans", "objects", "objects/map"].map(|path| format!("/api/worlds/main/{path}")) {
        assert_eq!(
            [&[][..], &[("host", "example.com")]].map(|headers| running.get(&path, headers).status()),
            [200, 401]
        );
    }
}

#[test]
fn a_configured_token_is_always_needed() {
    let mut config = config();
    config.admin_token = Some(TOKEN.parse().unwrap());
    let running = start(config).unwrap();
    assert_eq!(statuses(&running, &[]), [401; 4]);
    assert_eq!(with_token(&running, TOKEN), [200; 4]);
    for wrong in ["", &TOKEN[1..], &TOKEN.repeat(2), &TOKEN.to_uppercase()] {
        assert_eq!(with_token(&running, wrong), [401; 4]);
    }
    assert_eq!(running.loader.made_admin_token(), None);
}

#[test]
fn a_public_address_makes_up_a_token_and_leaves_the_world_open() {
    let running = start_on(([0, 0, 0, 0], 0).into(), config()).unwrap();
    assert_eq!(statuses(&running, &[]), [401; 4]);
    assert_eq!(with_token(&running, running.loader.made_admin_token().unwrap()), [200; 4]);
    for path in ["/", "/nearmesh.js", "/healthz"] {
        assert_eq!(running.get(path, &[]).status(), 200, "{path}");
    }
}
