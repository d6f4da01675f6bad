//! Records by Hadoop's rules: keys and values in batches, and their forms in files and pipes.

mod batch;
mod blocks;
mod datum;
mod decode;
mod encode;
mod typed_bytes;

pub use batch::{Batch, Batcher, Pair, Take};
pub use blocks::{LONGEST_RECORD, Lines, read_blocks};
pub use decode::Decoder;
pub use encode::Encoder;
