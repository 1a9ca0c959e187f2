//! Builds the JavaScript modules, for the loader's build script and for the npm package.

mod compile;
mod pack;

use std::{error::Error, fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
pub(crate) use compile::Compiler;
use wasm_bindgen_cli_support::{Bindgen, Output};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// What `wrapper.js` imports, each after its own imports.
const PARTS: [&str; 9] = [
    include_str!("../clock.js"),
    include_str!("../errors.js"),
    include_str!("../data.js"),
    include_str!("../options.js"),
    include_str!("../events.js"),
    include_str!("../messages.js"),
    include_str!("../objects.js"),
    include_str!("../runtime.js"),
    include_str!("../unreachable.js"),
];

/// Writes the peer as one ES module, so that no bundler or page has to find a second file.
/// `import_baselines` is the JavaScript for the function of that name in `wrapper.js`.
pub(crate) fn write_peer(compiler: &Compiler, wasm: &[u8], import_baselines: &str, file: &Path) -> Result<()> {
    let (bindings, mut wasm) = bind(wasm)?;
    if !compiler.is_quick {
        wasm = pack::inside_unpacker(compiler.library("nearmesh-unpacker")?, &wasm)?;
    }
    let parts = PARTS.into_iter().flat_map(code_of).map(|line| line.strip_prefix("export ").unwrap_or(line));
    let import_baselines = format!("const importBaselines = {import_baselines};");
    let code = parts.chain([import_baselines.as_str()]).chain(code_of(include_str!("../wrapper.js")));
    write_module(&bindings, &pack::gzip(&wasm)?, code, file)
}

/// Writes the wasm as the constant `WASM`, then its bindings, then the lines of `code`.
pub(crate) fn write_module<'a>(
    bindings: &'a str,
    wasm: &[u8],
    code: impl Iterator<Item = &'a str>,
    file: &Path,
) -> Result<()> {
    let code: String = code_of(bindings).chain(code).flat_map(|line| [line, "\n"]).collect();
    fs::create_dir_all(file.parent().ok_or("the module needs a file name")?)?;
    Ok(fs::write(file, format!("const WASM = \"{}\";\n{code}", BASE64_STANDARD.encode(wasm)))?)
}

/// The bindings of a wasm, and the wasm to go with them.
pub(crate) fn bind(wasm: &[u8]) -> Result<(String, Vec<u8>)> {
    let mut bindgen = Bindgen::new();
    bindgen.input_bytes("nearmesh", wasm.to_vec()).no_modules(true)?.omit_default_module_path(true);
    bindgen.remove_name_section(true).remove_producers_section(true);
    let mut bindings = bindgen.generate_output()?;
    Ok((shorten_imports(&mut bindings), bindings.wasm_mut().emit_wasm()))
}

/// Numbers the wasm's imports, whose hashes do not compress. Returns the bindings to match.
fn shorten_imports(bindings: &mut Output) -> String {
    let mut js = bindings.js().to_owned();
    for (number, import) in bindings.wasm_mut().imports.iter_mut().enumerate() {
        let key = format!("\n{}: function", import.name);
        if js.contains(&key) {
            import.name = format!("_{number}");
            js = js.replace(&key, &format!("\n{}: function", import.name));
        }
    }
    js
}

/// The lines of `source` that are not comments or imports, unindented. An import must fit on one line.
pub(crate) fn code_of(source: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| {
        let has_code_after = line.split_once("*/").is_some_and(|(_, rest)| !rest.is_empty());
        line.starts_with("//") || (["/*", "* ", "*/"].iter().any(|start| line.starts_with(start)) && !has_code_after)
    };
    source
        .lines()
        .map(str::trim)
        .filter(move |line| !["", "*"].contains(line) && !is_comment(line) && !line.starts_with("import "))
}
