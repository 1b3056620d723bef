//! The speed panel.

use egui::{Align2, Color32, Grid, Rect, Sense, Ui, Window, pos2, vec2};
use twinstep_hle::Unit;

use super::Overlay;
use crate::window::meter::Speed;

const BAR_WIDTH: f32 = 2.0;
const CHART: egui::Vec2 = vec2(240.0, 48.0);

impl Overlay {
    pub(super) fn speed_panel(&mut self, egui: &egui::Context) {
        let Some(view) = &self.view else { return };
        let corner = egui.content_rect().right_top() + vec2(-16.0, 36.0);
        let window = Window::new("Speed").open(&mut self.panels.speed).resizable(false);
        window.pivot(Align2::RIGHT_TOP).default_pos(corner).show(egui, |ui| {
            let Speed { ratio, frames_a_second, units, .. } = view.speed;
            ui.strong(format!(
                "{:.0}% of a console, {frames_a_second:.1} frames a second",
                ratio * 100.0
            ));
            ui.label(format!("Frame {}", view.frame));
            chart(ui, &view.speed);
            Grid::new("units").striped(true).show(ui, |ui| {
                for (unit, milliseconds) in Unit::ALL.into_iter().zip(units) {
                    ui.label(name(unit));
                    ui.monospace(format!("{milliseconds:6.2} ms"));
                    ui.end_row();
                }
            });
        });
    }
}

fn name(unit: Unit) -> &'static str {
    match unit {
        Unit::Ee => "EE and hooks",
        Unit::Vu => "VU1, VIF and DMA",
        Unit::Gs => "GS",
        Unit::Ipu => "IPU",
        Unit::Iop => "IOP and SPU2",
        Unit::FrontEnd => "Picture, sound, rewind",
        Unit::Idle => "Spare",
    }
}

/// A bar for each recent frame's work. Half of the chart's height is a console's frame.
fn chart(ui: &mut Ui, speed: &Speed) {
    let (room, _) = ui.allocate_exact_size(CHART, Sense::hover());
    ui.painter().rect_filled(room, 0.0, Color32::BLACK);
    let budget = 1000.0 * speed.ratio / speed.frames_a_second;
    for (index, &time) in speed.frame_times.iter().enumerate().filter(|_| budget > 0.0) {
        let left = room.left() + index as f32 * BAR_WIDTH;
        let top = room.bottom() - (time / budget / 2.0).min(1.0) * room.height();
        let bar = Rect::from_min_max(pos2(left, top), pos2(left + BAR_WIDTH, room.bottom()));
        let colour = if time > budget { Color32::LIGHT_RED } else { Color32::LIGHT_GREEN };
        ui.painter().rect_filled(bar, 0.0, colour);
    }
    ui.painter().hline(room.x_range(), room.center().y, (1.0, Color32::GRAY));
}
