//! Pictures as PNG files.

use anyhow::Result;
use twinstep_hle::Screenshot;
use twinstep_hle::files::Output;

pub fn save(screenshot: &Screenshot, path: &Output) -> Result<()> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, screenshot.width, screenshot.height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&screenshot.rgb)?;
    writer.finish()?;
    Ok(path.write(file)?)
}
