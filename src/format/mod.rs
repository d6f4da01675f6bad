//! File formats and hashes that other programs define.

pub mod codec;
pub mod hadoop_key;
mod read;
pub mod seq;
pub mod writable;
