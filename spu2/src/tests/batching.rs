//! Batches, idle skips and forecasts against the plain chip, under random programming.

use proptest::prelude::*;

use super::*;

#[derive(Clone, Debug)]
enum Action {
    Write(u32, u16),
    Upload(u32, Vec<u16>),
    Play(u32, u32, u32, u16),
    /// A voice of core 0 plays random data with this ADSR, and is perhaps released at once.
    Shape(u32, Vec<u16>, [u16; 2], bool),
    Watch(u32, u32),
    Run(u32),
}

fn action() -> impl Strategy<Value = Action> {
    let core = || prop_oneof![Just(0), Just(CORE_1)];
    let address =
        || prop_oneof![1 => 0..0x2800u32, 6 => 0x27f0..0x2880u32, 1 => 0xf_ffc0..0x10_0000u32];
    let control =
        (core(), prop_oneof![0x180..0x1b2u32, 0x2e0..0x346u32]).prop_map(|(core, at)| core + at);
    let register = prop_oneof![
        0..0x810u32,
        control,
        0x760..0x7b0u32,
        prop_oneof![Just(0x7c0), Just(ADMAS), Just(CORE_1 + ADMAS)]
    ];
    prop_oneof![
        4 => (register, any::<u16>()).prop_map(|(at, value)| Action::Write(at, value)),
        1 => core().prop_map(|core| Action::Write(core + KOFF, !0)),
        2 => (address(), prop::collection::vec(any::<u16>(), 1..64))
            .prop_map(|(at, data)| Action::Upload(at, data)),
        2 => (core(), 0..24u32, address(), 0..0x5000u16)
            .prop_map(|(core, voice, at, pitch)| Action::Play(core, voice, at, pitch)),
        2 => (0..4u32, prop::collection::vec(any::<u16>(), 64), any::<[u16; 2]>(), any::<bool>())
            .prop_map(|(voice, data, adsr, release)| Action::Shape(voice, data, adsr, release)),
        2 => (core(), address()).prop_map(|(core, at)| Action::Watch(core, at)),
        3 => prop_oneof![0..40u32, 0..1200u32].prop_map(Action::Run),
    ]
}

fn apply(spu: &mut Spu2, action: &Action) {
    match *action {
        Action::Write(at, value) => spu.write(at, value),
        Action::Upload(at, ref data) => spu.upload(at, data),
        Action::Play(core, voice, at, pitch) => spu.key_on(core, voice, at, pitch),
        Action::Shape(voice, ref data, adsr, release) => {
            spu.upload(SAMPLE, data);
            spu.key_on(0, voice, SAMPLE, data[1] % 0x2000);
            spu.write(voice * 16 + 6, adsr[0]);
            spu.write(voice * 16 + 8, adsr[1]);
            if release {
                spu.run(2);
                spu.write(KOFF, 1 << voice);
                spu.write(voice * 16 + ENVX, data[2]);
            }
        }
        Action::Watch(core, at) => spu.watch(core, at),
        Action::Run(samples) => spu.run(samples),
    }
}

fn cases() -> u32 {
    std::env::var("TWINSTEP_CASES").map_or(100, |cases| cases.parse().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(cases()))]

    #[test]
    fn batches_equal_single_samples(actions in prop::collection::vec(action(), 1..40)) {
        let mut fast = Spu2::initialised();
        let mut plain = fast.clone();
        for action in &actions {
            apply(&mut fast, action);
            let Action::Run(samples) = *action else {
                apply(&mut plain, action);
                prop_assert_eq!(fast.take_interrupt(), plain.take_interrupt());
                continue;
            };
            let forecast = plain.samples_until_event().unwrap_or(u32::MAX);
            for done in 1..=samples {
                plain.notice_writes();
                let sample = plain.tick([0xff_ffff; 2]);
                plain.output.push(sample);
                prop_assert!(done >= forecast || !plain.memory.interrupt, "early by {}", forecast - done);
            }
            prop_assert_eq!(fast.take_interrupt(), plain.take_interrupt());
        }
        prop_assert!(fast == plain);
    }
}

#[test]
fn an_idle_chip_keeps_its_place_over_the_longest_run() {
    let mut spu = Spu2::initialised();
    // A day of sound.
    spu.run(u32::MAX);
    assert_eq!((spu.position, spu.read(ENDX)), (87, 0xffff));
}

#[test]
fn a_restored_chip_goes_on_the_same() {
    let mut spu = Spu2::initialised();
    spu.upload(SAMPLE, &square(LOOP_START | END | REPEAT));
    spu.play(0, 3, SAMPLE, 0x777);
    spu.render(333);
    let mut copy: Spu2 = twinstep_schema::decode(&twinstep_schema::to_bytes(&spu)).unwrap();
    assert_eq!(copy.render(500), spu.render(500));
}
