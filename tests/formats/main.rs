//! The file formats, through the library, against the programs that define them.

mod codecs;
mod pool;
mod support;
