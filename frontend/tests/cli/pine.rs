//! PINE, over its socket.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use crate::rig::{Rig, address, demo_elf};

/// The reply's data, or `None` for a refusal.
fn ask(socket: &mut UnixStream, commands: &[&[u8]]) -> Option<Vec<u8>> {
    let commands = commands.concat();
    socket
        .write_all(&[&(commands.len() as u32 + 4).to_le_bytes(), &commands[..]].concat())
        .unwrap();
    let mut size = [0; 4];
    socket.read_exact(&mut size).unwrap();
    let mut reply = vec![0; u32::from_le_bytes(size) as usize - 4];
    socket.read_exact(&mut reply).unwrap();
    (reply[0] == 0).then(|| reply.split_off(1))
}

#[test]
fn a_tool_reads_writes_and_uses_slots() {
    let rig = Rig::new();
    let mut run = rig.start("demo --headless --pine");
    assert_eq!(run.hear("PINE listens at "), rig.path("pcsx2.sock").display().to_string());
    let socket = &mut UnixStream::connect(rig.path("pcsx2.sock")).unwrap();
    rig.run("demo --headless --pine").refuses(&["pcsx2.sock", "--pine-slot"]);

    let crc = format!("{:08x}\0", demo_elf().crc());
    assert_eq!(
        ask(socket, &[&[13, 15]]).unwrap(),
        [&[9, 0, 0, 0], crc.as_bytes(), &[0; 4]].concat()
    );
    let at = &address("townMode").to_le_bytes();
    let batch: [&[u8]; 7] = [&[6], at, &[1, 2, 3, 4], &[0], at, &[2], at];
    assert_eq!(ask(socket, &batch).unwrap(), [1, 1, 2, 3, 4]);
    // A batch goes on past an address that is no memory.
    let nowhere = &0x0400_0000_u32.to_le_bytes();
    let batch: [&[u8]; 7] = [&[1], nowhere, &[4], nowhere, &[7], &[0], at];
    assert_eq!(ask(socket, &batch).unwrap(), [0, 0, 1]);
    assert_eq!(ask(socket, &[&[2, 0]]), None);

    assert_eq!(ask(socket, &[&[9, 3], &[4], at, &[9], &[0], at]).unwrap(), [9]);
    assert_eq!(ask(socket, &[&[10, 4]]), None);
    assert_eq!(ask(socket, &[&[0], at, &[10, 3], &[0], at]).unwrap(), [9, 1]);

    run.signal("TERM");
    run.finish().expect(0).says("slot 4 is empty");
    assert!(!rig.path("pcsx2.sock").exists());
}

#[test]
fn no_server_runs_unasked() {
    let rig = Rig::new();
    let mut run = rig.start("demo --headless");
    run.hear("Twinstep demo");
    assert_eq!(std::fs::read_dir(rig.path("")).unwrap().count(), 0);
    run.signal("TERM");
    assert_eq!(run.finish().err, "");
}
