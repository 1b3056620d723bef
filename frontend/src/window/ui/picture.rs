//! The game's picture, as large as fits.

use egui::{Color32, ColorImage, Rect, TextureHandle, TextureOptions, Ui, pos2, vec2};

use crate::window::deinterlace::Image;
use crate::window::settings::Aspect;

pub fn upload(
    egui: &egui::Context,
    texture: &mut Option<TextureHandle>,
    image: &Image,
    smooth: bool,
) {
    let largest = egui.input(|input| input.max_texture_side);
    if image.size.contains(&0) {
        return;
    }
    let image = within(image, largest);
    let options = if smooth { TextureOptions::LINEAR } else { TextureOptions::NEAREST };
    match texture {
        Some(texture) => texture.set(image, options),
        None => *texture = Some(egui.load_texture("picture", image, options)),
    }
}

/// An upscaled picture can be larger than a GPU's largest texture. It then loses rows and columns.
fn within(Image { size: [width, height], pixels }: &Image, largest: usize) -> ColorImage {
    let pixels: &[Color32] = bytemuck::cast_slice(pixels);
    let step = width.max(height).div_ceil(largest);
    if step == 1 {
        return ColorImage::new([*width, *height], pixels.to_vec());
    }
    let kept = pixels.chunks(*width).step_by(step).flat_map(|row| row.iter().step_by(step));
    ColorImage::new([width.div_ceil(step), height.div_ceil(step)], kept.copied().collect())
}

/// `natural` is the width over the height that the game draws for.
pub fn show(ui: &Ui, texture: &TextureHandle, aspect: Aspect, natural: f32) {
    let whole = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));
    let place = fit(ui.ctx().content_rect(), aspect, natural);
    ui.painter().image(texture.id(), place, whole, Color32::WHITE);
}

fn fit(room: Rect, aspect: Aspect, natural: f32) -> Rect {
    let ratio = match aspect {
        Aspect::Auto => natural,
        Aspect::Standard => 4.0 / 3.0,
        Aspect::Wide => 16.0 / 9.0,
        Aspect::Stretch => return room,
    };
    let height = room.height().min(room.width() / ratio);
    Rect::from_center_size(room.center(), vec2(height * ratio, height).round())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_too_large_for_the_gpu_is_shrunk() {
        let pixels = (0..15).map(|at| [at, 0, 0, 255]).collect();
        let shrunk = within(&Image { size: [5, 3], pixels }, 4);
        let reds: Vec<_> = shrunk.pixels().iter().map(Color32::r).collect();
        assert_eq!((shrunk.resolution(), reds), ([3, 2], vec![0, 2, 4, 10, 12, 14]));
    }

    #[test]
    fn the_picture_keeps_its_shape_between_bars() {
        let rect =
            |left, top, right, bottom| Rect::from_min_max(pos2(left, top), pos2(right, bottom));
        let wide = rect(0.0, 0.0, 1920.0, 1080.0);
        assert_eq!(fit(wide, Aspect::Auto, 4.0 / 3.0), rect(240.0, 0.0, 1680.0, 1080.0));
        assert_eq!(fit(wide, Aspect::Stretch, 1.0), wide);
        let square = rect(0.0, 0.0, 1600.0, 1600.0);
        assert_eq!(fit(square, Aspect::Wide, 1.0), rect(0.0, 350.0, 1600.0, 1250.0));
    }
}
