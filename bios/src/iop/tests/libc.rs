//! `sysclib` and `stdio`.

use super::rig::Rig;

#[test]
fn formats_as_c_does() {
    let mut rig = Rig::new();
    let (out, word) = (rig.buffer(128), rig.text("word"));
    for (pattern, args, expected) in [
        ("%d %i %u", &[-5_i32 as u32, 0, !0][..], "-5 0 4294967295"),
        ("%+06d|%-5d|% d|%6.3d", &[948, 12, 7, 5], "+00948|12   | 7|   005"),
        ("%x %#X %08lx %p %#o", &[0xbeef, 0xbeef, 23, 0x1234, 8], "beef 0XBEEF 00000017 1234 010"),
        ("%s|%6s|%-6s|%.2s|%s", &[word, word, word, word, 0], "word|  word|word  |wo|(null)"),
        ("%*d|%.*d|%c%%|%hd", &[3, 1, 2, 1, 0x6a, 0xffff], "  1|01|j%|-1"),
    ] {
        let pattern = rig.text(pattern);
        assert_eq!(rig.call("sprintf", &[&[out, pattern], args].concat()), expected.len() as i32);
        assert_eq!(rig.string(out), expected);
    }
}

#[test]
fn everything_printed_reaches_the_terminal() {
    let mut rig = Rig::new();
    let (pattern, list, line, out) =
        (rig.text("<%d>"), rig.data(&[4]), rig.text("line"), rig.buffer(16));
    let putc = rig.export("fdputc");
    rig.calls([
        ("printf", &[pattern, 1]),
        ("Kprintf", &[pattern, 2]),
        ("fdprintf", &[2, pattern, 3]),
        ("vfdprintf", &[1, pattern, list]),
        ("puts", &[line]),
        ("fdputs", &[line, 1]),
        ("CpuInvokeInKmode", &[putc, b'.'.into(), 1]),
        ("write", &[1, line, 2]),
        ("vsprintf", &[out, pattern, list]),
    ]);
    assert_eq!(
        (rig.printed(), rig.string(out)),
        ("<1><2><3><4>line\nline.li".into(), "<4>".into())
    );

    let sink = rig.function(&[], 0);
    assert_eq!(rig.call("prnt", &[sink.address, 8, pattern, list]), 3);
    assert_eq!((rig.runs(sink), &rig.arguments(sink)[..2]), (5, &[8, 0x201][..]));
}

#[test]
fn prints_to_files_and_reads_lines() {
    let mut rig = Rig::new();
    let folder = rig.host_folder(&[]);
    let (path, pattern, out) = (rig.text("host:log"), rig.text("a%100d\nrest"), rig.buffer(128));
    assert_eq!(
        rig.calls([("open", &[path, 0x202]), ("fdprintf", &[3, pattern, 1]), ("close", &[3])]),
        [3, 106, 3]
    );
    assert_eq!(
        std::fs::read_to_string(folder.path().join("log")).unwrap(),
        format!("a{:100}\nrest", 1)
    );
    let results = rig.calls([
        ("open", &[path, 1]),
        ("fdgetc", &[3]),
        ("fdgets", &[out, 3]),
        ("getchar", &[]),
    ]);
    assert_eq!((results, rig.string(out)), ([3, 0x61, out as i32, -1], format!("{:100}", 1)));
    assert_eq!((rig.call("gets", &[out]), rig.string(out)), (out as i32, String::new()));
}

#[test]
fn searches_and_compares() {
    let mut rig = Rig::new();
    let [text, other, set, part] = ["abcabd", "abd", "ba", "ca"].map(|text| rig.text(text));
    let (at, b) = (|index: i32| text as i32 + index, u32::from(b'b'));
    for (name, args, expected) in [
        ("strlen", &[text][..], 6),
        ("strlen", &[0], 0),
        ("strchr", &[text, b], at(1)),
        ("index", &[text, 0], at(6)),
        ("strrchr", &[text, b], at(4)),
        ("rindex", &[text, 1], 0),
        ("memchr", &[text, b, 1], 0),
        ("strspn", &[text, set], 2),
        ("strcspn", &[other, part], 0),
        ("strpbrk", &[text + 1, part], at(2)),
        ("strstr", &[text, other], at(3)),
        ("strcmp", &[text, other], -1),
        ("strcmp", &[text + 3, other], 0),
        ("strncmp", &[text, other, 2], 0),
        ("memcmp", &[other, text, 3], 1),
        ("bcmp", &[other, text, 2], 0),
        ("toupper", &[b], 0x42),
        ("tolower", &[0x42], 0x62),
        ("look_ctype_table", &[b], 0x42),
    ] {
        assert_eq!(rig.call(name, args), expected, "{name}{args:x?}");
    }
    let table = rig.call("get_ctype_table", &[]) as u32;
    assert_eq!(
        [b'7', b' ', b'Z'].map(|byte| rig.sys().byte(table + u32::from(byte))),
        [4, 0x88, 1]
    );
}

