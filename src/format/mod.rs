//! File formats and hashes that other programs define.

pub mod codec;
mod read;
pub mod seq;
pub mod writable;
