//! Invocations, closures and the heap. The Python package's tests take these further.

use std::sync::Arc;

use twinstep_hle::{AnyValue, ClosureHook, Invocation, Mode, Options, Step, Way};

use crate::town;

#[test]
fn a_closure_is_verified_in_play_and_goes_when_it_is_unhooked() {
    let (mut game, captured) = (town(Options::default()), Arc::new(()));
    let function = game.directory().unwrap().function("RAD2DEG").unwrap();
    for error in [0, 1] {
        let (original, captured) = (function.clone(), Arc::clone(&captured));
        let twin = move |g: &mut twinstep_hle::Guest<'_>, arguments| {
            let _ = &captured;
            match original.prepare(arguments).unwrap().make(g, Way::Original).value {
                AnyValue::Integer(angle) => Ok(AnyValue::Integer(angle ^ error)),
                other => Err(format!("{other:?}")),
            }
        };
        game.hook_closure(&function, &ClosureHook::default(), twin).unwrap();
        game.run(2).unwrap();
        let [hook] = &game.hooks()[..] else { panic!("one hook replaces the other") };
        assert_eq!((hook.verified > 0, hook.mismatches > 0), (error == 0, error == 1));
    }
    game.unhook("RAD2DEG").unwrap();
    assert_eq!(Arc::strong_count(&captured), 1);
}

#[test]
fn an_invocation_runs_native_hooks_and_can_be_stepped_limited_and_cancelled() {
    let mut game = town(Options::default());
    let names = game.directory().unwrap();
    let native = ClosureHook { mode: Mode::Native, ..ClosureHook::default() };
    game.hook_closure(&names.function("fieldrand").unwrap(), &native, |_, _| Ok(3.into())).unwrap();
    let [cloud, sprite] = [0x40, 0x70].map(|bytes| game.heap().alloc(bytes, 16).unwrap());
    game.write_memory(cloud + 0x30, &sprite.to_le_bytes()).unwrap();
    let call = || names.function("CLOUD::SetPos").unwrap().prepare(vec![cloud.into()]).unwrap();

    let before = game.state_hash();
    let limited = Invocation { limit: Some(40), ..Invocation::default() };
    assert!(game.invoke_call(call(), limited).unwrap_err().is_guest_failure());
    let cancelled = Invocation { is_cancelled: Some(&mut || true), ..Invocation::default() };
    assert!(game.invoke_call(call(), cancelled).unwrap_err().to_string().contains("cancelled"));
    assert_eq!(game.state_hash(), before);

    let mut steps = 0;
    let mut count = |_: &Step| {
        steps += 1;
        true
    };
    let stepped = Invocation { on_step: Some(&mut count), ..Invocation::default() };
    let called = game.invoke_call(call(), stepped).unwrap();
    let speed = called.writes.iter().find(|write| write.address == cloud + 0x10).unwrap();
    assert_eq!((speed.old, speed.new, called.instructions), (0, 8, steps + 6));
}

#[test]
fn a_call_made_in_a_delay_slot_does_not_take_its_branch() {
    let mut game = town(Options::default());
    while !game.position().in_delay_slot {
        game.step().unwrap();
    }
    game.write("seed", "13").unwrap();
    assert_eq!(game.call("fieldrand", &["100"]).unwrap().v0, 38);
    assert!(game.position().in_delay_slot);
}
