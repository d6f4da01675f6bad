//! zstd, written as a frame per chunk.

use std::cell::RefCell;
use std::io;

use zstd::zstd_safe::{self, CCtx, CParameter, DCtx, ResetDirective};

use super::decode::{Append, drain};

fn failure(code: zstd_safe::ErrorCode) -> io::Error {
    io::Error::other(zstd_safe::get_error_name(code))
}

/// The library gives its errors as text alone.
pub fn is_about_window(error: &io::Error) -> bool {
    error.to_string().contains("requires too much memory")
}

pub fn pack(chunk: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    thread_local!(static CONTEXT: RefCell<CCtx<'static>> = RefCell::new(CCtx::create()));
    out.reserve(zstd_safe::compress_bound(chunk.len()));
    CONTEXT
        .with_borrow_mut(|context| {
            context.set_parameter(CParameter::ChecksumFlag(true))?;
            context.compress2(out, chunk)
        })
        .map_err(failure)?;
    Ok(())
}

pub fn decompress(packed: &[u8], append: Append) -> io::Result<()> {
    thread_local!(static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create()));
    CONTEXT.with_borrow_mut(|context| {
        context.reset(ResetDirective::SessionOnly).map_err(failure)?;
        drain(zstd::Decoder::with_context(packed, context), append)
    })
}
