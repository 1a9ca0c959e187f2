//! The secret from which the loader's ticket keys come.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::Path,
};

pub(crate) fn random() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the operating system has randomness");
    bytes
}

/// The key in the file, which is made if it is not there. One that holds anything else is never overwritten.
pub(crate) fn load_or_create(path: &Path) -> io::Result<[u8; 32]> {
    match fs::read_to_string(path) {
        Ok(text) => hex::FromHex::from_hex(text.trim())
            .map_err(|_| io::Error::new(ErrorKind::InvalidData, "it must hold 64 hex digits; delete it for a new key")),
        Err(error) if error.kind() == ErrorKind::NotFound => create(path),
        Err(error) => Err(error),
    }
}

/// By way of a temporary file, which only its owner can read, so that a crash leaves no half of a key.
fn create(path: &Path) -> io::Result<[u8; 32]> {
    let key = random();
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    writeln!(file, "{}", hex::encode(key))?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    Ok(key)
}
