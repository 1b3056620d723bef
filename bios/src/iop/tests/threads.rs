//! Threads, their clock, and the things that they wait for.

use super::rig::{Function, MILLISECOND, Rig};

const TH_C: u32 = 0x200_0000;

fn thread(rig: &mut Rig, function: Function, priority: u32) -> u32 {
    rig.create("CreateThread", &[TH_C, 7, function.address, 0x400, priority])
}

/// A thread that prints its letter between `before` and `after`.
fn printer(rig: &mut Rig, letter: u8, priority: u32, before: (&str, &[u32])) -> u32 {
    let function = rig.function(&[before, ("putchar", &[letter.into()])], 0);
    thread(rig, function, priority)
}

fn status(rig: &mut Rig, thread: u32) -> u32 {
    rig.refer::<3>("ReferThreadStatus", thread)[2]
}

#[test]
fn threads_run_by_priority_and_then_in_order() {
    let mut rig = Rig::new();
    let nothing = ("GetThreadId", &[][..]);
    let [a, b, c, d] = [(b'a', 60), (b'b', 60), (b'c', 55), (b'd', 40)]
        .map(|(l, p)| printer(&mut rig, l, p, nothing));
    let start = "StartThread";
    rig.calls([
        (start, &[a]),
        (start, &[b]),
        (start, &[c]),
        (start, &[d]),
        ("putchar", &[b'-'.into()]),
    ]);
    rig.run(MILLISECOND);
    assert_eq!(rig.printed(), "d-cab");

    rig.calls([(start, &[a]), (start, &[b]), ("RotateThreadReadyQueue", &[60])]);
    rig.run(MILLISECOND);
    assert_eq!(rig.printed(), "ba");

    let raise = ("ChangeThreadPriority", &[b, 10][..]);
    rig.calls([(start, &[a]), (start, &[b]), raise, ("putchar", &[b'-'.into()])]);
    rig.run(MILLISECOND);
    assert_eq!(rig.printed(), "b-a");
}

#[test]
fn creation_checks_its_arguments_as_the_console_does() {
    let mut rig = Rig::new();
    rig.k.memory.surplus = 0;
    for (fields, code) in [
        ([0x10_0000, 0, 0, 0x800, 10], -401),
        ([0, 0, 3, 0x800, 10], -402),
        ([0, 0, 0, 0x800, 0], -403),
        ([0, 0, 0, 0x800, 127], -403),
        ([0, 0, 0, 300, 10], -404),
        ([0, 0, 0, !0, 10], -400),
    ] {
        let parameters = rig.data(&fields);
        assert_eq!(rig.call("CreateThread", &[parameters]), code, "{fields:x?}");
    }
    let id = rig.create("CreateThread", &[TH_C, 7, 0x1000, 0x401, 9]);
    let [attr, option, status, entry, stack, size, _, initial, current] =
        rig.refer("ReferThreadStatus", id);
    assert_eq!(
        [attr, option, status, entry, size, initial, current],
        [TH_C, 7, 0x10, 0x1000, 0x500, 9, 0]
    );
    assert_eq!(stack + size, crate::iop::layout::USER_END);
    assert_eq!(rig.call("GetThreadStackFreeSize", &[id]), 0x500);
    assert_eq!(
        rig.calls([("DeleteThread", &[id]), ("DeleteThread", &[id]), ("DeleteThread", &[0])]),
        [0, -407, -406]
    );
}

#[test]
fn a_thread_gets_its_arguments_and_can_end_itself() {
    let mut rig = Rig::new();
    let exits = rig.function(&[("ExitThread", &[])], 0);
    let (first, block) = (thread(&mut rig, exits, 10), rig.text("block"));
    rig.call("StartThreadArgs", &[first, 6, block]);
    let [size, copy, ..] = rig.arguments(exits);
    assert_eq!((size, rig.string(copy), rig.runs(exits)), (6, "block".into(), 0));
    assert_ne!(copy, block);
    assert_eq!(status(&mut rig, first), 0x10);

    let free = rig.call("QueryTotalFreeMemSize", &[]);
    let leaves = rig.function(&[("ExitDeleteThread", &[])], 0);
    let second = thread(&mut rig, leaves, 10);
    assert_eq!(rig.calls([("StartThread", &[second, 77]), ("StartThread", &[second])]), [0, -407]);
    assert_eq!(rig.arguments(leaves)[0], 77);
    assert_eq!(rig.call("QueryTotalFreeMemSize", &[]), free);
}

