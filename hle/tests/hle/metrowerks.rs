//! DWARF 1 in the Metrowerks dialect, from an ELF's section to views, paths and refusals.

use serde_json::json;
use twinstep_hle::{F32, Guest, Pack, Ptr, guest_struct, hook};
use twinstep_machine::Options;
use twinstep_twins::{Session, write_views};

use crate::tiny::{self, NOP, RETURN, j, piece};

const NAMES: &[(&str, u32)] = &[("Leaf::Fall", piece(1)), ("leaf", piece(2))];

const CLASS: u16 = 0x02;
const GLOBAL: u16 = 0x07;
const MEMBER: u16 = 0x0d;
const UNIT: u16 = 0x11;
const SHORT: u16 = 0x04;
const FLOAT: u16 = 0x0e;

fn attribute(code: u16, value: &[&[u8]]) -> Vec<u8> {
    [&code.to_le_bytes()[..], &value.concat()].concat()
}

fn name(text: &str) -> Vec<u8> {
    attribute(0x38, &[text.as_bytes(), &[0]])
}

/// Appends an entry, with its children and the link to its sibling.
fn entry(out: &mut Vec<u8>, tag: u16, attributes: &[Vec<u8>], children: impl FnOnce(&mut Vec<u8>)) {
    let (start, body) = (out.len(), attributes.concat());
    let length = body.len() + 12;
    out.extend(
        [&(length as u32).to_le_bytes()[..], &tag.to_le_bytes(), &[0x12, 0, 0, 0, 0, 0], &body]
            .concat(),
    );
    children(out);
    if out.len() > start + length {
        out.extend(4_u32.to_le_bytes());
    }
    let sibling = out.len() as u32;
    out[start + 8..start + 12].copy_from_slice(&sibling.to_le_bytes());
}

/// `class Leaf { float angle, step; short age; Leaf *next; } leaf;`
fn section() -> Vec<u8> {
    let basic = |code: u16| attribute(0x55, &[&code.to_le_bytes()]);
    let unit = [name("leaf.cpp"), attribute(0x258, &[b"MW MIPS C Compiler\0"])];
    let mut section = Vec::new();
    entry(&mut section, UNIT, &unit, |out| {
        let leaf = (out.len() as u32).to_le_bytes();
        let pointer = attribute(0x83, &[&[5, 0, 1], &leaf]);
        let members = [
            ("angle", basic(FLOAT)),
            ("step", basic(FLOAT)),
            ("age", basic(SHORT)),
            ("next", pointer),
        ];
        entry(out, CLASS, &[name("Leaf"), attribute(0xb6, &[&16_u32.to_le_bytes()])], |out| {
            for ((member, kind), offset) in members.into_iter().zip((0_u32..).step_by(4)) {
                let place = attribute(0x23, &[&[6, 0, 4], &offset.to_le_bytes(), &[7]]);
                entry(out, MEMBER, &[name(member), kind, place], |_| {});
            }
        });
        let place = attribute(0x23, &[&[5, 0, 3], &piece(2).to_le_bytes()]);
        entry(out, GLOBAL, &[name("leaf"), attribute(0x72, &[&leaf]), place], |_| {});
    });
    section
}

fn session(pack: Pack) -> Session {
    let leaf = [1.5_f32.to_bits(), 0.25_f32.to_bits(), 0xffff, piece(2)];
    let program =
        tiny::program_with_debug(&[&[j(piece(0)), NOP], &[RETURN, NOP], &leaf], &section());
    tiny::session(&program, pack, NAMES, &Options::default())
}

#[test]
fn its_types_give_views_and_paths() {
    let session = session(Pack::new("none"));
    let views = write_views(session.image().unwrap().debug_info(), &["Leaf".into()]).unwrap();
    for line in
        ["(\"Leaf\", size = 0x10)", "pub step: F32,", "pub age: i16,", "pub next: Ptr<Leaf>,"]
    {
        assert!(views.contains(line), "{line} is not in {views}");
    }
    assert_eq!(session.read("leaf.next->step").unwrap(), json!(0.25));
    assert_eq!(session.read("leaf.age").unwrap(), json!(-1));
}

macro_rules! refusal {
    (($($options:tt)*) { $($fields:tt)* }) => {{
        #[guest_struct($($options)*)]
        struct View { $($fields)* }

        #[hook("Leaf::Fall")]
        fn fall(_: &mut Guest, _leaf: Ptr<View>) {}

        session(Pack::new("autumn").hook::<fall>()).list()[0].reason.clone()
    }};
}

#[test]
fn a_view_that_it_contradicts_is_refused() {
    let refusals = [
        refusal!(("Leaf", size = 0x10) { angle: F32, step: F32, age: i16, next: Ptr<View> }),
        refusal!(("Leaf") { step: F32, angle: F32 }),
        refusal!(("Leaf") { #[at(8)] age: i32 }),
        refusal!(("Leaf", size = 0x20) { angle: F32 }),
    ];
    let causes = [
        None,
        Some("Leaf.step: it is at 0x4, not 0x0"),
        Some(
            "Leaf.age: at 0x8 the view has a 4-byte integer, and the program a 2-byte integer (age)",
        ),
        Some("Leaf: its size is 0x10, not 0x20"),
    ];
    let sentence = |cause| format!("the debug information contradicts {cause}");
    assert_eq!(refusals, causes.map(|cause| cause.map(sentence)));
}
