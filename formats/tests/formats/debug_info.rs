use twinstep_formats::debug_info::{Bits, Place, TypeId, TypeKind};
use twinstep_formats::{DebugInfo, Elf};

use crate::build::{put, words};
use crate::{installed, refused, run};

/// A DWARF 1 writer.
#[derive(Default)]
struct Section(Vec<u8>);

fn attribute(code: u16, value: &[u8]) -> Vec<u8> {
    let length = (value.len() as u32).to_le_bytes();
    let (before, after): (&[u8], &[u8]) = match code & 15 {
        3 => (&length[..2], &[]),
        4 => (&length, &[]),
        8 => (&[], &[0]),
        _ => (&[], &[]),
    };
    [&code.to_le_bytes(), before, value, after].concat()
}

fn word(code: u16, value: u32) -> Vec<u8> {
    attribute(code, &value.to_le_bytes())
}

fn name(name: &str) -> Vec<u8> {
    attribute(0x38, name.as_bytes())
}

fn basic(code: u16) -> Vec<u8> {
    attribute(0x55, &code.to_le_bytes())
}

fn pointer(target: u32) -> Vec<u8> {
    attribute(0x83, &[&[3, 1][..], &words(&[target])].concat())
}

fn member_at(offset: u32) -> Vec<u8> {
    attribute(0x23, &[&[4][..], &words(&[offset]), &[7]].concat())
}

impl Section {
    fn parent(
        &mut self,
        tag: u16,
        attributes: &[Vec<u8>],
        children: impl FnOnce(&mut Self, u32),
    ) -> u32 {
        let (start, body) = (self.0.len(), attributes.concat());
        self.0.extend(
            [&words(&[body.len() as u32 + 12]), &tag.to_le_bytes()[..], &word(0x12, 0), &body]
                .concat(),
        );
        children(self, start as u32);
        if self.0.len() > start + body.len() + 12 {
            self.0.extend(words(&[4]));
        }
        let sibling = words(&[self.0.len() as u32]);
        put(&mut self.0, start + 8, &sibling);
        start as u32
    }

    fn leaf(&mut self, tag: u16, attributes: &[Vec<u8>]) -> u32 {
        self.parent(tag, attributes, |_, _| {})
    }
}

pub fn dwarf1(producer: &str) -> Vec<u8> {
    let (mut section, mut cloud) = (Section::default(), 0);
    let unit = [name("cloud.cpp"), attribute(0x258, producer.as_bytes())];
    let at = |operation: u8, operand| [&[operation][..], &words(&[operand])].concat();
    let from_sp = |offset| [at(2, 29), at(4, offset), vec![7]].concat();
    section.parent(0x11, &unit, |s, _| {
        let declared = s.leaf(0x02, &[name("CLOUD"), word(0xb6, 0)]);
        let bound = |last| [&[0, 7, 0][..], &words(&[0, last])].concat();
        let matrix =
            s.leaf(0x01, &[attribute(0xa3, &[bound(1), bound(2), vec![8], basic(0x0e)].concat())]);
        let state =
            s.leaf(0x04, &[name("STATE"), word(0xb6, 1), attribute(0xf4, b"\x00OFF\0\x05ON\0")]);
        let either = s.parent(0x02, &[name("@anon1"), word(0xb6, 8)], |s, _| {
            s.leaf(0x0d, &[name("wide"), basic(0x0a), member_at(0)]);
            s.leaf(0x0d, &[name("state"), word(0x72, state), member_at(0)]);
        });
        cloud = s.parent(0x02, &[name("CLOUD"), word(0xb6, 0x30)], |s, _| {
            s.leaf(0x1c, &[word(0x72, either), member_at(0)]);
            s.leaf(
                0x0d,
                &[name("matrix"), word(0x72, matrix), member_at(8), attribute(0x288, b"")],
            );
            s.leaf(0x0d, &[name("next"), pointer(declared), member_at(0x20)]);
            let bits = [word(0xb6, 4), attribute(0xc5, &[1, 0]), word(0xd6, 3)].concat();
            s.leaf(0x0d, &[name("kind"), basic(0x09), bits, member_at(0x24)]);
        });
        s.leaf(0x07, &[name("seed"), basic(0x09), attribute(0x23, &[3, 0x20, 0x7d, 0x37, 0])]);
    });
    let in_overlay = section.parent(0x11, &[unit.concat(), word(0x106, 0)], |s, _| {
        let frame = attribute(0x2013, &from_sp(0x40));
        let place = [word(0x111, 0x50_4a10), word(0x121, 0x50_4ce0), frame].concat();
        s.parent(0x06, &[name("Move"), attribute(0x2008, b"Move__5CLOUDFf"), place], |s, _| {
            s.leaf(0x05, &[name("this"), pointer(cloud), attribute(0x23, &at(1, 16))]);
            s.leaf(0x05, &[name("by"), basic(0x0e), attribute(0x23, &at(0x80, 20))]);
            s.leaf(0x18, &[]);
            s.parent(0x0b, &[word(0x111, 0x50_4a20), word(0x121, 0x50_4a80)], |s, _| {
                s.leaf(0x0c, &[name("kept"), basic(7), attribute(0x23, &from_sp(0x3c))]);
                s.leaf(0x0c, &[name("homeless"), basic(7), attribute(0x23, &from_sp(0x40))]);
                s.leaf(0x0c, &[name("i"), basic(7), attribute(0x23, &[1, 2, 0, 0, 0])]);
            });
        });
    });
    section.leaf(0x4080, &[word(0x2296, 3), word(0x142, 0x7777), word(0x142, in_overlay)]);
    section.0
}

