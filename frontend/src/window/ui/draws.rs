//! The draw panel: one frame's draws, each with its registers, its texture and its buffers.

use std::sync::Arc;

use egui::{
    Button, Color32, ColorImage, Grid, Image, Label, Rect, RichText, ScrollArea, Slider, Stroke,
    StrokeKind, TextureHandle, TextureOptions, Ui, Vec2, vec2,
};
use twinstep_hle::{Bitmap, DrawSummary, DrawView};

use super::{Overlay, panel};
use crate::window::emulation::{DrawCommand, DrawsShown};
use crate::window::game::Command;

const LIST: Vec2 = vec2(240.0, 270.0);
const TARGET: Vec2 = vec2(340.0, 250.0);
const TEXTURE: Vec2 = vec2(240.0, 240.0);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Channels {
    #[default]
    Colour,
    Alpha,
    /// The Z buffer in place of the frame buffer, and the texture's colour.
    Depth,
}

#[derive(Default)]
pub struct DrawPanel {
    /// Whether a frame has been asked for since the panel was opened.
    has_asked: bool,
    /// The frame whose draws are listed.
    list: Arc<Vec<DrawSummary>>,
    /// The draw that the user wants, and the one that the game was last asked for. A draw takes a
    /// while to get to, so the next is asked for only when the last has come.
    wanted: usize,
    asked: usize,
    channels: Channels,
    uploaded: Option<Uploaded>,
}

struct Uploaded {
    view: Arc<DrawView>,
    channels: Channels,
    target: Option<TextureHandle>,
    texture: Option<TextureHandle>,
}

impl DrawPanel {
    pub fn forget_textures(&mut self) {
        self.uploaded = None;
    }

    fn upload(&mut self, egui: &egui::Context, view: &Arc<DrawView>) -> &Uploaded {
        let channels = self.channels;
        self.uploaded.take_if(|old| !Arc::ptr_eq(&old.view, view) || old.channels != channels);
        let load = |bitmap: &Bitmap| {
            let colour = |&[red, green, blue, alpha]: &[u8; 4]| match channels {
                Channels::Alpha => Color32::from_gray(alpha),
                _ => Color32::from_rgb(red, green, blue),
            };
            let pixels = bitmap.rgba.as_chunks().0.iter().map(colour).collect();
            let image = ColorImage::new([bitmap.width as usize, bitmap.height as usize], pixels);
            let options = TextureOptions {
                magnification: egui::TextureFilter::Nearest,
                ..TextureOptions::LINEAR
            };
            egui.load_texture("draw", image, options)
        };
        self.uploaded.get_or_insert_with(|| {
            let target =
                if channels == Channels::Depth { view.depth.as_ref() } else { Some(&view.target) };
            let (target, texture) = (target.map(load), view.texture.first().map(load));
            Uploaded { view: Arc::clone(view), channels, target, texture }
        })
    }
}

impl Overlay {
    pub(super) fn draws_panel(&mut self, egui: &egui::Context) {
        let mut is_open = self.panels.draws && self.view.is_some();
        let shown = self.view.as_ref().and_then(|view| view.draws.clone());
        panel("Draws", [8.0, 32.0]).open(&mut is_open).show(egui, |ui| match &shown {
            Some(shown) => self.frame_of_draws(ui, shown),
            None => _ = ui.label("Running one frame..."),
        });
        self.panels.draws = is_open;
        if std::mem::replace(&mut self.draws.has_asked, is_open) != is_open {
            self.send(Command::Draws(if is_open {
                DrawCommand::NextFrame
            } else {
                DrawCommand::Forget
            }));
        }
    }

    fn frame_of_draws(&mut self, ui: &mut Ui, DrawsShown { frame, list, chosen }: &DrawsShown) {
        if !Arc::ptr_eq(&self.draws.list, list) {
            (self.draws.list, self.draws.wanted, self.draws.asked) = (Arc::clone(list), 0, 0);
        }
        let before = self.draws.wanted;
        ui.horizontal(|ui| {
            if ui.button("Next frame").clicked() {
                self.send(Command::Draws(DrawCommand::NextFrame));
            }
            ui.label(format!("Frame {frame} has {} draws", list.len()));
            if chosen.is_some() {
                self.stepper(ui, list.len());
            }
        });
        let Some((index, view)) = chosen else { return };
        ui.horizontal_top(|ui| {
            ui.vertical(|ui| self.draw_list(ui, list, before != self.draws.wanted));
            ui.vertical(|ui| self.target(ui, view));
            ui.vertical(|ui| self.texture(ui, view));
        });
        ui.separator();
        registers(ui, view);
        if *index == self.draws.asked && *index != self.draws.wanted {
            self.draws.asked = self.draws.wanted;
            self.send(Command::Draws(DrawCommand::Show(self.draws.wanted)));
        }
    }

