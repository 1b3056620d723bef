use twinstep_formats::{ConsoleFilter, printable, printable_lines};

#[test]
fn control_characters_are_shown_and_not_obeyed() {
    let text = "é\u{1b}]0;x\u{7}\u{9b}2J\u{202e}\r\n\t";
    assert_eq!(printable_lines(text), "é\\u001b]0;x\\u0007\\u009b2J\\u202e\\u000d\n\t");
    assert_eq!(printable("a\nb"), "a\\u000ab");
}

#[test]
fn a_guest_keeps_its_colours_wherever_its_output_is_cut() {
    let printed = b"\x1b[1;31m\xe8\xb5\xa4\r\n\x1b[2J\x1b[>4;2m\x1b]52;c;x\x07\xc2\x9b\x95\\\x1b[3";
    let shown = "\x1b[1;31m赤\r\n\\u001b[2J\\u001b[>4;2m\\u001b]52;c;x\\u0007\\u009b".as_bytes();
    for (to_terminal, end) in [(false, &b"\x95\\\\u001b[3"[..]), (true, b"\\x95\\\\u001b[3\x1b[0m")]
    {
        for len in 1..=printed.len() {
            let mut filter = ConsoleFilter::new(to_terminal);
            let mut out: Vec<_> =
                printed.chunks(len).flat_map(|piece| filter.pass(piece)).collect();
            out.extend(filter.finish());
            assert_eq!(out, [shown, end].concat(), "{len}");
        }
    }
}
