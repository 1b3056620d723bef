//! What a game tells of itself, and the debugger's verbs.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;
use twinstep_hle::debug::{Watch, Watchpoint};
use twinstep_hle::{Game, Json, Replay};

use crate::engine::Engine;
use crate::errors::{OrRaise, choose, printable};

fn tell(game: &mut Game, topic: &str) -> PyResult<Json> {
    Ok(match topic {
        "bindings" => json!(game.bindings()),
        "diagnosis" => json!(printable(game.diagnosis())),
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
        "hooks" => json!(game.hooks()),
        "iop_modules" => game.iop_modules().iter().map(printable).collect(),
        "profile" => json!(game.profile()),
        "replay" => json!(game.replay().map(|verdict| match verdict {
            Replay::Matched => "matched",
            Replay::Unfinished => "unfinished",
            Replay::Desync(_) => "desync",
            Replay::Unchecked(_) => "unchecked",
        })),
        "script_end" => json!(game.script_end()),
        "shortcomings" => game.shortcomings().iter().map(printable).collect(),
        "take_trace" => (game.take_trace().iter())
            .map(|call| {
                json!({
                    "frame": call.frame, "cycle": call.cycle, "function": call.function,
                    "arguments": call.arguments, "caller": call.caller, "text": printable(call),
                })
            })
            .collect(),
        "threads" => (game.threads().iter())
            .map(|it| json!({"id": it.id, "description": it.description, "is_running": it.is_running}))
            .collect(),
        "unimplemented" => json!(game.unimplemented()),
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

    fn start_profile(&self) -> PyResult<()> {
        self.state()?.game()?.start_profile();
        Ok(())
    }
}