#[test]
fn copies_and_fills() {
    let mut rig = Rig::new();
    let (out, text) = (rig.buffer(32), rig.text("abcd"));
    for (name, args, expected) in [
        ("memset", &[out, 0x2e, 9][..], "........."),
        ("memcpy", &[out + 1, text, 4], ".abcd...."),
        ("memmove", &[out + 2, out + 1, 4], ".aabcd..."),
        ("bcopy", &[text + 3, out, 1], "daabcd..."),
        ("wmemset", &[out, 0x3433_3231, 9], "12341234."),
        ("wmemcopy", &[out + 4, text, 4], "1234abcd."),
        ("bzero", &[out + 6, 1], "1234ab"),
        ("strncpy", &[out, text, 2], "ab34ab"),
        ("strncpy", &[out, text, 5], "abcd"),
        ("strcat", &[out, text], "abcdabcd"),
        ("strcpy", &[out + 1, text + 2], "acd"),
        ("strncat", &[out, text, 2], "acdab"),
        ("memcpy", &[0x1f80_0000, text, 4], "acdab"),
        ("memcpy", &[out, 0x1f80_0000, 4], "abcdb"),
    ] {
        rig.call(name, args);
        assert_eq!(rig.string(out), expected, "{name}");
    }
}

#[test]
fn splits_and_parses() {
    let mut rig = Rig::new();
    let [line, again, comma] = [",a,,b", "c,d", ","].map(|text| rig.text(text));
    let (next, out) = (("strtok", &[0, comma][..]), rig.buffer(4));
    assert_eq!(
        rig.calls([("strtok", &[line, comma]), next, next]),
        [line + 1, line + 4, 0].map(|p| p as i32)
    );
    assert_eq!(
        rig.calls([("strtok_r", &[again, comma, out]), ("strtok_r", &[0, comma, out])]),
        [again as i32, again as i32 + 2]
    );
    for (text, base, value, length) in [(" -12z", 10, -12, 4), ("0x1F", 0, 31, 4), ("z", 36, 35, 1)]
    {
        let text = rig.text(text);
        assert_eq!((rig.call("strtol", &[text, out, base]), rig.word(out)), (value, text + length));
    }
    let number = rig.text("4000000000;");
    assert_eq!(
        rig.calls([("strtoul", &[number, 0, 10]), ("atob", &[number, out])]),
        [4_000_000_000_u32 as i32, number as i32 + 10]
    );
    assert_eq!(rig.word(out), 4_000_000_000);
}

#[test]
fn a_long_jump_leaves_the_kernels_frames_behind() {
    let mut rig = Rig::new();
    let (buffer, pattern) = (rig.buffer(48), rig.text("x"));
    let escapes = rig.function(&[("longjmp", &[buffer, 5])], 0);
    let (prnt, nothing) = (rig.export("prnt"), rig.export("FlushDcache"));
    // The second time round, the call's target has been overwritten with a function that does nothing.
    let jump = |target: u32| 0x0800_0000 | target >> 2;
    let (once, replacement) = (rig.data(&[jump(prnt), 0]), rig.data(&[jump(nothing)]));
    let [setjmp, memcpy] = ["setjmp", "memcpy"].map(|name| rig.export(name));
    let first =
        rig.function_calling(&[(memcpy, &[once, replacement, 4]), (escapes.address, &[])], 0);
    let outer =
        rig.function_calling(&[(setjmp, &[buffer]), (once, &[first.address, 0, pattern, 0])], 0);
    let thread = rig.spawn(outer, 20);
    rig.run_until(|rig| !rig.k.threads.all.contains_key(&thread));
    assert_eq!((rig.result(outer, 0), rig.runs(outer), rig.runs(first)), (5, 1, 0));
}
