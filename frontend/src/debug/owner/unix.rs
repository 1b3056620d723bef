//! Linux lists each socket's user in `/proc`, and other Unix systems through `lsof`.

use std::net::{IpAddr, SocketAddr, TcpStream};
use std::process::{Command, Stdio};

use super::Peer;

/// A client may use an IPv6 socket to reach an IPv4 address.
const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];

/// A table is not read in one piece, so a row can be missed while other sockets come and go.
const READINGS: usize = 3;

/// One end of a connection.
struct Socket {
    local: SocketAddr,
    remote: SocketAddr,
    uid: u32,
}

pub fn identify(stream: &TcpStream) -> Peer {
    identify_by(stream, if cfg!(target_os = "linux") { read_proc } else { ask_lsof })
}

fn identify_by(stream: &TcpStream, list: fn() -> Vec<Socket>) -> Peer {
    let (Ok(ours), Ok(theirs)) = (stream.local_addr(), stream.peer_addr()) else {
        return Peer::Unknown;
    };
    (0..READINGS).find_map(|_| judge(&list(), ours, theirs)).unwrap_or(Peer::Unknown)
}

/// Compares the users of a connection's two ends, if both are listed.
fn judge(sockets: &[Socket], ours: SocketAddr, theirs: SocketAddr) -> Option<Peer> {
    let user = |ends| sockets.iter().find(|it| (it.local, it.remote) == ends).map(|it| it.uid);
    let (owner, peer) = (user((ours, theirs))?, user((theirs, ours))?);
    Some(if peer == owner { Peer::Owner } else { Peer::Stranger(format!("uid {peer}")) })
}

fn read_proc() -> Vec<Socket> {
    let tables = TABLES.map(|table| std::fs::read_to_string(table).unwrap_or_default());
    tables.concat().lines().filter_map(proc_row).collect()
}

fn proc_row(row: &str) -> Option<Socket> {
    let fields: Vec<_> = row.split_whitespace().collect();
    let [_, local, remote, _, _, _, _, uid, _, inode, ..] = fields[..] else { return None };
    // A socket that its process has closed has no inode, and is listed as root's.
    let uid = uid.parse().ok().filter(|_| inode != "0")?;
    Some(Socket { local: proc_address(local)?, remote: proc_address(remote)?, uid })
}

/// `0100007F:0929` is 127.0.0.1:2345: the address is words in the host's byte order.
fn proc_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let word = |at| Some(u32::from_str_radix(words.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let four = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from);
    let ip = four.or(<[u8; 16]>::try_from(&*bytes).map(IpAddr::from)).ok()?;
    Some(SocketAddr::new(ip.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

/// With `-Fun`, it prints `uUID` for each process, then `nLOCAL->REMOTE` for each of its sockets.
fn ask_lsof() -> Vec<Socket> {
    let listed = Command::new("lsof").args(["-nP", "-iTCP", "-Fun"]).stdin(Stdio::null()).output();
    let listed = listed.inspect_err(|error| tracing::error!("GDB needs lsof here: {error}"));
    let text = listed.map(|listed| listed.stdout).unwrap_or_default();
    let mut uid = None;
    let socket = |line: &str| {
        if let Some(number) = line.strip_prefix('u') {
            uid = number.parse().ok();
        }
        let (local, remote) = line.strip_prefix('n')?.split_once("->")?;
        Some(Socket { local: local.parse().ok()?, remote: remote.parse().ok()?, uid: uid? })
    };
    String::from_utf8_lossy(&text).lines().filter_map(socket).collect()
}

#[cfg(all(test, target_os = "linux", target_endian = "little"))]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn only_a_socket_of_the_same_user_is_the_owners() {
        let row = |from: &str, to: &str, uid: u32, inode: u32| {
            format!(" 0: {from} {to} 01 00000000:00000000 00:00000000 00000000 {uid} 0 {inode} 1\n")
        };
        let (server, client) = ("0100007F:0929", "0100007F:C350");
        let judge = |uid, peer: String| {
            let ends = ["127.0.0.1:2345", "127.0.0.1:50000"].map(|end| end.parse().unwrap());
            let sockets =
                [row(server, client, uid, 7), peer].into_iter().filter_map(|it| proc_row(&it));
            judge(&sockets.collect::<Vec<_>>(), ends[0], ends[1])
        };
        assert_eq!(judge(1000, row(client, server, 1000, 8)), Some(Peer::Owner));
        assert_eq!(
            judge(1000, row(client, server, 1001, 8)),
            Some(Peer::Stranger("uid 1001".into()))
        );
        assert_eq!(judge(0, row(client, server, 0, 0)), None);
        assert_eq!(judge(1000, row("0200007F:C350", server, 1000, 8)), None);
        let mapped = |end| format!("0000000000000000FFFF0000{end}");
        assert_eq!(judge(1000, row(&mapped(client), &mapped(server), 1000, 8)), Some(Peer::Owner));
    }

    #[test]
    fn this_process_is_its_own_owner_until_it_hangs_up() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (stream, _) = listener.accept().unwrap();
        assert_eq!(identify(&stream), Peer::Owner);
        if twinstep_testing::has_tools(&["lsof"]) {
            assert_eq!(identify_by(&stream, ask_lsof), Peer::Owner);
        }
        drop(client);
        assert_eq!(identify(&stream), Peer::Unknown);
    }
}
