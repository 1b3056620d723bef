//! Pictures as PNG files.

use anyhow::Result;
use twinstep_hle::Screenshot;
use twinstep_hle::files::Output;

pub fn save(screenshot: &Screenshot, path: &Output) -> Result<()> {
    write_png([screenshot.width, screenshot.height], png::ColorType::Rgb, &screenshot.rgb, path)
}

#[cfg(feature = "window")]
pub fn save_bitmap(bitmap: &twinstep_hle::Bitmap, path: &Output) -> Result<()> {
    write_png([bitmap.width, bitmap.height], png::ColorType::Rgba, &bitmap.rgba, path)
}

fn write_png(
    [width, height]: [u32; 2],
    colour: png::ColorType,
    pixels: &[u8],
    path: &Output,
) -> Result<()> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(colour);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(path.write(file)?)
}
