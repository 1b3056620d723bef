//! Transfers, commands and RPC between guest modules and the EE.

use super::ee::{Client, FILEIO, PACKET, REPLY};
use super::rig::{MILLISECOND, Rig, pattern};
use crate::iop::memory::bytes_of;
use crate::iop::sif::command::{RPC_BIND, RPC_CALL, RPC_END};

#[test]
fn transfers_arrive_and_report_their_end() {
    let mut rig = Rig::connected();
    let source = rig.bytes(&pattern(0x4000));
    let list = rig.data(&[source, 0x1_0000, 0x4000, 0, source + 16, 0x2_0000, 16, 0]);
    let [every, own] = [0; 2].map(|_| rig.function(&[("QueryIntrContext", &[])], 0));
    let id = 1 << 16 | 2;
    let results = rig.calls([
        ("sceSifSetDmaIntrHandler", &[every.address, 0]),
        ("sceSifSetDmaIntr", &[list, 2, own.address, 5]),
        ("sceSifDmaStat", &[id]),
        ("sceSifIsSending", &[]),
        ("sceSifSendSync", &[]),
        ("sceSifDmaStat", &[id]),
        ("sceSifResetDmaIntrHandler", &[]),
        ("sceSifSetDma", &[list, 33]),
        ("sceSifSetOneDma", &[source, 0x3_0000, 4, 0]),
    ]);
    rig.run(MILLISECOND);
    assert_eq!(results[1..8], [id as i32, 0, 1 << 24, 0, -1, 0, 0]);
    assert_eq!(
        [rig.runs(every), rig.runs(own), rig.arguments(own)[0], rig.result(own, 0) as u32],
        [1, 1, 5, 1]
    );
    assert!(rig.ee.bytes(0x1_0000, 0x4000) == pattern(0x4000));
    assert_eq!(
        (rig.ee.bytes(0x2_0000, 16), rig.ee.bytes(0x3_0000, 4)),
        (&pattern(32)[16..], &pattern(4)[..])
    );
}

#[test]
fn mailboxes_are_shared_with_the_ee() {
    let mut rig = Rig::new();
    rig.iop.sif_write(0x00, 0x1234);
    rig.iop.sif_write(0x20, 3);
    let results = rig.calls([
        ("sceSifInit", &[]),
        ("sceSifCheckInit", &[]),
        ("sceSifGetMainAddr", &[]),
        ("sceSifSetMSFlag", &[1]),
        ("sceSifGetMSFlag", &[]),
        ("sceSifSetSMFlag", &[8]),
        ("sceSifGetSMFlag", &[]),
        ("sceSifSetSubAddr", &[0x40]),
        ("sceSifGetSubAddr", &[]),
    ]);
    assert_eq!(results[1..], [1, 0x1234, 2, 2, 0x7_0008, 0x7_0008, 0x40, 0x40]);
}

#[test]
fn modules_wait_for_the_ee_to_open_the_link() {
    let mut rig = Rig::new();
    let waits = ["sceSifInitCmd", "sceSifInitRpc"].map(|name| rig.begin(30, name, &[0]));
    assert_eq!(waits.map(|call| rig.ended(call)), [None; 2]);
    rig.connect();
    assert_eq!(waits.map(|call| rig.ended(call)), [Some(0); 2]);
    let flag = rig.call("GetSystemStatusFlag", &[]) as u32;
    assert_eq!(rig.call("PollEventFlag", &[flag, 0x900, 0, 0]), 0);
}

#[test]
fn commands_go_both_ways() {
    let mut rig = Rig::connected();
    let [handler, watcher] = [0; 2].map(|_| rig.function(&[], 0));
    rig.calls([
        ("sceSifSetCmdBuffer", &[0x8_0000, 8]),
        ("sceSifAddCmdHandler", &[3, handler.address, 44]),
        ("sceSifSetSif1CB", &[watcher.address, 0]),
        ("sceSifSetSreg", &[4, 1]),
    ]);
    rig.ee.command(0x8000_0001, 0, &[5, 99]);
    rig.ee.command(3, 0, &[0xabc]);
    rig.run(MILLISECOND);
    let [packet, argument, ..] = rig.arguments(handler);
    assert_eq!((rig.words(packet), argument, rig.runs(watcher)), ([20, 0, 3, 0, 0xabc], 44, 2));
    let results = rig.calls([
        ("sceSifGetSreg", &[4]),
        ("sceSifGetSreg", &[5]),
        ("sceSifRemoveCmdHandler", &[3]),
        ("sceSifClearSif1CB", &[]),
    ]);
    rig.ee.command(3, 0, &[]);
    rig.run(MILLISECOND);
    assert_eq!((&results[..2], rig.runs(watcher)), (&[1, 99][..], 2));
    assert_eq!(rig.k.unknowns.take_fresh(), ["SIF command 0x3"]);

    let (packet, data) = (rig.data(&[0, 0, 0, 7, 0xdef]), rig.data(&[0x55]));
    for name in ["sceSifSendCmd", "isceSifSendCmd", "sceSifSendCmdIntr", "isceSifSendCmdIntr"] {
        assert!(rig.call(name, &[2, packet, 20, data, 0x1_0000, 4, watcher.address, 0]) > 0);
        assert_eq!(rig.receive(2)[..5], [0x414, 0x1_0000, 2, 7, 0xdef]);
    }
    rig.run(MILLISECOND);
    assert_eq!((rig.ee.word(0x1_0000), rig.runs(watcher)), (0x55, 4));
    assert_eq!(rig.call("sceSifSendCmd", &[2, packet, 128, 0, 0, 0]), 0);
}

