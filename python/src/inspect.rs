//! What a game tells of itself, and the debugger's verbs.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;
use twinstep_hle::analysis::{Analysis, Function};
use twinstep_hle::debug::{Thread, Watch, Watchpoint};
use twinstep_hle::{Game, Json, Renderer, Replay};

use crate::engine::Engine;
use crate::errors::{OrRaise, choose, printable};

pub fn threads(all: &[Thread]) -> Json {
    let fields = |it: &Thread| json!({"id": it.id, "description": it.description, "is_running": it.is_running});
    all.iter().map(fields).collect()
}

fn found_functions(analysis: &Analysis) -> Json {
    let fields = |it: &Function| json!({"name": analysis.name_of(it), "address": it.address, "size": it.size, "named": it.name.is_some()});
    analysis.functions().iter().map(fields).collect()
}

fn tell(game: &mut Game, topic: &str) -> PyResult<Json> {
    Ok(match topic {
        "bindings" => json!(game.bindings()),
        "cards" => json!([0, 1].map(|port| game.card(port).map(|path| path.to_string_lossy()))),
        "cycles_per_frame" => json!(game.cycles_per_frame()),
        "device_registers" => json!(game.device_registers()),
        "diagnosis" => json!(printable(game.diagnosis())),
        "folded_stacks" => json!(game.folded_stacks()),
        "functions" => {
            let image = game.image().or_raise()?;
            let described = image.functions().into_iter().map(|found| {
                let (symbol, overlay) = (found.symbol, image.overlay_name(found.overlay));
                json!({
                    "name": symbol.plain_name(), "symbol": symbol.name, "address": symbol.address,
                    "size": symbol.size, "overlay": overlay,
                })
            });
            described.collect()
        }
        "functions_in_ee_memory" => found_functions(&game.analyse_ee_memory().or_raise()?),
        "functions_in_iop_memory" => found_functions(&game.analyse_iop_memory()),
        "gs_dump_frames" => json!(game.gs_dump_frames()),
        "hooks" => json!(game.hooks()),
        "is_recording" => json!(game.is_recording()),
        "is_scripted" => json!(game.is_scripted()),
        "profile" => json!(game.profile()),
        "renderer" => match game.renderer() {
            Renderer::Software => json!(["software", 1]),
            Renderer::Gpu { scale } => json!(["gpu", scale]),
        },
        "replay" => json!(game.replay().map(|verdict| match verdict {
            Replay::Matched => "matched",
            Replay::Unfinished => "unfinished",
            Replay::Desync(_) => "desync",
            Replay::Unchecked(_) => "unchecked",
        })),
        "script_end" => json!(game.script_end()),
        "shortcomings" => game.shortcomings().iter().map(printable).collect(),
        "take_late_results" => (game.take_late_results().iter())
            .map(|it| {
                json!({
                    "frame": it.frame, "cycle": it.cycle, "function": it.function,
                    "called_at": it.called_at, "result": it.result, "text": printable(it),
                })
            })
            .collect(),
        "take_trace" => (game.take_trace().iter())
            .map(|call| {
                json!({
                    "frame": call.frame, "cycle": call.cycle, "function": call.function,
                    "arguments": call.arguments, "caller": call.caller, "result": call.result,
                    "text": printable(call),
                })
            })
            .collect(),
        "take_writes" => (game.take_writes().iter())
            .map(|it| {
                json!({
                    "frame": it.frame, "cycle": it.cycle, "path": it.path, "address": it.address,
                    "old": it.old, "new": it.new, "pc": it.pc, "writer": it.writer, "text": printable(it),
                })
            })
            .collect(),
        "threads" => threads(&game.threads()),
        "unimplemented" => json!(game.unimplemented()),
        "vu_registers" => (game.vu_registers().iter())
            .map(|it| {
                json!({
                    "vf": it.vf, "vi": it.vi, "acc": it.acc, "q": it.q, "p": it.p, "i": it.i, "mac": it.mac,
                    "status": it.status, "clip": it.clip, "pc": it.pc, "is_running": it.is_running,
                })
            })
            .collect(),
        "wants" => game.wants().iter().map(printable).collect(),
        "work" => json!(game.work()),
        _ => return Err(PyValueError::new_err(format!("there is no topic {topic:?}"))),
    })
}

#[pymethods]
impl Engine {
    /// As JSON.
    fn tell(&self, topic: &str) -> PyResult<String> {
        self.briefly(|game| Ok(tell(game, topic)?.to_string()))
    }

    fn cycles(&self) -> PyResult<u64> {
        self.briefly(|game| Ok(game.cycles()))
    }

    fn state_hash(&self, py: Python<'_>) -> PyResult<String> {
        self.without_gil(py, |game| Ok(format!("{:016x}", game.state_hash())))
    }

    fn frame_hash(&self, py: Python<'_>) -> PyResult<String> {
        self.without_gil(py, |game| Ok(format!("{:016x}", game.frame_hash())))
    }

    fn describe(&self, address: u32) -> PyResult<String> {
        self.briefly(|game| Ok(printable(game.describe(address))))
    }

    fn set_breakpoint(&self, address: u32, on: bool) -> PyResult<()> {
        self.state()?.game()?.set_breakpoint(address, on);
        Ok(())
    }

    fn set_watchpoints(&self, places: Vec<(u32, u32)>, kind: &str) -> PyResult<()> {
        let kinds = [("read", Watch::Read), ("write", Watch::Write), ("access", Watch::Access)];
        let kind = choose("kind", kind, &kinds)?;
        let watchpoints =
            places.iter().map(|&(address, bytes)| Watchpoint { address, bytes, kind });
        self.state()?.game()?.set_watchpoints(&watchpoints.collect::<Vec<_>>());
        Ok(())
    }

    /// `None` stops all tracing.
    fn trace(&self, pattern: Option<&str>) -> PyResult<()> {
        if let Some(pattern) = pattern {
            return self.briefly(|game| game.trace(pattern).or_raise());
        }
        self.state()?.game()?.stop_tracing();
        Ok(())
    }

    fn log_writes(&self, path: &str) -> PyResult<()> {
        self.briefly(|game| game.log_writes(path).or_raise())
    }

    fn start_profile(&self) -> PyResult<()> {
        self.state()?.game()?.start_profile();
        Ok(())
    }
}
