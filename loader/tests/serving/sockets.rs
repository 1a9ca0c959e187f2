use nearmesh_overlay::rendezvous::MAX_FRAME;

use super::*;

fn refusal(socket: &mut WebSocket<TcpStream>) -> String {
    let messages: Vec<_> = std::iter::from_fn(|| socket.read().ok()).filter(|message| !message.is_pong()).collect();
    let [Message::Binary(frame), Message::Close(_)] = &messages[..] else { panic!("{messages:?}") };
    String::from_utf8_lossy(frame).into()
}

#[test]
fn a_bad_frame_is_refused_with_its_reason_and_harms_nobody_else() {
    let running = start(config()).unwrap();
    for (message, reason) in [
        (Message::text("hello"), "frames must be binary"),
        (Message::binary(vec![WIRE_VERSION, 200]), "a frame is malformed"),
        (Message::binary(vec![99, 0]), "this peer speaks wire version 99"),
        (Message::binary(vec![WIRE_VERSION; MAX_FRAME + 1]), "a frame is over the limit of 65536 bytes"),
        (knock("atlantis"), "there is no world named \"atlantis\""),
    ] {
        let (mut bystander, mut socket) = (running.socket(), running.socket());
        socket.send(message).unwrap();
        let given = refusal(&mut socket);
        assert!(given.contains(reason), "{given}");
        assert!(is_served(&mut bystander));
    }
}

#[test]
fn a_flood_of_websocket_pings_is_refused() {
    let running = start(config()).unwrap();
    let mut socket = running.socket();
    (0..200).for_each(|_| socket.write(Message::Ping(Default::default())).unwrap());
    socket.flush().unwrap();
    assert!(refusal(&mut socket).contains("this peer sends too much"));
}

#[test]
fn one_address_behind_the_proxy_cannot_shut_others_out() {
    let mut config = config();
    config.max_per_address = 2.try_into().unwrap();
    let running = start(config).unwrap();
    let sockets = ["192.0.2.1", "192.0.2.1", "192.0.2.1", "192.0.2.2"].map(|client| running.socket_for(Some(client)));
    assert_eq!(sockets.map(|socket| socket.is_some()), [true, true, false, true]);
}
