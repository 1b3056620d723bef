mod checking;
mod folders;
mod images;
mod saves;
mod stores;

use twinstep_cards::layout::Entry;
use twinstep_cards::{Contents, Flash, Node, Save, Stamp, Survey};

const DATE: Stamp = Stamp([0, 5, 4, 3, 2, 1, 0xd4, 0x07]);

fn file(name: &[u8], bytes: &[u8]) -> Node {
    Node::new(&Entry::new(name, Entry::CLOSED_FILE, DATE), Contents::File(bytes.into()))
}

fn directory(name: &[u8], children: Vec<Node>) -> Node {
    Node::new(&Entry::new(name, Entry::NEW_DIRECTORY, DATE), Contents::Directory(children))
}

/// Bytes with some runs and some noise.
fn pattern(length: u32) -> Vec<u8> {
    (0..length)
        .map(|at| if at / 90 % 3 == 0 { at / 500 } else { at.wrapping_mul(at) >> 3 } as u8)
        .collect()
}

/// Its title is in two lines, the first in full-width letters.
fn icon_sys() -> Vec<u8> {
    let mut bytes = vec![0; 964];
    bytes[..8].copy_from_slice(b"PS2D\0\0\x04\0");
    bytes[0xc0..][..9].copy_from_slice(b"\x82\x60\x82\x61two\x1b!");
    bytes
}

fn save(name: &str) -> Save {
    let files =
        vec![file(b"z.dat", &pattern(70_001)), file(b"icon.sys", &icon_sys()), file(b"empty", b"")];
    Save::new(directory(name.as_bytes(), files)).unwrap()
}

fn card_with(names: &[&str]) -> Flash {
    let mut flash = Flash::formatted(8);
    for name in names {
        save(name).put_on(&mut flash, false).unwrap();
    }
    flash
}

/// Everything on a card, which must be sound.
fn contents(flash: &Flash) -> Vec<Node> {
    let survey = Survey::thorough(flash).unwrap();
    assert_eq!(survey.lost_clusters(), 0);
    survey.saves().map(|items| survey.read(items).unwrap()).collect()
}