fn read(section: &[u8]) -> twinstep_formats::Result<DebugInfo> {
    let row = |line, offset| [words(&[line]), vec![0xff; 2], words(&[offset])].concat();
    let lines = [words(&[38, 0x50_4a10]), row(214, 0), row(216, 0x10), row(0, 0x2d0)].concat();
    DebugInfo::from_sections("a", |name| match name {
        ".debug" => Some(section),
        ".line" => Some(&lines),
        _ => None,
    })
}

/// The type as text, without going into structs.
fn spell(info: &DebugInfo, id: TypeId) -> String {
    match &info[id].kind {
        TypeKind::Pointer(target) => format!("*{}", spell(info, *target)),
        TypeKind::Array { element, count } => format!("[{count}]{}", spell(info, *element)),
        TypeKind::Function { parameters, result, .. } => {
            format!("fn{}>{}", parameters.len(), spell(info, *result))
        }
        TypeKind::Struct { is_union: true, .. } => "union".into(),
        _ => info[id].name.clone().unwrap(),
    }
}

pub fn layout(info: &DebugInfo, name: &str) -> Vec<String> {
    let TypeKind::Struct { fields, .. } = &info[info.struct_named(name).unwrap()].kind else {
        unreachable!()
    };
    let lines = fields.iter().map(|field| {
        let bits = field
            .bits
            .map_or(String::new(), |Bits { offset, width }| format!(" @{offset}:{width}"));
        let name = if field.is_base { "base" } else { &field.name };
        format!("{} {name} {} {}{bits}", field.offset, spell(info, field.ty), info[field.ty].size)
    });
    lines.collect()
}

