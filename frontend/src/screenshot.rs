//! Pictures as PNG files.

use anyhow::Result;
use twinstep_hle::Screenshot;
use twinstep_hle::files::Output;

pub fn save(screenshot: &Screenshot, path: &Output) -> Result<()> {
    Ok(path.write(screenshot.to_png()?)?)
}

#[cfg(feature = "window")]
pub fn save_bitmap(bitmap: &twinstep_hle::Bitmap, path: &Output) -> Result<()> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, bitmap.width, bitmap.height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&bitmap.rgba)?;
    writer.finish()?;
    Ok(path.write(file)?)
}
