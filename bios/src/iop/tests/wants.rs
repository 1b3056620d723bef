//! Telling the user what a program has looked for in vain.

use super::drive::{open, with_disc};
use super::ee::{Client, FILEIO, request};
use super::irx::Irx;
use super::modules::load;
use super::rig::{MILLISECOND, Rig};
use crate::iop::Want;

#[test]
fn a_path_says_what_the_program_wants() {
    for (path, words) in [
        ("mass:/game.cfg", "USB storage"),
        ("mass1:x", "USB storage"),
        ("hdd0:__common", "a hard disk"),
        ("pfs0:/save", "a hard disk"),
        ("smb0:", "a network"),
        ("cdrom0:\\A.BIN;1", "a disc"),
        ("rom0:OSDSYS", "rom0:OSDSYS of Sony's ROM"),
        ("rom1:DVDVER\x1b[2J", "rom1:DVDVER of Sony's ROM"),
    ] {
        let mut rig = Rig::connected();
        for _ in 0..2 {
            assert!(rig.rpc(FILEIO, 0, &request(&[1], &[(4, path)]))[0] < 0);
        }
        let [want] = rig.k.wants() else { panic!("{path}: {:?}", rig.k.wants()) };
        assert!(want.to_string().starts_with(words), "{want}");
    }
}

#[test]
fn what_is_there_is_not_wanted() {
    let mut rig = with_disc();
    for path in ["cdrom0:\\NONE.BIN;1", "rom0:ROMVER", "rom0:PSXVER", "host:a", "massive:a"] {
        open(&mut rig, path, 1);
    }
    assert_eq!(rig.k.wants(), []);
}

#[test]
fn a_module_says_what_the_program_wants() {
    for (name, library, want) in [
        ("usb_mass", "usbd", Some(Want::UsbStorage)),
        ("keyboard", "usbd", None),
        ("hdd", "atad", Some(Want::HardDisk)),
        ("smap", "netman", Some(Want::Network)),
    ] {
        let mut rig = Rig::connected();
        let irx = Irx { name, import: Some((library, 0x101, 4)), ..Irx::default() };
        let _folder = rig.host_folder(&[("a.irx", &irx.build())]);
        load(&mut rig, "host:a.irx", "");
        assert_eq!(rig.k.wants().first(), want.as_ref());
    }
}

#[test]
fn a_server_that_was_never_loaded_is_wanted_and_not_called_unimplemented() {
    let mut rig = Rig::connected();
    for _ in 0..40 {
        assert_eq!(rig.bind(0x8000_0400), Client(0, 0));
        rig.run(100 * MILLISECOND);
    }
    assert_eq!(rig.k.wants(), [Want::Server(0x8000_0400)]);
    assert!(rig.k.wants()[0].to_string().ends_with("(usually MCSERV)"));
    assert!(rig.k.unknowns.take_fresh().is_empty());
}
