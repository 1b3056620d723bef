//! The flags that choose what draws.

use anyhow::{Result, bail};
use clap::{Args, ValueEnum, value_parser};
use twinstep_hle::Renderer;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Kind {
    /// The processor
    Software,
    /// Compute shaders on Vulkan, Direct3D 12 or Metal
    Gpu,
}

#[derive(Args, Clone, Debug, Default)]
pub struct RendererFlags {
    /// What draws; the guest sees no difference [default: software, or gpu with a --scale above 1]
    #[arg(long, value_enum)]
    pub renderer: Option<Kind>,
    /// Draw the picture at N times the console's resolution, from 1 to 8
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=Renderer::LARGEST_SCALE.into()))]
    pub scale: Option<u32>,
}

impl RendererFlags {
    /// `None` if neither flag is given.
    pub fn choice(&self) -> Result<Option<Renderer>> {
        Ok(Some(match (self.renderer, self.scale) {
            (None, None) => return Ok(None),
            (Some(Kind::Software), Some(scale @ 2..)) => {
                bail!(
                    "--scale {scale} needs --renderer gpu; the software renderer draws at scale 1"
                )
            }
            (Some(Kind::Software), _) | (None, Some(1)) => Renderer::Software,
            (_, scale) => Renderer::Gpu { scale: scale.unwrap_or(1) },
        }))
    }
}
