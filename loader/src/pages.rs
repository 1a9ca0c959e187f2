//! The pages and the wasm peer, embedded in the binary.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hasher},
    io::Write,
    sync::{LazyLock, OnceLock},
};

use axum::{
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use flate2::{Compression, write::GzEncoder};
use include_dir::{Dir, include_dir};

static PAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../www");
static PEER: Dir = include_dir!("$OUT_DIR/web");

static FILES: LazyLock<HashMap<String, File>> = LazyLock::new(|| {
    let (mut files, mut folders) = (HashMap::new(), vec![&PAGES, &PEER]);
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        files.extend(folder.files().map(|file| (route(file), File::new(file))));
    }
    files
});

fn route(file: &include_dir::File) -> String {
    let path = file.path().to_string_lossy().replace('\\', "/");
    format!("/{}", path.strip_suffix("index.html").or(path.strip_suffix(".html")).unwrap_or(&path))
}

struct File {
    bytes: &'static [u8],
    /// Made once, so that downloads cost the loader no CPU.
    gzipped: OnceLock<Vec<u8>>,
    content_type: String,
    etag: String,
}

impl File {
    fn new(file: &'static include_dir::File) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(file.contents());
        let kind = mime_guess::from_path(file.path()).first_or_octet_stream();
        Self {
            bytes: file.contents(),
            gzipped: OnceLock::new(),
            content_type: if kind.type_() == "text" { format!("{kind}; charset=utf-8") } else { kind.to_string() },
            etag: format!("W/\"{:x}\"", hasher.finish()),
        }
    }

    fn gzipped(&self) -> &[u8] {
        self.gzipped.get_or_init(|| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(self.bytes).and_then(|()| encoder.finish()).expect("writing to memory succeeds")
        })
    }
}

pub(crate) async fn serve(uri: Uri, request: HeaderMap) -> Response {
    let Some(file) = FILES.get(uri.path()) else {
        return (StatusCode::NOT_FOUND, "There is nothing at this address.\n").into_response();
    };
    let lists = |name, item: &str| {
        let list = request.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        list.split(',').any(|listed| listed.trim() == item)
    };
    let headers = [
        (header::CONTENT_TYPE, file.content_type.as_str()),
        (header::ETAG, &file.etag),
        // A cached peer might speak the wire version of an earlier release.
        (header::CACHE_CONTROL, "no-cache"),
        (header::VARY, "accept-encoding"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    if lists(header::IF_NONE_MATCH, &file.etag) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else if lists(header::ACCEPT_ENCODING, "gzip") {
        (headers, [(header::CONTENT_ENCODING, "gzip")], file.gzipped()).into_response()
    } else {
        (headers, file.bytes).into_response()
    }
}
