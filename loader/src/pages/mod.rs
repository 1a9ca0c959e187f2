//! The pages and the wasm peer, embedded in the binary.

mod backend;

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hasher},
    io::Write,
    sync::{LazyLock, OnceLock},
};

use axum::{
    body::Body,
    extract::Request,
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use flate2::{Compression, write::GzEncoder};
use headers::{ETag, HeaderMapExt, IfNoneMatch};
use include_dir::{Dir, include_dir};
use tower::ServiceExt;
use tower_http::services::ServeDir;

static PAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../www");
static PEER: Dir = include_dir!("$OUT_DIR/web");
static VOICE: Dir = include_dir!("$CARGO_MANIFEST_DIR/../peer-wasm/js/voice");

static FILES: LazyLock<HashMap<String, EmbeddedFile>> = LazyLock::new(|| {
    let (mut files, mut folders) = (HashMap::new(), vec![("/", &PAGES), ("/", &PEER), ("/voice/", &VOICE)]);
    while let Some((base, folder)) = folders.pop() {
        folders.extend(folder.dirs().map(|inner| (base, inner)));
        files.extend(folder.files().map(|file| (route(base, file), EmbeddedFile::new(file))));
    }
    files
});

fn route(base: &str, file: &include_dir::File) -> String {
    let path = file.path().to_string_lossy().replace('\\', "/");
    format!("{base}{}", path.strip_suffix("index.html").or(path.strip_suffix(".html")).unwrap_or(&path))
}

struct EmbeddedFile {
    bytes: &'static [u8],
    /// Made once, so that downloads cost the loader no CPU.
    gzipped: OnceLock<Vec<u8>>,
    content_type: String,
    /// A hash of the contents, as an embedded file has no date.
    etag: ETag,
}

impl EmbeddedFile {
    fn new(file: &'static include_dir::File) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(file.contents());
        let kind = mime_guess::from_path(file.path()).first_or_octet_stream();
        Self {
            bytes: file.contents(),
            gzipped: OnceLock::new(),
            content_type: if kind.type_() == "text" { format!("{kind}; charset=utf-8") } else { kind.to_string() },
            etag: format!("W/\"{:x}\"", hasher.finish()).parse().expect("hex digits make a tag"),
        }
    }

    fn gzipped(&self) -> &[u8] {
        self.gzipped.get_or_init(|| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(self.bytes).and_then(|()| encoder.finish()).expect("writing to memory succeeds")
        })
    }
}

pub(crate) async fn serve(mut request: Request) -> Response {
    let Some(file) = FILES.get(request.uri().path()) else {
        return (StatusCode::NOT_FOUND, "There is nothing at this address.\n").into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, file.content_type.as_str()),
        // A cached peer might speak the wire version of an earlier release.
        (header::CACHE_CONTROL, "no-cache"),
        (header::VARY, "accept-encoding"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let cached = request.headers().typed_get::<IfNoneMatch>();
    let mut response = if cached.is_some_and(|cached| !cached.precondition_passes(&file.etag)) {
        StatusCode::NOT_MODIFIED.into_response()
    } else {
        // A weak tag cannot tell whether two ranges are of the same release.
        request.headers_mut().remove(header::RANGE);
        // The backend is this one file, under any name.
        *request.uri_mut() = Uri::from_static("/file");
        let Ok(response) =
            ServeDir::with_backend("", backend::OneFile(file)).precompressed_gzip().oneshot(request).await;
        response.map(Body::new)
    };
    response.headers_mut().remove(header::ACCEPT_RANGES);
    response.headers_mut().typed_insert(file.etag.clone());
    (headers, response).into_response()
}
