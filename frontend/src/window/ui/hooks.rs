//! The hook panel: how each twin is doing, and its mode at a click.

use egui::{Color32, Grid, Order, RichText, ScrollArea, Ui, Window};
use twinstep_hle::{EE_HZ, HookReport, Mode};

use super::Overlay;
use crate::window::game::Command;

const COLUMNS: [(&str, &str); 7] = [
    ("Hook", "Green once `auto` trusts the twin"),
    ("Mode", "off: the original; native: the twin; verify: both; auto: verify until trusted"),
    ("Calls", "While the hook was not off"),
    ("Verified", "Calls on which both ran and agreed"),
    ("Native", "Calls that the twin ran alone"),
    (
        "Saved",
        "The original's instructions that were not run, at one a cycle of the console's clock",
    ),
    ("Mismatches", "Click a count to see the last one"),
];

impl Overlay {
    pub(super) fn hook_panel(&mut self, egui: &egui::Context) {
        let mut is_open = self.panels.hooks;
        Window::new("Hooks").open(&mut is_open).default_pos([16.0, 36.0]).resizable(false).show(
            egui,
            |ui| {
                let hooks = self.view.as_ref().map(|view| view.hooks.clone()).unwrap_or_default();
                if hooks.is_empty() {
                    ui.label("No hook is bound. `twinstep hooks FILE` says why.");
                    return;
                }
                let list = ScrollArea::vertical()
                    .min_scrolled_height(egui.content_rect().height() - 120.0);
                list.show(ui, |ui| {
                    Grid::new("hooks").striped(true).show(ui, |ui| self.table(ui, &hooks))
                });
            },
        );
        self.panels.hooks = is_open;
    }

    fn table(&mut self, ui: &mut Ui, hooks: &[HookReport]) {
        for (title, meaning) in COLUMNS {
            ui.strong(title).on_hover_text(meaning);
        }
        ui.end_row();
        ui.label("all");
        let common = hooks.iter().all(|hook| hook.mode == hooks[0].mode).then_some(hooks[0].mode);
        self.modes(ui, "all", common);
        ui.end_row();
        for hook in hooks {
            let name = RichText::new(&hook.name);
            let name = ui.label(if hook.trusted { name.color(Color32::LIGHT_GREEN) } else { name });
            if let Some(obstacle) = &hook.obstacle {
                name.on_hover_text(format!(
                    "{} calls were not comparable: {obstacle}",
                    hook.not_comparable
                ));
            }
            self.modes(ui, &hook.name, Some(hook.mode));
            for count in [hook.calls, hook.verified, hook.native] {
                ui.monospace(format!("{count:>8}"));
            }
            ui.monospace(format!(
                "{:>8.1} ms",
                hook.instructions_saved as f64 * 1000.0 / EE_HZ as f64
            ));
            let count = RichText::new(format!("{:>8}", hook.mismatches)).monospace();
            if hook.mismatches == 0 {
                ui.label(count);
            } else if ui.button(count.color(Color32::LIGHT_RED)).clicked() {
                self.panels.mismatch = Some(hook.name.clone());
            }
            ui.end_row();
        }
    }

    fn modes(&mut self, ui: &mut Ui, name: &str, present: Option<Mode>) {
        ui.horizontal(|ui| {
            for mode in Mode::ALL {
                if ui.selectable_label(present == Some(mode), mode.name()).clicked() {
                    self.send(Command::SetMode(name.into(), mode));
                }
            }
        });
    }

    pub(super) fn mismatch_panel(&mut self, egui: &egui::Context) {
        let (Some(hook), Some(view)) = (&self.panels.mismatch, &self.view) else { return };
        let last = view.mismatches.iter().rfind(|(name, _)| name == hook);
        let text = last.map_or("It happened before this state was saved.", |(_, text)| text);
        let mut is_open = true;
        let window = Window::new("Mismatch")
            .order(Order::Foreground)
            .open(&mut is_open)
            .default_pos([60.0, 300.0]);
        window
            .default_width(720.0)
            .show(egui, |ui| ScrollArea::vertical().show(ui, |ui| ui.monospace(text)));
        self.panels.mismatch.take_if(|_| !is_open);
    }
}
