//! Pipes: their size, their readiness, and the mark that says "the writer has not finished".
//!
//! Both ends of an anonymous pipe share one inode, so a mode bit set by the writer is seen by the
//! reader, and outlives a writer that is killed.

use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, fchmod, fstat, fstatfs};

const PIPEFS_MAGIC: u64 = 0x5049_5045;
const MARK: Mode = Mode::XUSR;
/// Stays, where another writer would clear the mark.
const FAILED: Mode = Mode::XOTH;
const PICKED: Mode = Mode::XGRP;
const HEADLESS: Mode = Mode::SVTX;
/// The most that Linux grants an unprivileged user by default.
pub const ROOMY: usize = 1 << 20;

/// The mode of an anonymous pipe; `None` for anything else, named FIFOs included.
fn pipe_mode(pipe: impl AsFd) -> Option<Mode> {
    let is_anonymous = fstatfs(&pipe).ok()?.f_type as u64 == PIPEFS_MAGIC;
    is_anonymous.then_some(Mode::from_raw_mode(fstat(&pipe).ok()?.st_mode))
}

pub fn is_anonymous(pipe: impl AsFd) -> bool {
    pipe_mode(pipe).is_some()
}

/// Marks the pipe as unfinished. True if this call did so; only then should it be cleared.
pub fn mark(pipe: impl AsFd) -> bool {
    pipe_mode(&pipe).is_some_and(|mode| !mode.contains(MARK) && fchmod(&pipe, mode | MARK).is_ok())
}

pub fn clear_mark(pipe: impl AsFd) {
    if let Some(mode) = pipe_mode(&pipe) {
        // On failure the reader fails too, which is the safe side.
        let _ = fchmod(&pipe, mode - MARK);
    }
}

fn add_bit(pipe: impl AsFd, bit: Mode) {
    if let Some(mode) = pipe_mode(&pipe).filter(|mode| !mode.contains(bit)) {
        let _ = fchmod(&pipe, mode | bit);
    }
}

pub fn mark_for_good(pipe: impl AsFd) {
    add_bit(pipe, FAILED);
}

pub fn is_marked(pipe: impl AsFd) -> bool {
    pipe_mode(pipe).is_some_and(|mode| mode.intersects(MARK | FAILED))
}

/// Tells the reader that a row of empty fields is a record, and no blank row of a spreadsheet.
pub fn note_picking(pipe: impl AsFd) {
    add_bit(pipe, PICKED);
}

pub fn has_picked_fields(pipe: impl AsFd) -> bool {
    pipe_mode(pipe).is_some_and(|mode| mode.contains(PICKED))
}

/// Tells the reader that the first line is no header, unless another writer's lines come first.
pub fn note_dropped_header(pipe: impl AsFd) {
    if rustix::io::ioctl_fionread(&pipe) == Ok(0) {
        add_bit(pipe, HEADLESS);
    }
}

/// To be asked once there is something to read, and before it is read.
pub fn has_dropped_header(pipe: impl AsFd) -> bool {
    pipe_mode(pipe).is_some_and(|mode| mode.contains(HEADLESS))
}

/// Asks for a larger pipe. Other files, and users past their quota, keep what they have.
pub fn enlarge(pipe: impl AsFd, size: usize) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, size);
}

/// Waits up to `patience` for one of the `events`, or for the other end to be closed.
fn stirs(pipe: impl AsFd, events: PollFlags, patience: Duration) -> bool {
    let timeout = Timespec::try_from(patience).ok();
    poll(&mut [PollFd::new(&pipe, events)], timeout.as_ref()).is_ok_and(|ready| ready > 0)
}

/// Waits up to `patience` for a read to be possible without blocking.
pub fn is_readable(source: impl AsFd, patience: Duration) -> bool {
    stirs(source, PollFlags::IN, patience)
}

/// Waits up to `patience` for the last writer to close a pipe that we read.
pub fn loses_writers(pipe: impl AsFd, patience: Duration) -> bool {
    stirs(pipe, PollFlags::empty(), patience)
}

/// Whether anyone still holds the reading end of a pipe that we write.
pub fn has_reader(pipe: impl AsFd) -> bool {
    !stirs(pipe, PollFlags::empty(), Duration::ZERO)
}

/// Waits for data in a pipe, and copies what has come without taking it out.
pub fn peek(pipe: impl AsFd, out: &mut [u8]) -> std::io::Result<usize> {
    let (mut copy, writer) = std::io::pipe()?;
    let count = rustix::pipe::tee(pipe, writer, out.len(), rustix::pipe::SpliceFlags::empty())?;
    std::io::Read::read_exact(&mut copy, &mut out[..count])?;
    Ok(count)
}
