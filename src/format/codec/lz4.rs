//! Raw LZ4 blocks, and the frames of the lz4 program.

use std::io::{self, BufRead, Read};

use lz4_flex::{block, frame};

use crate::format::read::{at_end, corrupt, cut_short};

/// Appends `data` as a raw block. The caller keeps both lengths.
pub fn compress_block(data: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + block::get_maximum_output_size(data.len()), 0);
    let length = block::compress_into(data, &mut out[start..]).expect("there is room");
    out.truncate(start + length);
}

/// Appends the `raw_length` bytes of a raw block. The length is trusted.
pub fn decompress_block(packed: &[u8], raw_length: usize, out: &mut Vec<u8>) -> io::Result<()> {
    let start = out.len();
    out.resize(start + raw_length, 0);
    if block::decompress_into(packed, &mut out[start..]).map_err(corrupt)? != raw_length {
        return Err(corrupt("an LZ4 block is shorter than it was"));
    }
    Ok(())
}

pub(super) struct FrameDecoder<R: Read>(frame::FrameDecoder<R>);

impl<R: BufRead> FrameDecoder<R> {
    pub fn new(source: R) -> Self {
        Self(frame::FrameDecoder::new(source))
    }
}

impl<R: BufRead> Read for FrameDecoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(out).map_err(io::Error::downcast) {
                // Ends a frame or an empty block. Inside a frame, the second read fails.
                Ok(0) if at_end(self.0.get_mut())? => return self.0.read(out),
                Ok(0) => {}
                Ok(length) => return Ok(length),
                Err(Ok(frame::Error::SkippableFrame(length))) => {
                    let mut skipped = self.0.get_mut().take(length.into());
                    if io::copy(&mut skipped, &mut io::sink())? < length.into() {
                        return Err(cut_short());
                    }
                }
                Err(Ok(error)) => return Err(error.into()),
                Err(Err(error)) => return Err(error),
            }
        }
    }
}
