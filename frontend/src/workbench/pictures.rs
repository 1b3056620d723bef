//! The pictures of two runs that have parted.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use twinstep_hle::Screenshot;
use twinstep_hle::files::Output;

use crate::screenshot;

/// Saves both and their difference, under names that are not taken.
pub fn save_pair(
    folder: &Path,
    frame: u64,
    [off, native]: &[Screenshot; 2],
) -> Result<Vec<PathBuf>> {
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let names = |run: u64| {
        ["off", "native", "difference"]
            .map(|side| folder.join(format!("frame-{frame}-{run}-{side}.png")))
    };
    let is_free = |paths: &[PathBuf; 3]| paths.iter().all(|path| path.symlink_metadata().is_err());
    let paths = (1..u64::MAX).map(names).find(is_free).context("every name is taken")?;
    for (picture, path) in [off, native, &difference(off, native)].into_iter().zip(&paths) {
        screenshot::save(picture, &Output::new(path))?;
    }
    Ok(paths.into())
}

/// The first picture in dark grey. A pixel that differs is red, and towards yellow the more it does.
fn difference(a: &Screenshot, b: &Screenshot) -> Screenshot {
    fn pixel(picture: &Screenshot, x: u32, y: u32) -> Option<&[u8]> {
        let start = 3 * (y * picture.width + x) as usize;
        picture.rgb.get(start..start + 3).filter(|_| x < picture.width)
    }
    let (width, height) = (a.width.max(b.width), a.height.max(b.height));
    let shade = |(x, y)| match (pixel(a, x, y), pixel(b, x, y)) {
        (Some(a), Some(b)) if a == b => [a.iter().map(|channel| channel / 9).sum(); 3],
        (Some(a), Some(b)) => {
            let most = a.iter().zip(b).map(|(a, b)| a.abs_diff(*b)).max().unwrap_or(0);
            [255, most.saturating_mul(2), 0]
        }
        _ => [255, 255, 0],
    };
    let places = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    Screenshot { width, height, rgb: places.flat_map(shade).collect() }
}
