//! File formats and hashes that other programs define.

pub mod codec;
mod read;
