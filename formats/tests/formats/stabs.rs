use std::fmt::Write;

use twinstep_formats::{DebugInfo, Elf, SymbolKind};

use crate::debug_info::{SOURCE, compiled, layout};
use crate::{installed, run};

/// Types as GCC 2's C++ writes them, with their STABS codes.
const LINES: [(&str, u8); 17] = [
    ("int:t1=r1;0020000000000;0017777777777;", 128),
    ("unsigned int:t2=r1;0;-1;", 128),
    ("float:t3=r1;4;0;", 128),
    ("void:t4=4", 128),
    ("u_long128:t5=6=r6;0;-1;", 128),
    ("bool:t7=eFalse:0,True:1,;", 128),
    ("Thing:Tt8=s8id:/11,0,32;$vf8:9=*4,32;Draw::10=##4;:;2A*-2147483647;8;;;~%8;", 128),
    ("Pool<A::B,'>'>:Tt11=s4open:12=ar1;0;4294967295;1,32,0;;", 128),
    (r"CLOUD:Tt13=s64!1,0264,8;pos:14=ar1;0;3;3,128,128;count:/01:_5CLOUD$count;\\", 128),
    (r"next:15=*16=xsCLOUD:,256,32;kind:2,289,3;:1,320,0;on:7,320,32;wide:5,384,128;\\", 128),
    ("operator<::17=#13,7,18=*13,19=&13,4;:RC5CLOUD;2B.;Make::20=f18:Make__5CLOUD;2A?;;", 128),
    ("Cut<'", 128),
    ("sky:G18", 32),
    ("Move__5CLOUDf:F4", 36),
    ("this:P18", 64),
    ("by:p3", 160),
    ("count:S2", 38),
];

/// A program from GNU's assembler and linker whose only names are in `.mdebug`, which has moved.
pub fn assembled() -> Option<Elf> {
    installed("mipsel-linux-gnu-as").then(|| {
        let mut source = String::from(".set noreorder\n.file 1 \"a.cpp\"\n");
        for (line, code) in LINES {
            let value = match code {
                36 => "Move__5CLOUDf",
                38 => "count",
                _ => "0",
            };
            _ = writeln!(source, ".stabs \"{line}\",{code},0,0,{value}");
        }
        source += ".globl Move__5CLOUDf\n.ent Move__5CLOUDf\nMove__5CLOUDf: jr $31\nnop\n.end Move__5CLOUDf\n\
            .ent helper\nhelper: nop\njr $31\nnop\n.end helper\n\
            .data\n.globl sky\nsky: .word 0\ncount: .word 0\n";
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.s"), source).unwrap();
        run(folder.path(), "mipsel-linux-gnu-as -mdebug a.s -o a.o");
        run(folder.path(), "mipsel-linux-gnu-ld -N -Ttext=0x100000 -Tdata=0x200000 -e 0x100000 a.o -o a.elf");
        let mut bytes = std::fs::read(folder.path().join("a.elf")).unwrap();
        let elf = Elf::parse("a", bytes.clone()).unwrap();
        let table = u32::from_le_bytes(bytes[32..36].try_into().unwrap()) as usize;
        let header = |name| table + 40 * usize::from(elf.section(name).unwrap().index);
        bytes[header(".symtab") + 4] = 0;
        let moved = bytes.len() as u32;
        bytes[header(".mdebug") + 16..][..4].copy_from_slice(&moved.to_le_bytes());
        bytes.extend(elf.section_data(elf.section(".mdebug").unwrap()));
        Elf::parse("a", bytes).unwrap()
    })
}

#[test]
fn names_come_from_mdebug_alone() {
    let Some(elf) = assembled() else { return };
    let found = ["CLOUD::Move", "helper", "sky", "count"].map(|name| {
        let symbol = elf.symbols.lookup(name).expect(name);
        (symbol.address, symbol.size, symbol.kind, symbol.is_global)
    });
    assert_eq!(
        found,
        [
            (0x10_0000, 8, SymbolKind::Function, true),
            (0x10_0008, 12, SymbolKind::Function, false),
            (0x20_0000, 0, SymbolKind::Object, true),
            (0x20_0004, 0, SymbolKind::Object, false),
        ]
    );
    assert_eq!(DebugInfo::kinds(&elf), ["STABS (.mdebug)"]);
}

#[test]
fn types_of_gcc_2s_cpp() {
    let Some(elf) = assembled() else { return };
    let info = DebugInfo::parse(&elf).unwrap();
    assert_eq!(
        layout(&info, "CLOUD"),
        [
            "8 base Thing 8",
            "16 pos [4]float 16",
            "32 next *CLOUD 4",
            "36 kind unsigned int 4 @1:3",
            "40 on bool 4",
            "48 wide u_long128 16",
        ]
    );
    assert_eq!(layout(&info, "Thing"), ["0 id int 4", "4 _vptr *void 4"]);
    assert_eq!(layout(&info, "Pool<A::B,'>'>"), ["4 open [0]int 0"]);
    let globals: Vec<_> = info.globals.iter().map(|it| (&*it.name, it.address)).collect();
    assert_eq!((globals, info.unread), (vec![("sky", 0x20_0000), ("count", 0x20_0004)], 1));
    let [function] = &info.functions[..] else { panic!("one function") };
    let parameters: Vec<_> = function.parameters.iter().map(|it| &*it.name).collect();
    assert_eq!((&*function.name, function.size, parameters), ("Move", 8, vec!["this", "by"]));
}

#[test]
fn gccs_stabs_agree_with_its_dwarf() {
    let Some(dwarf) = compiled(4) else { return };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.c"), SOURCE).unwrap();
    let line =
        "-O1 -gstabs+ -fno-eliminate-unused-debug-symbols -nostdlib -static -e scale a.c -o a.elf"
            .split(' ');
    let mut gcc = std::process::Command::new("mipsel-linux-gnu-gcc");
    gcc.args(line).current_dir(&folder).output().unwrap();
    let stabs = Elf::open(folder.path().join("a.elf")).ok();
    let Some(stabs) = stabs.filter(|elf| elf.section(".stab").is_some()) else {
        return twinstep_testing::skip("this GCC no longer writes STABS");
    };
    let [dwarf, stabs] = [dwarf, stabs].map(|elf| DebugInfo::parse(&elf).unwrap());
    for name in ["Matrix", "node"] {
        // STABS has no parameters for a pointer to a function.
        assert_eq!(
            layout(&stabs, name).join("\n"),
            layout(&dwarf, name).join("\n").replace("fn2", "fn0")
        );
    }
    let outline = |info: &DebugInfo| {
        let function = &info.functions[0];
        (info.globals[0].address, function.address, function.size, function.parameters.len())
    };
    assert_eq!((outline(&stabs), stabs.unread), (outline(&dwarf), 0));
}