#[test]
fn sleeps_count_wakeups_and_can_be_ended_from_outside() {
    let mut rig = Rig::new();
    let sleeper =
        rig.function(&[("SleepThread", &[]), ("SleepThread", &[]), ("DelayThread", &[!0])], 0);
    let id = thread(&mut rig, sleeper, 60);
    let wake = ("WakeupThread", &[id][..]);
    let cancel = ("CancelWakeupThread", &[id][..]);
    assert_eq!(
        rig.calls([wake, ("StartThread", &[id]), wake, wake, cancel, wake]),
        [-413, 0, 0, 0, 2, 0]
    );
    rig.run(MILLISECOND);
    assert_eq!(rig.refer::<10>("iReferThreadStatus", id)[9], 1);
    assert_eq!(rig.interrupt_calls([("iWakeupThread", &[id]), wake]), [0, -100]);
    rig.run(MILLISECOND);
    assert_eq!(rig.refer::<3>("ReferThreadRunStatus", id), [4, 60, 2]);
    assert_eq!(rig.calls([("ReleaseWaitThread", &[id]), ("ReleaseWaitThread", &[id])]), [0, -416]);
    rig.run(MILLISECOND);
    assert_eq!([0, 1, 2].map(|call| rig.result(sleeper, call)), [0, 0, -418]);

    let terminate = ("TerminateThread", &[id][..]);
    assert_eq!(
        rig.calls([("StartThread", &[id]), ("DeleteThread", &[id]), terminate, terminate]),
        [0, -414, 0, -413]
    );
}

#[test]
fn handlers_have_their_own_forms_of_the_thread_calls() {
    let mut rig = Rig::new();
    let [a, b] = [b'a', b'b'].map(|letter| printer(&mut rig, letter, 60, ("SleepThread", &[])));
    rig.calls([("StartThread", &[a]), ("StartThread", &[b]), ("DelayThread", &[500])]);
    let results = rig.interrupt_calls([
        ("iReleaseWaitThread", &[a]),
        ("iWakeupThread", &[b]),
        ("iWakeupThread", &[b]),
        ("iCancelWakeupThread", &[b]),
        ("iRotateThreadReadyQueue", &[60]),
        ("GetThreadId", &[]),
        ("QueryIntrContext", &[]),
    ]);
    assert_eq!(results, [0, 0, 0, 1, 0, -100, 1]);
    rig.run(MILLISECOND);
    assert_eq!(rig.printed(), "ba");

    rig.calls([("StartThread", &[a]), ("StartThread", &[b]), ("DelayThread", &[500])]);
    rig.interrupt_calls([("iChangeThreadPriority", &[a, 20]), ("iTerminateThread", &[b])]);
    assert_eq!(rig.refer::<2>("ReferThreadRunStatus", a), [4, 20]);
    assert_eq!(status(&mut rig, b), 0x10);
    assert_eq!(rig.call("iWakeupThread", &[a]), -100);
}

#[test]
fn the_kernel_describes_itself() {
    let mut rig = Rig::new();
    let semaphore = rig.create("CreateSema", &[0, 0, 0, 1]);
    let (list, count) = (rig.buffer(16), rig.buffer(4));
    assert_eq!(rig.call("GetThreadmanIdList", &[2, list, 4, count]), 1);
    assert_eq!((rig.word(list), rig.word(count)), (semaphore, 1));
    assert_eq!(rig.call("GetThreadCurrentPriority", &[]), 50);
    assert!((0x400..0x800).contains(&rig.call("CheckThreadStack", &[])));
    rig.run(MILLISECOND);
    rig.call("ReferSystemStatus", &[list, 16]);
    assert!(u64::from(rig.words::<3>(list)[2]) > MILLISECOND);
    for refused in
        ["SuspendThread", "ResumeThread", "DisableDispatchThread", "EnableDispatchThread"]
    {
        assert_eq!(rig.call(refused, &[1]), -1);
    }
    assert_eq!(rig.interrupt_calls([("iSuspendThread", &[1]), ("iResumeThread", &[1])]), [-1, -1]);

    let id = printer(&mut rig, b'a', 30, ("WaitSema", &[semaphore]));
    rig.call("StartThread", &[id]);
    let lines = rig.k.describe_threads(&rig.iop);
    assert!(
        lines
            .iter()
            .any(|l| l.contains(&format!("priority 30) waits for semaphore {semaphore:#x}"))),
        "{lines:?}"
    );
    assert!(!rig.k.finished());
}

#[test]
fn delays_and_alarms_keep_time() {
    let mut rig = Rig::new();
    let now = ("GetSystemTimeLow", &[][..]);
    let [before, _, after] = rig.calls([now, ("DelayThread", &[2000]), now]);
    assert!((73728..74728).contains(&(after - before)), "{}", after - before);

    let (ticks, parts) = (rig.buffer(8), rig.buffer(8));
    rig.calls([
        ("USec2SysClock", &[200_500_000, ticks]),
        ("SysClock2USec", &[ticks, parts, parts + 4]),
    ]);
    assert_eq!((rig.words(ticks), rig.words(parts)), ([3096264704, 1], [200, 500_000]));
    rig.call("GetSystemTime", &[ticks]);
    assert!(rig.iop.cycle - u64::from(rig.word(ticks)) < 4096);

    let alarm = rig.function(&[], MILLISECOND as u32);
    let period = rig.data(&[MILLISECOND as u32, 0]);
    let set = ("SetAlarm", &[period, alarm.address, 9][..]);
    assert_eq!(rig.calls([set, set]), [0, -104]);
    rig.run(200 * MILLISECOND + MILLISECOND / 2);
    assert_eq!((rig.runs(alarm), rig.arguments(alarm)[0]), (200, 9));
    let cancel = ("CancelAlarm", &[alarm.address, 9][..]);
    assert_eq!(rig.calls([cancel, cancel]), [0, -105]);
    let set = ("iSetAlarm", set.1);
    assert_eq!(rig.interrupt_calls([set, ("iCancelAlarm", cancel.1)]), [0, 0]);
    rig.run(3 * MILLISECOND);
    assert_eq!(rig.runs(alarm), 200);
}

