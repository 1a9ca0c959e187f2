//! The configuration file, as people write and miswrite it.

use nearmesh_loader::{Config, ConfigError};
use nearmesh_overlay::{Axis, Method, World};

fn read(text: &str) -> Result<Config, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("nearmesh.toml");
    std::fs::write(&path, text).unwrap();
    Config::read(&path)
}

fn worlds(text: &str) -> Vec<World> {
    read(text).unwrap().worlds.into_iter().map(|entry| entry.world).collect()
}

const TWO_WORLDS: &str = r#"
[worlds.plaza]
size = 500
origin = [-250, -250.5]
up = "y"
aoi = 60
method = "von"

[worlds.main]
"#;

#[test]
fn worlds_come_in_the_file_s_order_with_defaults_for_the_rest() {
    let mut plaza = World::default();
    (plaza.name, plaza.size, plaza.origin, plaza.up) = ("plaza".into(), 500.0, [-250.0, -250.5], Axis::Y);
    (plaza.aoi, plaza.max_aoi, plaza.method) = (60.0, 60.0, Method::Von);
    assert_eq!(worlds(TWO_WORLDS), [plaza, World::default()]);
}

#[test]
fn a_file_saved_on_windows_or_typed_in_capitals_means_the_same() {
    let windows = format!("\u{feff}{}", TWO_WORLDS.replace('\n', "\r\n"));
    let capitals = TWO_WORLDS.replace("\"y\"", "'Y'").replace("von", "VON");
    for text in [windows, capitals] {
        assert_eq!(worlds(&text), worlds(TWO_WORLDS));
    }
}

#[test]
fn an_empty_file_does_not_pass_for_the_defaults() {
    assert!(read("\n").err().unwrap().to_string().ends_with("the file is empty"));
}

#[test]
fn the_store_and_a_worlds_rules_are_read() {
    let text = "store = 'data/world.db'\n[worlds.plain]\n[worlds.main]\ndirectory = true\nrefuse_older_peers = true\n\
                max_stored_objects = 5\nmax_objects_each = 2\nobjects_open = false";
    let config = read(text).unwrap();
    let rules = config.worlds.iter().map(|world| {
        let (limits, objects) = (world.limits, world.objects);
        (limits.directory, limits.refuse_older_peers, objects.max_stored, objects.max_each, objects.open)
    });
    assert_eq!(rules.collect::<Vec<_>>(), [(false, false, 0, 1000, true), (true, true, 5, 2, false)]);
    assert!(config.store.is_absolute() && config.store.ends_with("data/world.db"));
    assert_eq!(read("stun = []").unwrap().store.to_str(), Some("nearmesh.db"));
    for url in ["redis://example.com", "rediss://ada:p%40ss@example.com:6380/2"] {
        assert_eq!(read(&format!("store = '{url}'")).unwrap().store.to_str(), Some(url));
    }
    let malformed = read("store = 'redis://:secret@example.com:port'").err().unwrap().to_string();
    assert!(malformed.contains("line 1: store must be a URL") && !malformed.contains("secret"), "{malformed}");
    for wrong in ["store = ''", "store = 'postgres://example.com'"] {
        assert!(read(wrong).err().unwrap().to_string().contains("line 1: store must be the path of a SQLite file"));
    }
}

#[test]
fn limits_and_servers_are_read() {
    let text = r#"
        stun = ["STUN:[2001:db8::1]:3478"]
        turn = ["turn:example.com", "turns:example.com:443?transport=tcp"]
        turn_secret = "0123456789abcdef"
        worlds.main = { max_peers = 7, relay_kbps = 0, total_relay_kbps = 9 }
    "#;
    let config = read(text).unwrap();
    let limits = config.worlds[0].limits;
    assert_eq!((limits.max_peers, limits.relay_kbps, limits.total_relay_kbps), (7, 0, 9));
    assert_eq!((&config.ice.stun[0][..], config.ice.turn.len()), ("stun:[2001:db8::1]:3478", 2));
}

