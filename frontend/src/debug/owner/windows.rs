//! Windows lists each socket's process, and a process's token names its user.

use std::ffi::c_void;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr;
use std::time::Duration;

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_ESTAB, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID,
    TCP_TABLE_OWNER_PID_CONNECTIONS,
};
use windows_sys::Win32::Networking::WinSock::{ADDRESS_FAMILY, AF_INET, AF_INET6};
use windows_sys::Win32::Security::{
    EqualSid, GetTokenInformation, SECURITY_MAX_SID_SIZE, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::Peer;

/// How long a client whose process is not listed has for its first request.
const FIRST_WORD: Duration = Duration::from_secs(5);

/// One end of a connection.
struct Socket {
    local: SocketAddr,
    remote: SocketAddr,
    state: u32,
    process: u32,
}

pub fn identify(stream: &TcpStream) -> Peer {
    let (Ok(ours), Ok(theirs)) = (stream.local_addr(), stream.peer_addr()) else {
        return Peer::Unknown;
    };
    // A closed socket stays listed for a while, under a number that another process may have by now.
    let is_open = |socket: &Socket| socket.state == MIB_TCP_STATE_ESTAB as u32;
    let find = || sockets().find(|it| (it.local, it.remote) == (theirs, ours) && is_open(it));
    let mut peer = find();
    if peer.as_ref().is_some_and(|peer| peer.process == 0) {
        // Wine knows a socket's process only once that has sent something.
        _ = stream.set_read_timeout(Some(FIRST_WORD)).and_then(|()| stream.peek(&mut [0]));
        _ = stream.set_read_timeout(None);
        peer = find();
    }
    match peer {
        Some(peer) if is_of_this_user(peer.process) => Peer::Owner,
        Some(peer) => Peer::Stranger(format!("process {}", peer.process)),
        None => Peer::Unknown,
    }
}

/// A client may use an IPv6 socket to reach an IPv4 address.
fn sockets() -> impl Iterator<Item = Socket> {
    // Addresses and ports are in the network's byte order.
    let end = |ip: IpAddr, port| SocketAddr::new(ip.to_canonical(), u16::from_be(port as u16));
    // SAFETY: each family's table has rows of this type.
    let (four, six) = unsafe {
        (table::<MIB_TCPROW_OWNER_PID>(AF_INET), table::<MIB_TCP6ROW_OWNER_PID>(AF_INET6))
    };
    let four = four.into_iter().map(move |row| Socket {
        local: end(row.dwLocalAddr.to_ne_bytes().into(), row.dwLocalPort),
        remote: end(row.dwRemoteAddr.to_ne_bytes().into(), row.dwRemotePort),
        state: row.dwState,
        process: row.dwOwningPid,
    });
    four.chain(six.into_iter().map(move |row| Socket {
        local: end(row.ucLocalAddr.into(), row.dwLocalPort),
        remote: end(row.ucRemoteAddr.into(), row.dwRemotePort),
        state: row.dwState,
        process: row.dwOwningPid,
    }))
}

/// # Safety
/// `Row` must be the type of the family's rows.
unsafe fn table<Row: Copy>(family: ADDRESS_FAMILY) -> Vec<Row> {
    let (class, mut bytes) = (TCP_TABLE_OWNER_PID_CONNECTIONS, 4096_u32);
    loop {
        let mut words = vec![0_u32; bytes.div_ceil(4) as usize];
        let start = words.as_mut_ptr();
        // SAFETY: the buffer has that many bytes. A table is a count, and then that many rows.
        unsafe {
            match GetExtendedTcpTable(start.cast(), &raw mut bytes, 0, family.into(), class, 0) {
                ERROR_INSUFFICIENT_BUFFER => {}
                NO_ERROR => {
                    return std::slice::from_raw_parts(start.add(1).cast(), *start as usize).into();
                }
                _ => return Vec::new(),
            }
        }
    }
}

/// A process that may not even be asked is another user's.
fn is_of_this_user(process: u32) -> bool {
    let [Some(ours), Some(theirs)] = [std::process::id(), process].map(user_of) else {
        return false;
    };
    // SAFETY: each starts with a `TOKEN_USER`, which points into the same buffer.
    unsafe {
        let id = |user: &[usize]| (*user.as_ptr().cast::<TOKEN_USER>()).User.Sid;
        EqualSid(id(&ours), id(&theirs)) != 0
    }
}

/// A `TOKEN_USER`, followed by what it points to.
fn user_of(process: u32) -> Option<Vec<usize>> {
    let mut bytes = size_of::<TOKEN_USER>() as u32 + SECURITY_MAX_SID_SIZE;
    let mut user = vec![0_usize; (bytes as usize).div_ceil(size_of::<usize>())];
    // SAFETY: each handle is new or null, and the buffer has that many bytes.
    unsafe {
        let own =
            |handle: *mut c_void| OwnedHandle::try_from(HandleOrNull::from_raw_handle(handle));
        let process = own(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, process)).ok()?;
        let mut token = ptr::null_mut();
        if OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &raw mut token) == 0 {
            return None;
        }
        let (token, start) = (own(token).ok()?, user.as_mut_ptr().cast());
        let status =
            GetTokenInformation(token.as_raw_handle(), TokenUser, start, bytes, &raw mut bytes);
        (status != 0).then_some(user)
    }
}
