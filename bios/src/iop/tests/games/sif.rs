//! Transfers, RPC and the file server.

use crate::iop::memory::bytes_of;
use crate::iop::sif::command::RPC_END;
use crate::iop::tests::ee::{Client, FILEIO, request};
use crate::iop::tests::retail::{HEADER, REPORT, boot};
use crate::iop::tests::rig::{Call, MILLISECOND, Rig, pattern};

/// Starts a server that makes `calls` and replies with 1 to 4. Gives its record and its queue.
fn serve(rig: &mut Rig, id: u32, buffer: u32, calls: &[Call]) -> [u32; 2] {
    let (queue, record, answer) = (rig.buffer(24), rig.buffer(68), rig.data(&[1, 2, 3, 4]));
    let function = rig.function(calls, answer);
    let register = ("sceSifRegisterRpc", &[record, id, function.address, buffer, 0, 0, queue][..]);
    let server = rig.function(&[register, ("sceSifRpcLoop", &[queue])], 0);
    let thread = rig.create("CreateThread", &[0, 0, server.address, 0x800, 40]);
    rig.calls([("sceSifSetRpcQueue", &[queue, thread]), ("StartThread", &[thread])]);
    [record, queue]
}

#[test]
fn a_short_transfer_is_filled_up_with_what_went_before_it() {
    let mut rig = Rig::connected();
    let source = rig.data(&[0x21, 0x22, 0x23, 0x24, 0x25, 0, 0, 0]);
    let list =
        rig.data(&[source, 0x2_0000, 20, 0, source, 0x3_0000, 4, 0, source, 0x4_0000, 64, 0]);
    rig.call("sceSifSetDma", &[list, 3]);
    rig.run(MILLISECOND);
    assert_eq!(rig.ee.words(0x2_0010), [0x25, 0x22, 0x23, 0x24]);
    assert_eq!(rig.ee.words(0x3_0000), [0x21, 0x3_0000, 0x8000_0000 | source, 0x10]);
}

#[test]
fn a_transfer_can_interrupt_the_ee_as_a_command_does() {
    let mut rig = Rig::connected();
    let packet = rig.data(&[16, 0, 7, 0]);
    for (attribute, commands) in [(0, 0), (4, 1)] {
        let list = rig.data(&[packet, 0x1000, 16, attribute]);
        rig.call("sceSifSetDma", &[list, 1]);
        rig.run(MILLISECOND);
        assert_eq!(rig.ee.commands.len(), commands);
    }
}

#[test]
fn a_server_may_have_id_zero_and_no_buffer() {
    let mut rig = Rig::connected();
    let [record, _] = serve(&mut rig, 0, 0, &[]);
    assert_eq!(rig.bind(0), Client(record, 0));
    assert_eq!(rig.rpc(0, 1, &pattern(64)), [1, 2, 3, 4]);
}

#[test]
fn a_server_that_leaves_interrupts_off_still_gets_its_next_call() {
    let mut rig = Rig::connected();
    let buffer = rig.buffer(16);
    serve(&mut rig, 5, buffer, &[("CpuDisableIntr", &[])]);
    assert_eq!([(); 2].map(|()| rig.rpc(5, 1, &[])), [[1, 2, 3, 4]; 2]);
}

#[test]
fn the_first_server_with_an_id_keeps_it() {
    let mut rig = Rig::connected();
    let ([first, _], second) = (serve(&mut rig, 5, 0, &[]), serve(&mut rig, 5, 0, &[]));
    assert_eq!(rig.bind(5).0, first);
    rig.call("sceSifRemoveRpc", &second);
    assert_eq!(rig.bind(5).0, first);
}

#[test]
fn a_close_that_follows_an_unfinished_read_is_reported_after_it() {
    let mut rig = Rig::connected();
    let _folder = boot(&mut rig, &[("data", &pattern(0x2_0000))]);
    let client = rig.bind(FILEIO);
    let queue = |rig: &mut Rig, function, body: Vec<u8>| {
        rig.send_call(client, function, &[bytes_of(&HEADER), body].concat(), true);
        rig.receive(RPC_END);
    };
    let reported = |rig: &mut Rig| {
        rig.receive(0x8000_0011);
        [rig.ee.word(REPORT + 4), rig.ee.word(REPORT + 16)]
    };
    queue(&mut rig, 0, request(&[0x8001, 0], &[(8, "host:data")]));
    let [_, file] = reported(&mut rig);
    queue(&mut rig, 2, bytes_of(&[file, 0x1_0000, 0x2_0000]));
    assert!(rig.ee.commands.is_empty(), "the report comes after the call's own reply");
    queue(&mut rig, 1, bytes_of(&[file]));
    assert_eq!([reported(&mut rig), reported(&mut rig)], [[2, 0x2_0000], [1, file]]);
}

#[test]
fn nothing_is_reported_to_a_library_that_has_named_no_buffer() {
    let mut rig = Rig::connected();
    rig.reboot_with(2430, &[]);
    assert_eq!(rig.rpc(FILEIO, 1, &bytes_of(&[0, 0, 0, 9]))[0], 1);
    rig.run(MILLISECOND);
    assert_eq!((rig.ee.commands.len(), rig.ee.word(0)), (0, 0xeeee_eeee));
}

#[test]
fn command_handlers_live_in_the_programs_table() {
    let mut rig = Rig::connected();
    let [added, written] = [0; 2].map(|_| rig.function(&[], 0));
    let (first, second) = (rig.data(&[0; 4]), rig.data(&[0, 0, written.address, 7]));
    let results = rig.calls([
        ("sceSifSetCmdBuffer", &[first, 2]),
        ("sceSifAddCmdHandler", &[1, added.address, 5]),
        ("sceSifSetCmdBuffer", &[second, 2]),
    ]);
    assert_eq!((results[2] as u32, rig.words(first + 8)), (first, [added.address, 5]));
    rig.ee.command(1, 0, &[]);
    rig.run(MILLISECOND);
    assert_eq!((rig.runs(added), rig.runs(written), rig.arguments(written)[1]), (0, 1, 7));
}
