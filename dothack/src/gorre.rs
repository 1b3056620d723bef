//! The two brothers that circle the boss Gorre.
//!
//! Infection holds this code and never runs it. The port has compared Outbreak's.

use twinstep_pack::{Case, F32, Guest, Mat4, Ptr, Vec4, guest_fn, guest_struct, hook};

use super::angles::{heading, turn_towards};
use super::character::Character;
use super::vu0::rot_matrix_z;
use super::{field, world};

#[guest_struct("ccBoss")]
pub struct Boss {
    body: Character,
    #[at(0x188)]
    speed: F32,
    #[at(0x1d2)]
    stopped: u8,
}

#[guest_struct("ccBoss05Brother")]
pub struct Brother {
    boss: Boss,
    #[at(0x2_9350)]
    #[name("m_parent")]
    gorre: Ptr<Boss>,
    /// From Gorre.
    #[at(0x2_9400)]
    #[name("m_posB")]
    offset: Vec4,
    /// Whether it has sent each message.
    #[at(0x2_9444)]
    #[name("m_sendMsgFlag")]
    sent: [i32; 8],
}

/// The message of a brother that cannot move.
const HELD: usize = 3;
const ONE_DEGREE: F32 = F32::from_bits(0x3c8e_fa35);

#[guest_fn("ccBoss05::SendMessage")]
fn tell_gorre(g: &mut Guest, gorre: Ptr<Boss>, from: Ptr<Brother>, message: i32);

/// One idle frame: unless it is held, the brother faces Gorre and goes a degree round it.
///
/// Inferred: Infection's is as Outbreak's, and each flag of a message has four bytes.
#[hook(
    "ccBoss05Brother::OnThinkNeutral",
    cycles = 70,
    uses(heading, turn_towards, rot_matrix_z),
    calls(tell_gorre),
    cases = brothers
)]
pub fn idle(g: &mut Guest, brother: Ptr<Brother>) {
    g[brother.cast::<Boss>()].speed = F32::ZERO;
    if is_held(g, brother) {
        report_hold(g, brother);
    } else {
        face_gorre(g, brother);
        circle(g, brother);
    }
}

/// The same once Gorre has been drained, when even a brother that is held faces it.
///
/// Inferred: as for `OnThinkNeutral`.
#[hook(
    "ccBoss05Brother::OnThinkEpitaph",
    cycles = 70,
    uses(heading, turn_towards, rot_matrix_z),
    calls(tell_gorre),
    cases = brothers
)]
pub fn idle_after_drain(g: &mut Guest, brother: Ptr<Brother>) {
    g[brother.cast::<Boss>()].speed = F32::ZERO;
    face_gorre(g, brother);
    if is_held(g, brother) {
        report_hold(g, brother);
    } else {
        circle(g, brother);
    }
}

fn is_held(g: &Guest, brother: Ptr<Brother>) -> bool {
    let boss = &g[brother.cast::<Boss>()];
    boss.stopped != 0 || boss.body.held != 0
}

fn report_hold(g: &mut Guest, brother: Ptr<Brother>) {
    g[field!(brother, Brother.sent)][HELD] = 1;
    tell_gorre(g, g[field!(brother, Brother.gorre)], brother, HELD as i32);
}

fn face_gorre(g: &mut Guest, brother: Ptr<Brother>) {
    let (own, gorre) = (brother.cast::<Character>(), g[field!(brother, Brother.gorre)]);
    let (from, to) = (g[own].pos_from_player, g[gorre].body.pos_from_player);
    let (mut facing, towards) = (g[own].heading, heading(g, &from, &to));
    turn_towards(g, &mut facing, towards, 256);
    g[own].heading = facing;
}

fn circle(g: &mut Guest, brother: Ptr<Brother>) {
    let mut turn = Mat4::default();
    rot_matrix_z(g, &mut turn, &Mat4::IDENTITY, ONE_DEGREE);
    let offset = &mut g[field!(brother, Brother.offset)];
    *offset = Vec4 { w: F32::ONE, ..turn * *offset };
}

/// Only a brother's first bytes are allocated. Its last lie far beyond the case's other objects.
fn brothers(case: &mut Case, brother: &mut Ptr<Brother>) {
    let [own, gorre] = [(); 2].map(|()| case.any::<Ptr<Boss>>());
    *brother = own.cast();
    for boss in [own, gorre] {
        case[boss].body.pos_from_player = world::point(case);
    }
    case[own].body.heading = case.float(-3.2..=3.2);
    case[own].body.held = case.pick(&[0, 0, 0, 0, 0, 1, 256]);
    case[own].stopped = case.pick(&[0, 0, 0, 0, 0, 1, 2]);
    case[field!(*brother, Brother.gorre)] = gorre;
    case[field!(*brother, Brother.offset)] = case.any();
    case[field!(*brother, Brother.sent)] = case.any();
}
