//! `secrman`: card authentication, which needs keys that we do not have.
//!
//! Every card passes, with no commands sent to it. Encrypted programs cannot be read.

use super::builtin::{Library, Module, exports};
use super::sys::{OK, Outcome, Sys, done};

pub static MODULE: Module = Module {
    file: "SECRMAN",
    name: "secrman_for_cex",
    libraries: &[Library {
        name: "secrman",
        version: 0x104,
        exports: exports![
            4 "SecrSetMcCommandHandler" => |_| OK,
            5 "SecrSetMcDevIDHandler" => |_| OK,
            6 "SecrAuthCard" => authenticate,
            7 "SecrResetAuthCard" => |_| OK,
            8 "SecrCardBootHeader" => encrypted,
            9 "SecrCardBootBlock" => encrypted,
            10 "SecrCardBootFile" => encrypted,
            11 "SecrDiskBootHeader" => encrypted,
            12 "SecrDiskBootBlock" => encrypted,
            13 "SecrDiskBootFile" => encrypted,
            14 "SecrDownloadHeader" => encrypted,
            15 "SecrDownloadBlock" => encrypted,
            16 "SecrDownloadFile" => encrypted,
            17 "SecrDownloadGetKbit" => encrypted,
            18 "SecrDownloadGetKc" => encrypted,
            19 "SecrDownloadGetICVPS2" => encrypted,
        ],
    }],
    ..Module::EMPTY
};

fn authenticate(sys: &mut Sys) -> Outcome {
    let port = sys.arg(0) as usize;
    sys.iop.card_mut(port).into_iter().for_each(twinstep_iop::Card::authenticate);
    done(1)
}

/// Fails as the console does for a file that is not genuine.
pub fn encrypted(sys: &mut Sys) -> Outcome {
    sys.note("encrypted programs (MagicGate)");
    done(0)
}
