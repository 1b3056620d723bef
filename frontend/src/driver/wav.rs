//! A run's sound as a WAV file, which appears whole or not at all.

use std::fs::File;
use std::io::BufWriter;

use anyhow::{Context, Result};
use hound::{SampleFormat, WavSpec, WavWriter};
use twinstep_hle::SAMPLE_RATE;
use twinstep_hle::files::Output;

/// Of both channels together. The format counts bytes in 32 bits, which is about six hours.
const MOST_SAMPLES: usize = (u32::MAX as usize - 1024) / 2;

pub struct Wav {
    path: Output,
    scratch: File,
    writer: WavWriter<BufWriter<File>>,
    full: bool,
}

impl Wav {
    pub fn create(path: &Output) -> Result<Self> {
        let scratch = path.scratch()?;
        let create = || -> Result<Self> {
            let format = WavSpec {
                channels: 2,
                sample_rate: SAMPLE_RATE,
                bits_per_sample: 16,
                sample_format: SampleFormat::Int,
            };
            let writer = WavWriter::new(BufWriter::new(scratch.try_clone()?), format)?;
            Ok(Self { path: path.clone(), scratch, writer, full: false })
        };
        create().with_context(|| path.display().to_string())
    }

    pub fn append(&mut self, samples: &[[i16; 2]]) -> Result<()> {
        let samples = samples.as_flattened();
        if !self.full && self.writer.len() as usize + samples.len() > MOST_SAMPLES {
            tracing::warn!("{}: a WAV file holds no more than this", self.path.display());
            self.full = true;
        }
        if self.full {
            return Ok(());
        }
        let written = samples.iter().try_for_each(|&sample| self.writer.write_sample(sample));
        written.with_context(|| self.path.display().to_string())
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finalize().with_context(|| self.path.display().to_string())?;
        Ok(self.path.write_from(self.scratch)?)
    }
}
