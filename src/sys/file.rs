//! Files that have no name until they are complete, and other file calls that std lacks.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, RawFd};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FallocateFlags, Mode, OFlags, RenameFlags};
use rustix::process::{Resource, getrlimit};

/// A file in `folder` that vanishes with the process unless `give_name` is called.
/// Some file systems cannot make one.
pub fn create_unnamed(folder: &Path) -> io::Result<File> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666))?);
    // Naming it will need /proc.
    std::fs::symlink_metadata(descriptor_path(&file))?;
    Ok(file)
}

pub fn give_name(file: &File, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Swaps two paths in one step. Some file systems cannot.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

/// Waits until everything written to the file system that holds `file` is on disk.
pub fn sync_file_system(file: &File) -> io::Result<()> {
    Ok(rustix::fs::syncfs(file)?)
}

/// Starts writing the file's changes to disk, and does not wait. A later sync reports any error.
pub fn start_writeback(file: &File) {
    // SAFETY: the call takes no pointer, and the descriptor is open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

/// Whether the file is on ext4, where a write is a quarter quicker after `reserve`.
pub fn gains_by_reserving(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|system| system.f_type as u64 == 0xef53)
}

/// Allocates the blocks for the next `len` bytes. If it cannot, the write will say why.
pub fn reserve(mut file: &File, len: usize) {
    // A file that is appended to has its position only after the first write.
    if let Ok(start @ 1..) = file.stream_position() {
        let _ = rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, start, len as u64);
    }
}

/// A standard stream as a `File`, free of std's locking and line buffering.
pub fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// Like `duplicate`, for a descriptor that the user named by its number.
pub fn duplicate_number(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: the call takes no pointer, and fails if the descriptor is not open.
    match unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the copy is new, so nothing else owns it.
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}

/// Opens a FIFO or device for reading, and does not wait for a writer. Until one has come, a read
/// would find the end, so the caller must poll first.
pub fn open_at_once(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let file = rustix::fs::open(path, flags, Mode::empty())?;
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    Ok(file.into())
}

/// How many more files a tool may keep open, leaving some for inputs, spills and pipes.
pub fn spare_descriptors(threads: usize) -> usize {
    descriptor_limit().saturating_sub(16 + 2 * threads)
}

/// The most threads that can each keep an input, a command's pipes and spills open.
pub fn most_threads() -> usize {
    (descriptor_limit().saturating_sub(16) / 6).max(1)
}

fn descriptor_limit() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    limit.min(1 << 20) as usize
}

pub fn is_appended_to(file: &File) -> bool {
    rustix::fs::fcntl_getfl(file).is_ok_and(|flags| flags.contains(rustix::fs::OFlags::APPEND))
}

pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

pub fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}
