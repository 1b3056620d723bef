//! Lines are held to GNU's `addr2line`, and stack slots to the instructions that use them.

use std::process::Command;

use twinstep_formats::debug_info::{Function, Place, TypeKind};
use twinstep_formats::{DebugInfo, Elf};

use crate::installed;

const HEADER: &str = "
static inline __attribute__((always_inline)) int twice(int half) {
    volatile int inner = 0x222;
    return half * 2 + inner;
}
";

const SOURCE: &str = r#"
#include "parts/twice.h"
typedef enum { RED } Colour;
typedef Colour Tint;
Tint tint;
int (*print)(const char *, ...);
int sum(int count, ...) { return count; }
int start(int first, float scale) {
    static int calls;
    volatile int outer = 0x111;
    for (int i = 0; i < first; i++) {
        volatile int nested = 0x333;
        outer += twice(nested) + print("", calls++);
    }
    return outer * scale;
}
"#;

const EE: &str = "-march=r5900 -mabi=eabi -mgp64 -mlong32 -msingle-float -mno-abicalls -fno-pic \
    -nostdlib -static -e start a.c -o a.elf";

fn function<'a>(info: &'a DebugInfo, name: &str) -> &'a Function {
    info.functions.iter().find(|function| function.name == name).expect(name)
}

/// The address of the `sw` that stores `constant`, and its slot's offset from the sp on entry.
fn store_of(elf: &Elf, function: &Function, constant: u32) -> (u32, i32) {
    let bytes = elf.read(function.address, function.size as usize).unwrap();
    let code: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let frame = code.iter().find(|&&word| word >> 16 == 0x27bd).unwrap();
    let load = code.iter().position(|&word| word & 0xffe0_ffff == 0x2400_0000 | constant).unwrap();
    let is_store = |&at: &usize| code[at] & 0xfc1f_0000 == 0xac00_0000 | code[load] & 0x1f_0000;
    let store = (load..code.len()).find(is_store).unwrap();
    (function.address + 4 * store as u32, i32::from(*frame as i16 + code[store] as i16))
}

#[test]
fn lines_and_locals_from_gcc() {
    if !installed("mipsel-linux-gnu-gcc") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("parts")).unwrap();
    std::fs::write(folder.path().join("parts/twice.h"), HEADER).unwrap();
    std::fs::write(folder.path().join("a.c"), SOURCE).unwrap();
    let tool = |name: &str, arguments: &str| {
        let mut command = Command::new(format!("mipsel-linux-gnu-{name}"));
        command.args(arguments.split(' ')).current_dir(&folder).output().unwrap()
    };
    for options in [
        "-O0 -gdwarf-2 -gstrict-dwarf",
        "-O1 -gdwarf-2 -fasynchronous-unwind-tables",
        "-O1 -gdwarf-4",
        "-O1 -gdwarf-5",
        "-O1 -gdwarf-4 -flto -Wl,-u,sum,-u,tint,-u,print",
        "-O1 -gstabs+ -fno-eliminate-unused-debug-symbols",
    ] {
        let is_stabs = options.contains("stabs");
        let built = tool("gcc", &format!("{options} {EE}"));
        let elf = Elf::open(folder.path().join("a.elf")).unwrap();
        if is_stabs && elf.section(".stab").is_none() {
            return twinstep_testing::skip("this GCC no longer writes STABS");
        }
        assert!(built.status.success(), "{built:?}");
        let info = DebugInfo::parse(&elf).unwrap();
        let start = function(&info, "start");
        assert_eq!(start.file.as_deref(), Some("a.c"), "{options}");

        let addresses = (start.address..start.address + start.size).step_by(4);
        let listed: Vec<_> = addresses.clone().map(|address| format!("{address:x}")).collect();
        let answer = tool("addr2line", &format!("-e a.elf {}", listed.join(" "))).stdout;
        let theirs = String::from_utf8(answer).unwrap();
        assert_eq!((theirs.lines().count(), theirs.contains("twice.h")), (listed.len(), true));
        for (address, theirs) in addresses.zip(theirs.lines()) {
            let line = info.line_at(address, None).unwrap();
            let ours = format!("/{}:{}", line.file, line.number);
            assert!(theirs.split(' ').next().unwrap().ends_with(&ours), "{ours} {theirs}");
        }
        assert_eq!(info.line_at(0x10, None), None);

        let places = |name: &str, pc: u32| -> Vec<Place> {
            let named = start.locals.iter().filter(|local| local.name == name);
            let all = named.flat_map(|local| &local.places);
            all.filter(|(range, _)| range.contains(&pc)).map(|&(_, place)| place).collect()
        };
        for (name, constant) in [("outer", 0x111), ("inner", 0x222), ("nested", 0x333)] {
            let (pc, offset) = store_of(&elf, start, constant);
            assert_eq!(places(name, pc), [Place::Stack(offset)], "{name}, {options}");
        }
        assert_eq!(places("nested", start.address), [], "{options}");
        assert!(info.globals.iter().any(|global| global.name == "calls"));
        assert!(start.locals.iter().all(|local| local.name != "calls"));
        let tint = info.globals.iter().find(|global| global.name == "tint").unwrap();
        assert_eq!(info[tint.ty].name.as_deref(), Some("Colour"), "{options}");
        if is_stabs {
            assert!(matches!(places("scale", start.address)[..], [Place::Float(20..)]));
            continue;
        }
        if options.starts_with("-O1") {
            let on_entry = ["first", "scale"].map(|name| places(name, start.address));
            assert_eq!(on_entry, [[Place::General(4)], [Place::Float(12)]], "{options}");
        }
        assert_eq!((start.is_variadic, function(&info, "sum").is_variadic), (false, true));
        let is_variadic = |kind: &_| matches!(kind, TypeKind::Function { is_variadic: true, .. });
        assert!(info.types.iter().any(|ty| is_variadic(&ty.kind)));
    }
}
