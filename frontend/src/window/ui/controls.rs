//! The controls panel: click a binding, then press what should take its place.

use egui::{Button, Grid, ScrollArea, Ui, Window};
use winit::keyboard::KeyCode;

use super::Overlay;
use crate::window::controls::{CONTROLS, NONE, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Remapping {
    control: usize,
    gamepad: bool,
}

pub fn key_label(key: KeyCode) -> String {
    short_name(&format!("{key:?}")).to_owned()
}

fn short_name(input: &str) -> &str {
    input.strip_prefix("Key").or(input.strip_prefix("Digit")).unwrap_or(input)
}

impl Overlay {
    pub fn is_remapping(&self) -> bool {
        self.remapping.is_some()
    }

    /// Returns whether the panel was waiting for a key, and has taken this one.
    pub fn offer_key(&mut self, key: KeyCode) -> bool {
        let Some(remapping) = self.remapping else { return false };
        match key {
            KeyCode::Escape => self.remapping = None,
            KeyCode::Delete => self.bind(remapping, NONE.into()),
            _ if remapping.gamepad => {}
            _ => self.bind(remapping, format!("{key:?}")),
        }
        true
    }

    pub fn offer_source(&mut self, source: Source) -> bool {
        let remapping = self.remapping.filter(|remapping| remapping.gamepad);
        remapping.map(|remapping| self.bind(remapping, source.to_string())).is_some()
    }

    /// Whatever had the input loses it, and the player is told.
    fn bind(&mut self, Remapping { control, gamepad }: Remapping, input: String) {
        let bound = |index: usize| {
            let source = self.bindings.sources[index].map(|source| source.to_string());
            if gamepad { source } else { self.bindings.keys[index].map(|key| format!("{key:?}")) }
        };
        let had_it = |&index: &usize| index != control && bound(index).as_ref() == Some(&input);
        let losers: Vec<_> = (0..CONTROLS.len()).filter(had_it).collect();
        let label = |index: usize| CONTROLS[index].name.replace('_', " ");
        for &loser in &losers {
            let (input, kind) = (short_name(&input), if gamepad { "gamepad input" } else { "key" });
            let (loser, winner) = (label(loser), label(control));
            self.notify(format!(
                "{input} is now \"{winner}\", in place of \"{loser}\", which has no {kind}"
            ));
        }
        let choices =
            if gamepad { &mut self.settings.gamepad } else { &mut self.settings.keyboard };
        for (index, input) in
            losers.into_iter().map(|loser| (loser, NONE.into())).chain([(control, input)])
        {
            choices.retain(|other, _| !other.eq_ignore_ascii_case(CONTROLS[index].name));
            choices.insert(CONTROLS[index].name.into(), input);
        }
        self.rebind();
    }

    fn rebind(&mut self) {
        self.remapping = None;
        match self.settings.bindings() {
            Ok(bindings) => self.bindings = bindings,
            Err(error) => self.notify(format!("{error:#}")),
        }
    }

    pub(super) fn controls_panel(&mut self, egui: &egui::Context) {
        let mut is_open = self.panels.controls;
        let window = Window::new("Controls").open(&mut is_open).default_pos([240.0, 36.0]);
        window.resizable(false).show(egui, |ui| {
            ui.label(
                "Click one, then press its new key or button.\nDelete clears it; Escape leaves it.",
            );
            if ui.button("Back to the defaults").clicked() {
                self.settings.keyboard.clear();
                self.settings.gamepad.clear();
                self.rebind();
            }
            let list =
                ScrollArea::vertical().min_scrolled_height(egui.content_rect().height() - 180.0);
            list.show(ui, |ui| Grid::new("controls").striped(true).show(ui, |ui| self.rows(ui)));
        });
        self.panels.controls = is_open;
        self.remapping.take_if(|_| !is_open);
    }

    fn rows(&mut self, ui: &mut Ui) {
        for title in ["", "Keyboard", "Gamepad"] {
            ui.strong(title);
        }
        ui.end_row();
        for (control, entry) in CONTROLS.iter().enumerate() {
            ui.label(entry.name.replace('_', " "));
            let key = self.bindings.keys[control].map(key_label);
            let source = self.bindings.sources[control].map(|source| source.to_string());
            for (gamepad, bound) in [(false, key), (true, source)] {
                let this = Some(Remapping { control, gamepad });
                let text = if self.remapping == this {
                    "press...".into()
                } else {
                    bound.unwrap_or_default()
                };
                if ui
                    .add_sized([110.0, 18.0], Button::new(text).selected(self.remapping == this))
                    .clicked()
                {
                    self.remapping = this;
                }
            }
            ui.end_row();
        }
    }
}

#[test]
fn a_key_that_is_in_use_says_what_it_replaces_however_that_was_spelt() {
    let index = |name| CONTROLS.iter().position(|control| control.name == name).unwrap();
    let mut overlay = Overlay::for_test();
    overlay.settings.keyboard.insert("start".into(), "z".into());
    overlay.rebind();
    for (key, loser, notice) in [
        (KeyCode::KeyZ, "start", r#"Z is now "cross", in place of "start", which has no key"#),
        (
            KeyCode::F5,
            "save_state",
            r#"F5 is now "cross", in place of "save state", which has no key"#,
        ),
    ] {
        overlay.remapping = Some(Remapping { control: index("cross"), gamepad: false });
        assert!(overlay.offer_key(key));
        assert_eq!(overlay.notices.last().unwrap().0, notice);
        assert_eq!(
            [index("cross"), index(loser)].map(|at| overlay.bindings.keys[at]),
            [Some(key), None]
        );
    }
}