#[test]
fn semaphores_serve_in_order_or_by_priority() {
    for (attr, order) in [(0, "ab"), (1, "ba")] {
        let mut rig = Rig::new();
        let id = rig.create("CreateSema", &[attr, 5, 0, 1]);
        for (letter, priority) in [(b'a', 30), (b'b', 20)] {
            let waiter = printer(&mut rig, letter, priority, ("WaitSema", &[id]));
            rig.call("StartThread", &[waiter]);
        }
        assert_eq!(rig.refer("ReferSemaStatus", id), [attr, 5, 0, 1, 0, 2]);
        let (signal, poll) = (("SignalSema", &[id][..]), ("PollSema", &[id][..]));
        assert_eq!(
            rig.calls([signal, signal, signal, signal, poll, poll]),
            [0, 0, 0, -420, 0, -419]
        );
        assert_eq!(rig.printed(), order);
        rig.interrupt_calls([("iSignalSema", &[id])]);
        assert_eq!(rig.refer::<5>("iReferSemaStatus", id)[4], 1);
        assert_eq!(rig.call("WaitSema", &[id]), 0);
        let waiting = rig.begin(30, "WaitSema", &[id]);
        assert_eq!(rig.calls([("DeleteSema", &[id]), poll]), [0, -408]);
        assert_eq!(rig.ended(waiting), Some(-425));
    }
}

#[test]
fn event_flags_match_all_or_any_bits() {
    let mut rig = Rig::new();
    let (id, out) = (rig.create("CreateEventFlag", &[2, 0, 0x10]), rig.buffer(8));
    let all = rig.begin(30, "WaitEventFlag", &[id, 3, 0x10, out]);
    let any = rig.begin(30, "WaitEventFlag", &[id, 3, 1, out + 4]);
    rig.call("SetEventFlag", &[id, 1]);
    assert_eq!((rig.ended(all), rig.ended(any)), (None, Some(0)));
    rig.interrupt_calls([("iSetEventFlag", &[id, 2])]);
    assert_eq!((rig.ended(all), rig.words(out)), (Some(0), [0x13, 0x11]));
    assert_eq!(rig.refer("ReferEventFlagStatus", id), [2, 0, 0x10, 0, 0]);
    rig.calls([("SetEventFlag", &[id, 7]), ("ClearEventFlag", &[id, !1])]);
    rig.interrupt_calls([("iClearEventFlag", &[id, !2])]);
    assert_eq!(rig.refer::<4>("iReferEventFlagStatus", id)[3], 4);
    let poll = "PollEventFlag";
    assert_eq!(
        rig.calls([(poll, &[id, 4, 0, 0]), (poll, &[id, 5, 0, 0]), (poll, &[id, 0, 0, 0])]),
        [0, -421, -423]
    );

    let single = rig.create("CreateEventFlag", &[0, 0, 0]);
    let waiting = rig.begin(30, "WaitEventFlag", &[single, 1, 0, 0]);
    assert_eq!(rig.calls([(poll, &[single, 1, 0, 0]), ("DeleteEventFlag", &[single])]), [-422, 0]);
    assert_eq!(rig.ended(waiting), Some(-425));
}

#[test]
fn mailboxes_keep_a_ring_by_priority() {
    let mut rig = Rig::new();
    let (id, out) = (rig.create("CreateMbx", &[4, 0]), rig.buffer(4));
    let [late, early, middle] = [9, 1, 5].map(|priority| rig.data(&[0, priority]));
    rig.calls([("SendMbx", &[id, late]), ("SendMbx", &[id, early])]);
    rig.interrupt_calls([("iSendMbx", &[id, middle])]);
    assert_eq!(rig.refer("ReferMbxStatus", id), [4, 0, 0, 3, early]);
    assert_eq!([early, middle, late].map(|message| rig.word(message)), [middle, late, early]);
    for message in [early, middle, late] {
        assert_eq!((rig.call("PollMbx", &[out, id]), rig.word(out)), (0, message));
    }
    assert_eq!(rig.call("PollMbx", &[out, id]), -424);
    let waiting = rig.begin(30, "ReceiveMbx", &[out, id]);
    assert_eq!(rig.refer::<3>("iReferMbxStatus", id)[2], 1);
    rig.call("SendMbx", &[id, early]);
    assert_eq!((rig.ended(waiting), rig.word(out)), (Some(0), early));
    assert_eq!(rig.calls([("DeleteMbx", &[id]), ("SendMbx", &[id, early])]), [0, -410]);
}