#[test]
fn the_metrowerks_dialect() {
    let info = read(&dwarf1("MW MIPS C Compiler")).unwrap();
    assert_eq!(
        layout(&info, "CLOUD"),
        [
            "0 base union 8",
            "8 matrix [2][3]float 24",
            "32 next *CLOUD 4",
            "36 kind unsigned int 4 @1:3"
        ]
    );
    let values = vec![("OFF".into(), 0), ("ON".into(), 5)];
    assert_eq!(info[info.type_named("STATE").unwrap()].kind, TypeKind::Enum { values });
    let cloud = TypeKind::Pointer(info.struct_named("CLOUD").unwrap());
    assert!(
        info.types.iter().all(|ty| !matches!(ty.kind, TypeKind::Pointer(_)) || ty.kind == cloud)
    );

    let ([seed], [function]) = (&info.globals[..], &info.functions[..]) else {
        panic!("one of each")
    };
    assert_eq!((seed.name.as_str(), seed.address, seed.overlay), ("seed", 0x37_7d20, None));
    assert_eq!((function.address, function.size, function.overlay), (0x50_4a10, 0x2d0, Some(3)));
    assert_eq!(
        (function.linkage_name.as_deref(), function.result),
        (Some("Move__5CLOUDFf"), TypeId::VOID)
    );
    let parameters: Vec<_> = function.parameters.iter().map(|p| spell(&info, p.ty)).collect();
    assert_eq!(parameters, ["*CLOUD", "float"]);
    assert_eq!((function.file.as_deref(), function.is_variadic), (Some("cloud.cpp"), true));
    let (body, block) = (0x50_4a10..0x50_4ce0, 0x50_4a20..0x50_4a80);
    let locals: Vec<_> = function.locals.iter().map(|it| (&*it.name, it.places.clone())).collect();
    assert_eq!(
        locals,
        [
            ("this", vec![(body.clone(), Place::General(16))]),
            ("by", vec![(body, Place::Float(20))]),
            ("kept", vec![(block, Place::Stack(-4))]),
            ("homeless", vec![]),
            ("i", vec![]),
        ]
    );
    let line = |address, overlay| info.line_at(address, overlay).map(|it| (it.file, it.number));
    assert_eq!(
        [0x50_4a0c, 0x50_4a1c, 0x50_4cdc, 0x50_4ce0].map(|address| line(address, Some(3))),
        [None, Some(("cloud.cpp", 214)), Some(("cloud.cpp", 216)), None]
    );
    assert_eq!([None, Some(4)].map(|other| line(0x50_4a10, other)), [None; 2]);
}

#[test]
fn damage_and_types_that_hold_themselves_are_refused() {
    let whole = dwarf1("MW");
    refused(read(&whole[..whole.len() - 3]), "the debug information is damaged at");
    let mut section = Section::default();
    section.parent(0x13, &[name("A"), word(0xb6, 4)], |s, own| {
        s.leaf(0x0d, &[word(0x72, own), member_at(0)]);
    });
    refused(read(&section.0), "holds itself");
    let mut section = Section::default();
    section.leaf(0x0f, &[word(0x72, 0)]);
    refused(read(&section.0), "holds itself");
}

pub const SOURCE: &str = "
typedef struct { const float m[2][3]; } Matrix;
struct node {
    Matrix matrix;
    struct node *volatile next;
    unsigned char flag; unsigned kind : 3, rest : 9;
    union { int i; float f; };
    enum state { BACK = -1, ON = 200 } state;
    int (*visit)(struct node *, int);
};
extern struct node root;
struct node root;
float scale(struct node *node, float by) { return node->f * by; }
";

/// A program with debug information of this version.
pub fn compiled(version: u32) -> Option<Elf> {
    installed("mipsel-linux-gnu-gcc").then(|| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.c"), SOURCE).unwrap();
        let options = format!("-O1 -gdwarf-{version} -gstrict-dwarf -nostdlib -static -e scale");
        run(folder.path(), &format!("mipsel-linux-gnu-gcc {options} a.c -o a.elf"));
        Elf::open(folder.path().join("a.elf")).unwrap()
    })
}

#[test]
fn later_versions_from_gcc() {
    for elf in [2, 4, 5].into_iter().map_while(compiled) {
        let info = DebugInfo::parse(&elf).unwrap();
        assert_eq!(layout(&info, "Matrix"), ["0 m [2][3]float 24"]);
        assert_eq!(
            layout(&info, "node"),
            [
                "0 matrix Matrix 24",
                "24 next *node 4",
                "28 flag unsigned char 1",
                "29 kind unsigned int 4 @0:3",
                "29 rest unsigned int 4 @3:9",
                "32  union 4",
                "36 state state 4",
                "40 visit *fn2>int 4",
            ]
        );
        let values = vec![("BACK".into(), -1), ("ON".into(), 200)];
        assert_eq!(info[info.type_named("state").unwrap()].kind, TypeKind::Enum { values });
        let ([root], [scale]) = (&info.globals[..], &info.functions[..]) else {
            panic!("one of each")
        };
        assert_eq!(
            (root.address, info[root.ty].size),
            (elf.symbols.lookup("root").unwrap().address, 44)
        );
        let symbol = elf.symbols.lookup(&scale.name).unwrap();
        assert_eq!(
            (scale.address, scale.size, scale.parameters.len()),
            (symbol.address, symbol.size, 2)
        );
    }
}
