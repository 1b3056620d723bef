//! What the EE's kernel reads and writes for each system call, so that the rest of the argument
//! registers, which hold anything, are not compared. The signatures are those of ps2sdk's kernel.h.

/// What an argument points to.
#[derive(Clone, Copy)]
pub enum Pointee {
    /// The kernel reads this many words, from this one on.
    In { first: u32, words: u32 },
    /// The kernel writes this many bytes.
    Out(u32),
    /// SIF transfers: source, destination, size and attributes. The next argument counts them.
    Transfers,
}

pub struct Signature {
    pub arguments: usize,
    /// One that has more arguments in some libraries, or is not the kernel's own, may have this many.
    pub most_arguments: usize,
    pub pointer: Option<(usize, Pointee)>,
}

/// A negative number is the same call from an interrupt handler.
pub fn signature(number: i32) -> Signature {
    let number = number.unsigned_abs();
    let arguments = match number {
        0x05
        | 0x08
        | 0x23
        | 0x24
        | 0x27
        | 0x28
        | 0x2f
        | 0x32
        | 0x3b
        | 0x3e
        | 0x3f
        | 0x6b
        | 0x70
        | 0x78
        | 0x7d..=0x7f => Some(0),
        0x01
        | 0x04
        | 0x0b
        | 0x0c
        | 0x14..=0x17
        | 0x19..=0x1d
        | 0x1f..=0x21
        | 0x25
        | 0x26
        | 0x2b..=0x2e
        | 0x33..=0x3a
        | 0x40..=0x46
        | 0x49..=0x4b
        | 0x5c..=0x64
        | 0x66..=0x68
        | 0x6a
        | 0x6c
        | 0x6d
        | 0x71
        | 0x72
        | 0x76
        | 0x7a
        | 0xfe
        | 0xff => Some(1),
        0x0a
        | 0x0d..=0x0f
        | 0x11
        | 0x13
        | 0x22
        | 0x29
        | 0x2a
        | 0x30
        | 0x31
        | 0x3d
        | 0x47
        | 0x48
        | 0x73
        | 0x74
        | 0x77
        | 0x79
        | 0x7b
        | 0x7c => Some(2),
        0x02 | 0x06 | 0x10 | 0x12 | 0x18 | 0x1e | 0x6e | 0x6f | 0xfc | 0xfd => Some(3),
        0x07 => Some(4),
        0x3c => Some(5),
        _ => None,
    };
    let pointer = match number {
        // CreateThread and CreateSema.
        0x20 => Some((0, Pointee::In { first: 1, words: 5 })),
        0x40 => Some((0, Pointee::In { first: 1, words: 2 })),
        // ReferThreadStatus and ReferSemaStatus.
        0x30 | 0x31 => Some((1, Pointee::Out(48))),
        0x47 | 0x48 => Some((1, Pointee::Out(24))),
        // SetOsdConfigParam and GetOsdConfigParam.
        0x4a => Some((0, Pointee::In { first: 0, words: 1 })),
        0x4b => Some((0, Pointee::Out(4))),
        0x77 => Some((0, Pointee::Transfers)),
        // Deci2Call.
        0x7c => Some((1, Pointee::In { first: 0, words: 1 })),
        _ => None,
    };
    // AddIntcHandler and AddDmacHandler may be given an argument for the handler.
    let most_arguments = arguments.filter(|_| !matches!(number, 0x10 | 0x12)).unwrap_or(4);
    Signature { arguments: arguments.unwrap_or(0), most_arguments, pointer }
}