    /// People count draws from 1.
    fn stepper(&mut self, ui: &mut Ui, count: usize) {
        let mut number = self.draws.wanted + 1;
        number -= usize::from(ui.add_enabled(number > 1, Button::new("Previous")).clicked());
        number += usize::from(ui.add_enabled(number < count, Button::new("Next")).clicked());
        ui.spacing_mut().slider_width = 380.0;
        ui.add(Slider::new(&mut number, 1..=count));
        self.draws.wanted = number - 1;
    }

    fn draw_list(&mut self, ui: &mut Ui, list: &[DrawSummary], follows_choice: bool) {
        ui.set_width(LIST.x);
        let height = ui.spacing().interact_size.y;
        let mut area = ScrollArea::vertical()
            .auto_shrink(false)
            .min_scrolled_height(LIST.y)
            .max_height(LIST.y);
        if follows_choice {
            let top = self.draws.wanted as f32 * (height + ui.spacing().item_spacing.y);
            area = area.vertical_scroll_offset((top - LIST.y / 2.0).max(0.0));
        }
        area.show_rows(ui, height, list.len(), |ui, rows| {
            for (index, draw) in rows.clone().zip(&list[rows]) {
                let DrawSummary { shape, primitives, target, texture } = draw;
                let from = texture.map(|block| format!("{block:#x} ")).unwrap_or_default();
                let plural = if *primitives == 1 { "" } else { "s" };
                let text =
                    format!("{}:  {primitives} {shape}{plural}, {from}to {target:#x}", index + 1);
                if ui.add(Button::selectable(index == self.draws.wanted, text).truncate()).clicked()
                {
                    self.draws.wanted = index;
                }
            }
        });
    }

    fn target(&mut self, ui: &mut Ui, view: &Arc<DrawView>) {
        ui.set_width(TARGET.x);
        ui.horizontal(|ui| {
            ui.label(format!("Target, {}x{}", view.target.width, view.target.height));
            for (channels, name) in
                [(Channels::Colour, "Colour"), (Channels::Alpha, "Alpha"), (Channels::Depth, "Z")]
            {
                ui.selectable_value(&mut self.draws.channels, channels, name);
            }
        });
        let Some(target) = &self.draws.upload(ui.ctx(), view).target else {
            return drop(ui.weak("This draw has no Z buffer"));
        };
        let place = fitted(ui, target, TARGET);
        let (scale, [left, top, right, bottom]) =
            (place.width() / target.resolution_vec2().x, view.bounds);
        let corner = |x: u32, y: u32| place.min + vec2(x as f32, y as f32) * scale;
        let drawn = Rect::from_min_max(corner(left, top), corner(right, bottom));
        ui.painter().rect_stroke(
            drawn,
            0.0,
            Stroke::new(1.0, Color32::MAGENTA),
            StrokeKind::Outside,
        );
    }

    fn texture(&mut self, ui: &mut Ui, view: &Arc<DrawView>) {
        ui.set_width(TEXTURE.x);
        ui.horizontal(|ui| {
            let first = view.texture.first();
            ui.label(
                first.map_or("No texture".into(), |it| {
                    format!("Texture, {}x{}", it.width, it.height)
                }),
            );
            let is_one = ui.add_enabled(first.is_some(), Button::new("Export")).clicked();
            let all = ui.button("Export all").clicked();
            if is_one || all {
                self.send(Command::Draws(DrawCommand::ExportTextures { all }));
            }
        });
        if let Some(texture) = &self.draws.upload(ui.ctx(), view).texture {
            fitted(ui, texture, TEXTURE);
        }
    }
}

fn fitted(ui: &mut Ui, texture: &TextureHandle, room: Vec2) -> Rect {
    ui.add(Image::new(texture).fit_to_exact_size(room)).rect
}

fn registers(ui: &mut Ui, view: &DrawView) {
    let height = (ui.ctx().content_rect().height() - 420.0).max(80.0);
    let area = ScrollArea::vertical().id_salt("registers").auto_shrink(false);
    area.min_scrolled_height(height).max_height(height).show(ui, |ui| {
        Grid::new("registers").striped(true).min_row_height(0.0).show(ui, |ui| {
            for register in &view.registers {
                ui.strong(register.name);
                ui.monospace(format!("{:016x}", register.value));
                ui.add(Label::new(RichText::new(&register.fields).size(12.0)).extend());
                ui.end_row();
            }
        });
    });
}
