//! `sysmem`, heaps and pools.

use super::rig::Rig;
use crate::iop::layout::{KERNEL_END, USER_END};

#[test]
fn pages_are_placed_first_fit_from_either_end() {
    let mut rig = Rig::new();
    rig.k.memory.surplus = 0;
    let (low, high) = (KERNEL_END as i32, USER_END as i32);
    let (take, give) = ("AllocSysMemory", "FreeSysMemory");
    let placed = rig.calls([
        (take, &[0, 1]),
        (take, &[0, 0x101]),
        (take, &[0, 0x100]),
        (take, &[1, 0x180]),
        (give, &[KERNEL_END + 0x100]),
        (take, &[0, 0x300]),
        (take, &[0, 0x100]),
        (take, &[2, 0x100, 0x8_0000]),
    ]);
    assert_eq!(
        placed,
        [low, low + 0x100, low + 0x300, high - 0x200, 0, low + 0x400, low + 0x100, 0x8_0000]
    );
    let refused = rig.calls([
        (take, &[2, 0x100, 0x8_0000]),
        (take, &[2, 0x100, 0x9_0010]),
        (take, &[0, 0]),
        (take, &[3, 1]),
        (take, &[0, 0x20_0000]),
        (give, &[0]),
        (give, &[0x8_0010]),
    ]);
    assert_eq!(refused, [0, 0, 0, 0, 0, -1, -1]);
    let answers = rig.calls([
        ("QueryMemSize", &[]),
        ("QueryBlockTopAddress", &[KERNEL_END + 0x5ff]),
        ("QueryBlockSize", &[KERNEL_END + 0x5ff]),
        ("QueryBlockSize", &[KERNEL_END + 0x200]),
        ("QueryMaxFreeMemSize", &[]),
    ]);
    assert_eq!(
        answers,
        [0x20_0000, low + 0x400, 0x300, i32::MIN | 0x100, high - 0x200 - 0x12_0000]
    );
}

#[test]
fn the_kernel_keeps_nothing_among_guest_allocations() {
    let mut rig = Rig::connected();
    rig.reboot("rom0:UDNL cdrom0:\\IOPRP243.IMG;1");
    assert_eq!(rig.k.memory.user.free_bytes(), USER_END - KERNEL_END);
    rig.sys().bytes_mut(KERNEL_END, 2 << 20).fill(0x5a);
    assert_eq!(rig.rpc(super::ee::IOPHEAP, 1, &[1, 0, 0, 0])[0], KERNEL_END as i32);
}

#[test]
fn heaps_grow_only_when_allowed() {
    let mut rig = Rig::new();
    let free = rig.call("QueryTotalFreeMemSize", &[]);
    let [fixed, growing] = [0, 1].map(|flags| rig.call("CreateHeap", &[0x400, flags]) as u32);
    assert_eq!(rig.call("HeapTotalFreeSize", &[fixed]), 0x400 - 40);
    let take = "AllocHeapMemory";
    let [small, none, large] =
        rig.calls([(take, &[fixed, 9]), (take, &[fixed, 0x400]), (take, &[growing, 0x800])]);
    assert_eq!((small as u32, none), (fixed + 0x400 - 8 - 16, 0));
    assert!(large as u32 > growing + 0x400);
    let give = ("FreeHeapMemory", &[growing, large as u32][..]);
    assert_eq!(
        rig.calls([give, give, ("DeleteHeap", &[fixed]), ("DeleteHeap", &[growing])]),
        [0, -1, 0, 0]
    );
    assert_eq!(rig.call("QueryTotalFreeMemSize", &[]), free);

    let own = rig.buffer(0x100);
    let unused = ("HeapChunkIsUnused", &[own][..]);
    let [_, size, block, busy] = rig.calls([
        ("HeapPrepare", &[own, 0x100]),
        ("HeapChunkSize", &[own]),
        ("HeapChunkAllocate", &[own, 8]),
        unused,
    ]);
    assert_eq!((size, busy), (0x100 - 24, 0));
    assert_eq!(rig.calls([("HeapChunkFree", &[own, block as u32]), unused]), [0, 1]);
}

#[test]
fn fixed_pools_hand_freed_blocks_to_waiters() {
    let mut rig = Rig::new();
    let id = rig.create("CreateFpl", &[0, 3, 10, 2]);
    let first = rig.call("pAllocateFpl", &[id]);
    assert_eq!(
        rig.interrupt_calls([("ipAllocateFpl", &[id]), ("ipAllocateFpl", &[id])]),
        [first + 12, -400]
    );
    let waiting = rig.begin(30, "AllocateFpl", &[id]);
    assert_eq!(rig.refer("ReferFplStatus", id), [0, 3, 12, 2, 0, 1]);
    assert_eq!(rig.calls([("FreeFpl", &[id, 4]), ("FreeFpl", &[id, first as u32])]), [-426, 0]);
    assert_eq!(rig.ended(waiting), Some(first));
    assert_eq!(rig.refer::<6>("iReferFplStatus", id)[5], 0);
    assert_eq!(rig.calls([("DeleteFpl", &[id]), ("AllocateFpl", &[id])]), [0, -412]);
}

#[test]
fn variable_pools_count_bytes_as_the_console_does() {
    let mut rig = Rig::new();
    let id = rig.create("CreateVpl", &[0, 0, 0x1000]);
    let block = rig.call("pAllocateVpl", &[id, 0x81]);
    assert_eq!(rig.refer("ReferVplStatus", id), [0, 0, 4056, 3912, 0]);
    assert_eq!(
        rig.interrupt_calls([("ipAllocateVpl", &[id, 4096]), ("ipAllocateVpl", &[id, 4000])]),
        [-427, -400]
    );
    let waiting = rig.begin(30, "AllocateVpl", &[id, 4000]);
    assert_eq!(rig.ended(waiting), None);
    assert_eq!(rig.call("FreeVpl", &[id, block as u32]), 0);
    assert!(rig.ended(waiting) > Some(0));
    assert_eq!(rig.refer::<4>("iReferVplStatus", id)[3], 48);
    assert_eq!(rig.calls([("DeleteVpl", &[id]), ("FreeVpl", &[id, 0])]), [0, -411]);
}
