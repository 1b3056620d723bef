//! XGKICK.

use super::Twins;
use crate::Unit;

const LAST: u128 = 0x8000;

/// VU1 with a packet of `length` quadwords at `address`, which is in VI01.
fn with_packet(address: usize, length: usize) -> Twins {
    let mut twins = Twins::new(Unit::Vu1);
    twins.both(|vu| {
        vu.data_mut()[(address + length - 1) % 1024] = LAST;
        vu.regs.vi[1] = address as u16;
        vu.regs.vf[1] = [7, 0, 0, 0];
    });
    twins
}

fn received(twins: &Twins) -> Vec<u128> {
    twins.outside[1].received.iter().map(|&(quadword, _)| quadword).collect()
}

#[test]
fn each_quadword_is_read_when_the_transfer_reaches_it() {
    let mut twins = with_packet(16, 4);
    twins.start(
        "nop | xgkick vi01
         nop | sq.x vf01, 0(vi01)
         nop | nop
         nop | nop
         nop | nop
         nop | sq.x vf01, 1(vi01)
         nop | sq.x vf01, 2(vi01)",
    );
    assert!(!twins.run(1000).kicking());
    assert_eq!(received(&twins), [7, 0, 7, LAST]);
}

#[test]
fn a_transfer_wraps_and_outlasts_its_program() {
    let mut twins = with_packet(1000, 100);
    twins.start("nop | xgkick vi01");
    let vu = twins.run(50);
    assert!(!vu.running() && vu.kicking());
    assert_eq!(twins.run(1000).cycle, 3 + 2 * 100);
    assert_eq!(received(&twins).len(), 100);
}

#[test]
fn a_second_kick_holds_the_program_until_the_first_ends() {
    let mut twins = with_packet(0, 50);
    twins.start("nop | xgkick vi01 \n nop | xgkick vi01 \n nop | iaddiu vi02, vi00, 1");
    let vu = twins.run(100);
    assert_eq!((vu.regs.vi[2], vu.status()), (0, 0x11));
    assert_eq!(twins.run(110).regs.vi[2], 1);
    twins.run(1000);
    assert_eq!(received(&twins).len(), 100);
}

#[test]
fn a_busy_gif_delays_the_transfer() {
    let mut twins = with_packet(0, 2);
    twins.outside.iter_mut().for_each(|outside| outside.busy = true);
    twins.start("nop | xgkick vi01");
    assert!(twins.run(500).kicking());
    twins.outside.iter_mut().for_each(|outside| outside.busy = false);
    assert!(!twins.run(1000).kicking());
    assert_eq!(twins.outside[1].received, [(0, 501), (LAST, 503)]);
}

#[test]
fn a_panic_in_the_gif_unwinds_out_of_either_back_end() {
    struct Broken;

    impl crate::Port for Broken {
        fn path1(&mut self, _: &[u128], _: u64) -> crate::Kicked {
            panic!("the GIF broke")
        }
    }

    let mut twins = with_packet(16, 4);
    // The store makes the transfer catch up from inside generated code.
    twins.start("nop | xgkick vi01 \n nop | nop \n nop | nop \n nop | sq.x vf01, 0(vi01)");
    for mut vu in twins.units {
        let run = std::panic::AssertUnwindSafe(move || vu.run(1000, &mut Broken));
        let panic = std::panic::catch_unwind(run).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"the GIF broke"));
    }
}
