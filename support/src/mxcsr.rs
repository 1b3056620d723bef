//! The host's float modes, and the one place where both recompilers change between them.
//!
//! Zen 3 guesses the mode that an LDMXCSR will load from a table of 32 entries, by a hash of the
//! instruction's address, and a wrong guess costs about 14 ns. Copies of the instruction all over
//! generated code would overwrite each other's entries. Two that are 8 bytes apart never do.

/// The exception flags. Nothing reads them, and with all of them set no operation can change the
/// register, which would stall its next use on Intel processors.
const FLAGS: u32 = 0x3f;

/// Round toward zero, with denormal inputs and results taken as zero.
static GUEST: u32 = 0xffc0 | FLAGS;
/// The one mode that Rust code can run in.
static HOST: u32 = 0x1f80 | FLAGS;

#[unsafe(naked)]
unsafe extern "sysv64" fn switches() {
    std::arch::naked_asm!(
        ".p2align 4",
        "ldmxcsr [rip + {host}]",
        "ret",
        ".p2align 3",
        "ldmxcsr [rip + {guest}]",
        "ret",
        host = sym HOST,
        guest = sym GUEST,
    );
}

/// The address of a routine that generated code calls before any Rust code runs. It keeps every other
/// register, and the flags.
pub fn to_host() -> usize {
    (switches as *const ()).expose_provenance().next_multiple_of(16)
}

/// The same, for the way back.
pub fn to_guest() -> usize {
    to_host() + 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_routine_loads_its_mode() {
        let mut modes = [0_u32; 2];
        // SAFETY: the host's mode is back before any Rust code runs.
        unsafe {
            std::arch::asm!(
                "call {to_guest}",
                "stmxcsr [{modes}]",
                "call {to_host}",
                "stmxcsr [{modes} + 4]",
                to_guest = in(reg) to_guest(),
                to_host = in(reg) to_host(),
                modes = in(reg) &raw mut modes,
            );
        }
        assert_eq!(modes, [GUEST, HOST]);
    }
}
