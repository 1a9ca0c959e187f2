//! The source keeps to its layers.

use std::{fs, path::Path};

/// From the bottom up.
const LAYERS: &[&str] = &[
    "limits",
    "api",
    "timing",
    "util",
    "geometry",
    "identity",
    "wire",
    "bootstrap",
    "transport",
    "routing",
    "presence",
    "discovery",
    "moderation",
    "mail",
    "objects",
    "peer",
];

/// The name and text of each source file at or under `path`.
fn sources(path: &Path) -> Vec<(String, String)> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![(path.display().to_string(), fs::read_to_string(path.with_extension("rs")).unwrap())],
    }
}

fn layer(name: &str) -> Vec<(String, String)> {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name))
}

/// Whether `text` has a path that starts with the module `name`, from the crate's root or in a list of imports.
fn uses(text: &str, name: &str) -> bool {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
    let is_start = |before: &str| before.ends_with("crate::") || before.ends_with([' ', '{']);
    code.match_indices(&format!("{name}::")).any(|(at, _)| is_start(&code[..at]))
}

#[test]
fn every_module_is_a_layer() {
    let root = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap();
    for name in root.map(|entry| entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned()) {
        assert!(name == "lib" || LAYERS.contains(&&*name), "{name} has no place among the layers");
    }
}

#[test]
fn no_layer_uses_one_above_it() {
    assert!(layer("peer").iter().any(|(_, text)| uses(text, "transport")), "the check finds imports");
    for (height, name) in LAYERS.iter().enumerate() {
        for (file, text) in layer(name) {
            let above = LAYERS[height + 1..].iter().find(|above| uses(&text, above));
            assert_eq!(above, None, "{file} uses a layer above it");
        }
    }
}

#[test]
fn the_transport_knows_no_geometry() {
    assert!(layer("transport").iter().all(|(_, text)| !uses(text, "geometry")));
}
