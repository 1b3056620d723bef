use twinstep_formats::SymbolKind::{self, Function, Label, Object};
use twinstep_formats::{Elf, Overlay, SymbolFile};

use crate::build::{overlay, program};
use crate::{installed, refused, run};

pub const SYM: &str = "00000000 0\n; start-up\n00100008 _start\n00100020 .byt:0004\n\
    00100040 mix(int, int),0020\n00100080 Vec::operator=(Vec, Vec)\n";
pub const SPLAT: &str = "/* two\nlines */ main = 0x100008; // type:func size:0x40\n// seed = 0x4;\n\
    seed=0x377D20;//type:u32 size:4\nMove__5CLOUDFv = 0x504a10; // segment:gcmn\nx = 0x1; // ignore:true\n";
pub const XMAP: &str = "# Unreferenced symbols:\nunused\n\n# Link map of __start\n\
    1] main (func,global) found in main.o\n\n# .main\n#>00100000          _ftext (linker command file)\n  \
    00100008 00000000 .text   .text\t(main.o)\n  00100008 00000040 .text   main\t(main.o)\n  \
    00200000 00000004 .sbss   seed\t(libc.a rand.o)\n  00200010 00000018 Exception Table Index\t()\n\n\
    # .gcmn\n  00400840 00000020 .text   CLOUD::Move(int, float)\t(cloud.o)\n\n\
    # Memory map:\n  00100000 00100028 main\n";
pub const GNU_MAP: &str = "Memory Configuration\n\nLinker script and memory map\n\nLOAD a.o\n\
    .gcmn 0x00400800 0x60\n *(.text*)\n *fill* 0x00400800 0x40 \n .text.long_name\n   0x00400840 0x20 a.o\n   \
    0x0000000000400840   CLOUD::Move(int, float)\n   0x00400860   . = ALIGN (0x10)\n   \
    0x00400860   PROVIDE (end = .)\n   [!provide]   PROVIDE (etext = .)\n";
pub const GHIDRA_CSV: &str = "\"Name\",\"Location\",\"Type\",\"Namespace\",\"Source\",\"Reference Count\"\n\
    \"Move\",\"gcmn::00400840\",\"Function\",\"CLOUD\",\"User Defined\",\"3\"\n\
    \"puts\",\"External[ ? ]\",\"External Function\",\"<EXTERNAL>\",\"Imported\",\"0\"\n\
    \"seed\",\"ram:00200000\",\"Data Label\",\"Global\",\"User Defined\",\"1\"\n";
pub const GHIDRA_XML: &str = r#"<?xml version="1.0" standalone="yes"?><?program_dtd version="1"?>
<PROGRAM NAME="a"><SYMBOL_TABLE>
<SYMBOL ADDRESS="gcmn::00400840" NAME="Move" NAMESPACE="CLOUD::" />
<SYMBOL ADDRESS="00200000" NAME="pool&lt;int&gt;" NAMESPACE="" /></SYMBOL_TABLE>
<FUNCTIONS><FUNCTION ENTRY_POINT="gcmn::00400840" NAME="Move" NAMESPACE="CLOUD">
<ADDRESS_RANGE START="gcmn::00400840" END="gcmn::0040085f" /></FUNCTION></FUNCTIONS></PROGRAM>"#;

fn segments(text: &str) -> Vec<String> {
    let entries = SymbolFile::parse("a", text.as_bytes()).unwrap().entries.into_iter();
    entries.map(|symbol| symbol.segment.as_deref().unwrap_or("-").into()).collect()
}

fn read(bytes: &[u8]) -> Vec<(String, u32, u32, SymbolKind)> {
    let entries = SymbolFile::parse("a", bytes).unwrap().entries.into_iter();
    entries.map(|symbol| (symbol.name, symbol.address, symbol.size, symbol.kind)).collect()
}

