//! GDB and PINE, on loopback ports.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use crate::rig::{FOREVER, Rig};

#[test]
fn a_tool_writes_and_reads_over_pine_and_a_taken_port_is_named() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &FOREVER);
    let mut run = rig.start("a.elf --headless --pine --pine-slot 0");
    let port = run.hear("PINE listens at 127.0.0.1:");
    rig.run(&format!("a.elf --headless --pine --pine-slot {port}"))
        .refuses(&[&port, "--pine-slot"]);

    let mut tool = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    // A tool need not speak at once.
    std::thread::sleep(std::time::Duration::from_millis(500));
    let at = &0x20_0000_u32.to_le_bytes();
    tool.write_all(&[&[18, 0, 0, 0, 6][..], at, &[1, 2, 3, 4], &[2], at].concat()).unwrap();
    let mut reply = [0; 9];
    tool.read_exact(&mut reply).unwrap();
    assert_eq!(reply, [9, 0, 0, 0, 0, 1, 2, 3, 4]);
}

#[test]
fn a_debugger_reads_memory_and_ends_the_run() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &FOREVER);
    let mut run = rig.start("a.elf --headless --gdb 0 --report r.json");
    let gdb = TcpStream::connect(run.hear("target remote ")).unwrap();
    let send = |packet: &str| {
        let sum = packet.bytes().fold(0, u8::wrapping_add);
        (&gdb).write_all(format!("+${packet}#{sum:02x}").as_bytes()).unwrap();
    };
    send("m100000,2");
    let mut reply = Vec::new();
    BufReader::new(&gdb).read_until(b'#', &mut reply).unwrap();
    // The stub may shorten the four digits to one and a count.
    assert!([&b"+$ffff#"[..], b"+$f* #"].contains(&&reply[..]), "{}", reply.escape_ascii());
    send("k");
    run.finish().expect(0);
    assert!(rig.path("r.json").is_file());
}
