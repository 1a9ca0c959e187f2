use std::{fs, io::Write};

use tungstenite::protocol::frame::coding::CloseCode;

use super::*;

#[test]
fn a_port_in_use_is_an_error() {
    let first = start(config()).unwrap();
    let error = start_on(first.loader.address(), config()).err().unwrap();
    assert!(matches!(error, StartError::Listen(_, cause) if cause.kind() == std::io::ErrorKind::AddrInUse));
}

#[test]
fn a_shutdown_says_goodbye_waits_for_no_laggard_and_frees_the_port() {
    let running = start(config()).unwrap();
    let address = running.loader.address();
    let mut laggard = TcpStream::connect(address).unwrap();
    laggard.write_all(b"GET / HT").unwrap();
    let mut socket = running.socket();
    assert!(is_served(&mut socket));

    running.runtime.block_on(running.loader.shutdown());
    assert!(matches!(socket.read(), Ok(Message::Close(Some(frame))) if frame.code == CloseCode::Away));
    assert!(is_served(&mut start_on(address, config()).unwrap().socket()));
}

#[test]
fn the_key_file_is_made_once_kept_private_and_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("loader.key");
    let mut config = config();
    config.key_file = Some(path.clone());
    let text_after_a_start = || start(config.clone()).map(|_| fs::read_to_string(&path).unwrap());
    assert_eq!(text_after_a_start().unwrap(), text_after_a_start().unwrap());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777, 0o600);

    fs::write(&path, "my notes").unwrap();
    assert!(matches!(text_after_a_start(), Err(StartError::KeyFile(..))));
    assert_eq!(fs::read_to_string(&path).unwrap(), "my notes");
}