#[test]
fn a_guest_serves_calls() {
    let mut rig = Rig::connected();
    let (queue, record, buffer, answer) =
        (rig.buffer(24), rig.buffer(68), rig.buffer(64), rig.data(&[1, 2, 3, 4]));
    let function = rig.function(&[("DelayThread", &[1000])], answer);
    assert_eq!(rig.bind(0x1234), Client(0, 0));
    let register =
        ("sceSifRegisterRpc", &[record, 0x1234, function.address, buffer, 0, 0, queue][..]);
    let server = rig.function(&[register, ("sceSifRpcLoop", &[queue])], 0);
    let thread = rig.create("CreateThread", &[0, 0, server.address, 0x800, 40]);
    rig.calls([("sceSifSetRpcQueue", &[queue, thread]), ("StartThread", &[thread])]);
    assert_eq!(rig.rpc(0x1234, 9, b"hello\0"), [1, 2, 3, 4]);
    assert_eq!(
        (&rig.arguments(function)[..3], rig.string(buffer)),
        (&[9, buffer, 6][..], "hello".into())
    );

    assert!(rig.k.describe_threads(&rig.iop).concat().contains("waits for an RPC call"));

    // A client that does not want a command sees its packet freed.
    rig.ee.put(REPLY, &[0; 16]);
    rig.send_call(Client(record, buffer), 1, &[], false);
    rig.run(2 * MILLISECOND);
    assert_eq!((rig.ee.word(REPLY), rig.ee.word(PACKET + 16), rig.ee.word(PACKET + 24)), (1, 0, 0));
    assert!(rig.ee.commands.is_empty());

    assert_eq!(rig.call("sceSifRemoveRpc", &[record, queue]), record as i32);
    assert_eq!(rig.bind(0x1234), Client(0, 0));
    assert_eq!(rig.call("sceSifRemoveRpcQueue", &[queue]), queue as i32);
}

#[test]
fn a_guest_can_poll_for_calls() {
    let mut rig = Rig::connected();
    let (queue, record, function) = (rig.buffer(24), rig.buffer(68), rig.function(&[], 0));
    rig.calls([
        ("sceSifSetRpcQueue", &[queue, !0]),
        ("sceSifRegisterRpc", &[record, 7, function.address, 0x8_0000, 0, 0, queue]),
    ]);
    let client = rig.bind(7);
    rig.send_call(client, 3, &[], true);
    rig.run(MILLISECOND);
    let next = ("sceSifGetNextRequest", &[queue][..]);
    assert_eq!(rig.calls([next, ("sceSifExecRequest", &[record]), next]), [record as i32, 0, 0]);
    assert_eq!(rig.receive(RPC_END)[8], RPC_CALL);
}

#[test]
fn a_guest_calls_the_ee() {
    let mut rig = Rig::connected();
    let (client, data, end) = (rig.buffer(40), rig.data(&[0x77]), rig.function(&[], 0));
    let binding = rig.begin(30, "sceSifBindRpc", &[client, 0x4321, 0]);
    let request = rig.receive(RPC_BIND);
    assert_eq!((request[8], rig.ended(binding)), (0x4321, None));
    rig.ee.end(&request, [0x6000, 0x7000]);
    assert_eq!(rig.ended(binding), Some(0));

    let busy = ("sceSifCheckStatRpc", &[client][..]);
    assert_eq!(
        rig.calls([("sceSifCallRpc", &[client, 2, 1, data, 4, data, 4, end.address, 6]), busy]),
        [0, 1]
    );
    let request = rig.receive(RPC_CALL);
    assert_eq!((&request[8..14], rig.ee.word(0x7000)), (&[2, 4, data, 4, 1, 0x6000][..], 0x77));
    rig.ee.end(&request, [0; 2]);
    rig.run(MILLISECOND);
    assert_eq!((rig.calls([busy]), rig.runs(end), rig.arguments(end)[0]), ([0], 1, 6));

    rig.ee.put(0x8000, &bytes_of(&[0x99]));
    assert_eq!(
        (rig.call("sceSifGetOtherData", &[client, 0x8000, data, 4, 0]), rig.word(data)),
        (0, 0x99)
    );
}

#[test]
fn unknown_calls_complete_and_are_noted() {
    let mut rig = Rig::connected();
    assert_eq!(rig.rpc(FILEIO, 0x77, &[]), [0; 4]);
    rig.send_call(Client(0, 0), 1, &[], true);
    rig.receive(RPC_END);
    assert_eq!(
        rig.k.unknowns.take_fresh(),
        ["RPC FILEIO function 0x77", "an RPC call to a server that is not there"]
    );
    for _ in 0..32 {
        rig.bind(0xbad);
        rig.run(100 * MILLISECOND);
    }

    assert_eq!(rig.k.recent_rpc().last().unwrap(), "bind 0xbad: no such server (32 times)");
}