/// The mistake is on the last line of each text.
const MISTAKES: &[(&str, &str)] = &[
    ("[worlds.a]\nsise = 5", "unknown key `sise`"),
    ("[world.a]", "unknown key `world`"),
    ("[worlds]\nsize = 5", "expected a world's table"),
    ("[[worlds]]", "expected tables such as [worlds.main]"),
    ("[worlds.a]\nadmin_token = 'hunter2'", "unknown key `admin_token`"),
    ("[worlds.a]\nsize = \"big\"", "expected a number, in `worlds.a.size`"),
    ("[worlds.a]\nsize = 5\nsize = 6", "duplicate key"),
    ("[worlds.a]\nsize = nan", "size must be from 1 to 1000000 metres"),
    ("[worlds.a]\nmax_aoi = 20\naoi = 30", "aoi must be from 0.1 metres to the largest AOI, which is 20"),
    ("[worlds.a]\naoi = 1e9", "aoi must be"),
    ("[worlds.a]\nmax_aoi = -1", "max_aoi must be"),
    ("[worlds.a]\norigin = [1, 2, 3]", "origin must be two numbers"),
    ("[worlds.a]\norigin = [inf, 0]", "origin must be within"),
    ("[worlds.a]\nup = 'x'", "up must be"),
    ("[worlds.a]\nmethod = 'mesh'", "expected cover-plus, cover, von or kawahara"),
    ("[worlds.a]\nmethod = von", "quoted"),
    ("[worlds.a]\nsize\u{a0}= 5", "the character U+00A0"),
    ("[worlds.a]\nup = \u{201c}y\u{201d}", "the character U+201C"),
    ("[worlds.a]\nmnua = 0", "mnua must be at least 1"),
    ("[worlds.a]\nmax_peers = 0", "expected a whole number, 1 or more"),
    ("[worlds.a]\nrelay_kbps = -5", "expected a whole number, 0 or more"),
    ("[worlds.a]\nmonitor = 'off'", "expected true or false"),
    ("[worlds.a]\nmonitor = false\narrival_hints = true", "which monitor = false rules out"),
    ("[worlds.a]\nmethod = 'von'\nmonitor = false", "monitor must be true under von"),
    ("[worlds.'<img onerror=x>']", "name must be"),
    ("[worlds.a]\njwt_secret = 'hunter2'", "jwt_secret must be at least 32"),
    ("[worlds.a]\njwt_secret = 'hunter2", "string"),
    ("[worlds.a]\njwt_claims = ['name']", "jwt_claims need jwt_secret"),
    ("[worlds.a]\njwt_claims = 'name'", "expected a list in square brackets"),
    ("[worlds.a]\njwt_issuer = 'me'", "need jwt_secret, jwt_public_key or jwt_jwks_url"),
    ("[worlds.a]\njwt_jwks_url = 'http://example.com/keys'", "jwt_jwks_url must be an https:// URL"),
    ("[worlds.a]\njwt_jwks_url = 'example.com/keys'", "jwt_jwks_url must be an https:// URL"),
    ("[worlds.a]\njwt_jwks_url = 'https://me:hunter2@example.com/keys'", "with no password"),
    ("[worlds.a]\njwt_secret = 'hunter2'\njwt_jwks_url = 'https://example.com/keys'", "give only one of"),
    ("[worlds.a]\njwt_public_key = 'missing.pem'", "cannot read"),
    ("[worlds.a]\njwt_public_key = 'nearmesh.toml'", "must name a PEM file"),
    ("admin_token = 'hunter2'", "admin_token must be at least 16"),
    ("turn = ['turn:example.com']", "turn needs turn_secret"),
    ("stun = 'stun:example.com'", "expected a list in square brackets"),
    ("stun = ['stun:example.com',\n'stun://example.com']", "stun must list URLs"),
    ("stun = ['example.com:3478']", "stun must list URLs"),
    ("stun = ['stun:example.com:99999']", "stun must list URLs"),
    ("turn_username = 'ada'", "turn_username needs turn_credential"),
    ("turn_credential = 'hunter2'", "turn_credential needs turn_username"),
    ("turn_username = 'ada'\nturn_credential = ''", "turn_credential must be 1 to 508 bytes"),
    ("turn_secret = 'hunter2hunter2hunter2'\nturn_username = 'ada'", "not both"),
    ("turn_secret = 'hunter2'", "turn_secret must be at least 16"),
    ("turn_secret = 'hunter2hunter2hunter2'\nturn = ['turn:me@example.com']", "turn must list URLs"),
];

#[test]
fn each_mistake_is_named_with_its_line_and_no_secret() {
    for (text, expected) in MISTAKES {
        let message = read(&format!("# A comment\n\n{text}\n")).err().expect(text).to_string();
        let place = format!("nearmesh.toml, line {}: ", 2 + text.lines().count());
        assert!(message.contains(&place) && message.contains(expected), "{text}\n{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}
