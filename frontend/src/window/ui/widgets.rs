//! What the panels have in common.

use egui::{Key, TextEdit, Ui, Window};

/// It is as large as its contents, and first appears with its corner `at`.
pub fn panel(title: &'static str, at: [f32; 2]) -> Window<'static> {
    Window::new(title).default_pos(at).default_width(300.0).resizable(false)
}

/// A line to type in. Returns whether Enter was pressed in it.
pub fn entry(ui: &mut Ui, text: &mut String, hint: &str, width: f32) -> bool {
    let field = ui.add(TextEdit::singleline(text).hint_text(hint).desired_width(width));
    field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}

pub fn local_time(time: jiff::Timestamp) -> String {
    jiff::tz::TimeZone::system().to_datetime(time).strftime("%F %T").to_string()
}