#[track_caller]
fn check(text: &str, expected: &[(&str, u32, u32, SymbolKind)]) {
    let expected: Vec<_> =
        expected.iter().map(|&(name, a, b, c)| (name.to_owned(), a, b, c)).collect();
    assert_eq!(read(text.as_bytes()), expected);
    let windows = format!("\u{feff}{}\u{1a}", text.replace('\n', " \r\n"));
    assert_eq!(
        read(&windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
        expected
    );
}

#[test]
fn sym() {
    check(
        SYM,
        &[
            ("_start", 0x10_0008, 0, Label),
            ("mix(int, int)", 0x10_0040, 0x20, Function),
            ("Vec::operator=(Vec, Vec)", 0x10_0080, 0, Label),
        ],
    );
}

#[test]
fn nm() {
    check(
        "         U puts\n00100008 T main\nffffffff80001000 00000004 b seed\n",
        &[("main", 0x10_0008, 0, Function), ("seed", 0x8000_1000, 4, Object)],
    );
}

#[test]
fn splat_with_segments() {
    check(
        SPLAT,
        &[
            ("main", 0x10_0008, 0x40, Function),
            ("seed", 0x37_7d20, 4, Object),
            ("Move__5CLOUDFv", 0x50_4a10, 0, Label),
        ],
    );
    let elf = Elf::parse("a", program()).unwrap();
    let symbols = SymbolFile::parse("a", SPLAT.as_bytes()).unwrap().symbols(Some(&elf));
    assert_eq!(symbols.lookup("CLOUD::Move").unwrap().section, Some(5));
}

#[test]
fn assignments_in_decimal_and_in_linker_scripts() {
    check(
        "a = 1048584; // size:16 name_end:a_end\nPROVIDE (b = 0x10); c=0x20; the last two\n",
        &[
            ("a", 0x10_0008, 16, Label),
            ("a_end", 0x10_0018, 0, Label),
            ("b", 0x10, 0, Label),
            ("c", 0x20, 0, Label),
        ],
    );
}

#[test]
fn attributes_may_have_commas_after_them() {
    check("a = 0x10; // type:func, size:0x40;\n", &[("a", 0x10, 0x40, Function)]);
}

#[test]
fn a_comment_hides_what_would_begin_another() {
    check(
        "// kind, name, address\n; from src/*.c\n00100008 a # and lib/*.c\n00100010 b()::{lambda()#1},0001\nc 0x00100018 f\n",
        &[
            ("a", 0x10_0008, 0, Label),
            ("b()::{lambda()#1}", 0x10_0010, 0, Label),
            ("c", 0x10_0018, 0, Function),
        ],
    );
}

#[test]
fn a_segment_names_an_overlay() {
    let overlay = Overlay::parse("a", &overlay(1, "gcmn.prg")).unwrap();
    let names = ["gcmn", ".GCMN.PRG", "ovl_gcmn", ".gcmn.bss", "gcmn2", "main"];
    assert_eq!(names.map(|name| overlay.likeness(name)), [2, 2, 1, 1, 0, 0]);
}

#[test]
fn linker_maps() {
    let cloud = ("CLOUD::Move(int, float)", 0x40_0840, 0x20, Function);
    let (main, seed) = (("main", 0x10_0008, 0x40, Function), ("seed", 0x20_0000, 4, Object));
    check(XMAP, &[("_ftext", 0x10_0000, 0, Label), main, seed, cloud]);
    assert_eq!(segments(XMAP), ["-", ".main", ".main", ".gcmn"]);
    check(
        ".text section layout\n  Starting        Virtual\n  address  Size   address\n  ------\n  \
         00000008 000040 00100008  1 .text \tmain.o\n  00000008 000040 00100008  4 main \tmain.o\n  \
         UNUSED   000010 ........ spare main.o\n.sbss section layout\n  \
         00000000 000004 00200000 00000100  4 seed \trand.o\n\nLinker generated symbols:\n  _end 00200004\n",
        &[main, seed, ("_end", 0x20_0004, 0, Label)],
    );
    check(GNU_MAP, &[(cloud.0, cloud.1, 0, Function), ("end", 0x40_0860, 0, Label)]);
    assert_eq!(segments(GNU_MAP), [".gcmn", "-"]);
}

#[test]
fn a_gnu_map_of_the_consoles_time() {
    check(
        "Linker script and memory map\n\n  0x00000010  PROVIDE (_stack, 0x10)\n  0x00100000  .=0x100000\n\
         .text 0x00100000 0x40\n CREATE_OBJECT_SYMBOLS\n .text 0x00100000 0x40 a.o\n  \
         0x00100008  Vec::operator+=(Vec const &)\n  0x00100010  operator==(Vec, Vec)\n  \
         0x00100040  _etext=.\n  0x00100080  .=ALIGN(0x80)\n  0x00100084  . += 0x4\n",
        &[
            ("_stack", 0x10, 0, Label),
            ("Vec::operator+=(Vec const &)", 0x10_0008, 0, Function),
            ("operator==(Vec, Vec)", 0x10_0010, 0, Function),
            ("_etext", 0x10_0040, 0, Label),
        ],
    );
}

#[test]
fn ghidras_escapes_are_no_part_of_a_name() {
    let table = r#""Name","Location","Type","Namespace"
"Get","00100008","Function","Map<int\,float>"
"s_\"%s\"\,_cdrom0:\A_00200000","00200000","Data Label",""
"s_root\","00200010","Data Label",""
"thunk_puts","00100010","Thunk Function","<EXTERNAL>"
"base","gp:4","Global Register Var","Global"
"#;
    check(
        table,
        &[
            ("Map<int,float>::Get", 0x10_0008, 0, Function),
            (r#"s_"%s",_cdrom0:\A_00200000"#, 0x20_0000, 0, Object),
            (r"s_root\", 0x20_0010, 0, Object),
            ("thunk_puts", 0x10_0010, 0, Function),
        ],
    );
}

#[test]
fn ghidras_exports() {
    check(GHIDRA_CSV, &[("CLOUD::Move", 0x40_0840, 0, Function), ("seed", 0x20_0000, 0, Object)]);
    check(
        GHIDRA_XML,
        &[("CLOUD::Move", 0x40_0840, 0x20, Function), ("pool<int>", 0x20_0000, 0, Label)],
    );
    assert_eq!([segments(GHIDRA_CSV), segments(GHIDRA_XML)], [["gcmn", "-"]; 2]);
    for table in [
        "Name,Start,End,Size\nmain,0x00100008,0x00100048,64\n",
        "My game\n\nname;start;end;size\n\nmain;00100008;00100047;64\n;;;\n",
        "\tLabel\tLocation\tFunction Size\n1\tmain\t100008\t64\n",
    ] {
        check(table, &[("main", 0x10_0008, 0x40, Function)]);
    }
}

#[test]
fn every_listing_that_binutils_make_agrees_with_the_program() {
    if !installed("mipsel-linux-gnu-gcc") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let source = "int seed = 3; static int count; int add(int a) { return a + seed + count++; }\n\
        __attribute__((visibility(\"hidden\"))) int a_function_with_a_long_name(void) { return add(1); }";
    std::fs::write(folder.path().join("a.c"), source).unwrap();
    let options = "-g -ffunction-sections -nostdlib -static -e add -Wl,-Map=a.map,--cref";
    run(folder.path(), &format!("mipsel-linux-gnu-gcc {options} a.c -o a.elf"));
    let elf = Elf::open(folder.path().join("a.elf")).unwrap();
    let output = |tool: &str| {
        let mut words = tool.split(' ');
        let mut command =
            std::process::Command::new(format!("mipsel-linux-gnu-{}", words.next().unwrap()));
        command.args(words).arg("a.elf").current_dir(&folder).output().unwrap().stdout
    };
    let sized = ["nm -S", "nm -SAl", "nm -P", "nm -f sysv", "objdump -t", "readelf -sW"];
    let listings = sized.iter().chain(&["nm", "nm -anC"]).map(|&tool| (tool, output(tool)));
    for (tool, text) in
        listings.chain([("ld", std::fs::read(folder.path().join("a.map")).unwrap())])
    {
        let symbols = SymbolFile::parse(tool, &text).unwrap().symbols(None);
        for name in ["seed", "add", "a_function_with_a_long_name"] {
            let [read, real] = [&symbols, &elf.symbols].map(|table| table.lookup(name).unwrap());
            let size = if sized.contains(&tool) { real.size } else { 0 };
            assert_eq!(
                (read.address, read.size, read.kind),
                (real.address, size, real.kind),
                "{tool}"
            );
        }
        for read in symbols.iter().filter(|symbol| !symbol.name.starts_with(['.', '_'])) {
            assert_eq!(
                elf.symbols.lookup(&read.name).map(|it| it.address),
                Some(read.address),
                "{tool}"
            );
        }
    }
    refused(SymbolFile::parse("a", &output("readelf -s")), "run `readelf -sW`");
}

#[test]
fn no_line_is_taken_in_part() {
    for line in [
        "00100008 00000040 .text main",
        "00100008 main main.o",
        "00100008 main (main.o)",
        "00100008 00000040",
        "00100008 main,big",
        "00100008 T main extra",
        "main = 0x10 + 4;",
        "main = 0x10; other = far;",
        "main = 0x10; // segment: gcmn",
        "/* never closed",
    ] {
        refused(SymbolFile::parse("a", format!("00100000 first\n{line}\n").as_bytes()), "a:2: ");
    }
    let spoilt = |text: &str, old, new| SymbolFile::parse("a", text.replace(old, new).as_bytes());
    refused(spoilt(XMAP, "00000004 .sbss", ".sbss"), "a:11: ");
    refused(spoilt(GNU_MAP, "CLOUD::Move(int, float)", "two words"), "a:11: ");
    refused(spoilt(GHIDRA_CSV, "ram:00200000", "2.00E+05"), "a:4: `2.00E+05` is not an address");
    refused(spoilt(GHIDRA_CSV, "Data Label", "Daten"), "a:4: `daten` is not a type");
    refused(spoilt(GHIDRA_CSV, "\"Name\",", ""), "a:1: the table has addresses, and no `Name`");
    refused(spoilt(GHIDRA_XML, "00200000", "there"), "a:4: `there` is not an address");
    refused(spoilt(GHIDRA_XML, "</PROGRAM>", ""), "cut short");
    refused(SymbolFile::parse("a", b"Name,Start\n\nmain,1048584"), "a:3: `1048584` may be decimal");
}

#[test]
fn names_are_decoded_as_their_editor_saved_them() {
    let shift_jis =
        b"; \x8a\xd6\x90\x94\x82\xcc\x88\xea\x97\x97\x82\xc5\x82\xb7\n00100008 \x95\x5c\x8e\xa6\n";
    assert_eq!(read(shift_jis)[0].0, "表示");
    assert_eq!(read(b"00100008 caf\xe9 ; l\x92\xe9t\xe9\n")[0].0, "café");
    assert_eq!(read("00100008 cafe\u{301}".as_bytes())[0].0, "café");
    let unmarked: Vec<_> = SYM.encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(read(&unmarked), read(SYM.as_bytes()));
    assert_eq!(read(b"00100008 a\x1bc\n")[0].0, "a\\u001bc");
}

#[test]
fn faults_name_their_line() {
    let parse = |text: &str| SymbolFile::parse("a.sym", text.as_bytes());
    refused(parse("\n\nmain = 00100008;"), "a.sym:3: `00100008` is not an address");
    refused(parse("100008 a\nmain 100010"), "a.sym:2: `main 100010` is not");
    refused(parse("a = 0x10; // size:big"), "a.sym:1: `big` is not a size");
    refused(parse(""), "the file is empty");
    refused(SymbolFile::parse("a.sym", &program()), "not a symbol file: it is an ELF");
}
