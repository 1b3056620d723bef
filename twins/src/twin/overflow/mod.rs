//! Gets the thread out of a twin that has used up its stack.
//!
//! A twin that touches the guest is refused while there is still room, and unwinds. One that does not
//! runs into a reserve at the stack's end, and the fault's handler switches back to the emulator.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use corosensei::stack::DefaultStack;

use super::fiber::WayOut;

/// As much as a program's main thread has. Only what is used takes memory.
const STACK_BYTES: usize = 8 << 20;
/// At the stack's low end. A whole number of pages on any host.
const RESERVE_BYTES: usize = 256 << 10;
/// What the emulator may need above the reserve, to serve a request.
const SERVING_BYTES: usize = 256 << 10;

pub fn new_stack() -> std::io::Result<DefaultStack> {
    let mut stack = DefaultStack::new(STACK_BYTES + SERVING_BYTES + RESERVE_BYTES)?;
    system::guard(&mut stack)?;
    Ok(stack)
}

/// Whether the twin that calls this has too little stack left to be served.
#[inline]
pub fn is_near(way_out: &WayOut<'_>) -> bool {
    let here = 0_u8;
    (&raw const here).addr() < way_out.stack_limit + RESERVE_BYTES + SERVING_BYTES
}
