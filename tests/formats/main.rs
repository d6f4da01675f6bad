//! The file formats, through the library, against the programs that define them.

mod codecs;
mod pool;
mod seq;
mod support;
mod writable;
