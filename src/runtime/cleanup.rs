//! Makes sure that no child and no half-made output outlives the tool, however it ends.
//!
//! On an error, each [`Guard`] tidies up as it is dropped. On a signal, a thread does so before the
//! process dies. On SIGKILL it falls to the *keeper*: a second copy of the program, which is told
//! about all litter over a pipe, and acts when that pipe closes.

use std::collections::HashSet;
use std::ffi::{OsStr, c_int};
use std::io::{self, BufRead, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, RwLock};

use itertools::Itertools;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::driver::POISON;
use super::progress;
use crate::sys::signal;

/// The name under which a program runs as a keeper.
pub const KEEPER: &str = "mr-keeper";

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Litter {
    ProcessGroup(u32),
    /// An absolute path, of a file or a whole folder.
    Path(PathBuf),
}

struct Registry {
    litter: HashSet<Litter>,
    keeper: Option<Child>,
}

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(|| {
    watch_signals();
    Mutex::new(Registry { litter: HashSet::new(), keeper: start_keeper() })
});

/// Shared by the threads that are making litter which is not yet in the registry.
static MAKING: RwLock<()> = RwLock::new(());

/// Set by the signal's handler itself; the thread that tidies up may be slow to wake.
static IS_SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Does not return once a signal has come. Ctrl-C ends the program that feeds us too, and the end
/// of its output must not be published as the end of the data.
pub fn yield_to_signal() {
    while IS_SIGNALLED.load(Ordering::SeqCst) {
        std::thread::park();
    }
}

/// Removes its litter when dropped, unless released.
pub struct Guard(Option<Litter>);

impl Guard {
    /// Makes something and guards it, in one step as far as signals can tell.
    pub fn create<T>(make: impl FnOnce() -> io::Result<(T, Litter)>) -> io::Result<(T, Guard)> {
        let (registry, _making) = (&*REGISTRY, MAKING.read().expect(POISON));
        let (made, litter) = make()?;
        registry.lock().expect(POISON).toggle(&litter);
        Ok((made, Guard(Some(litter))))
    }

    /// Guards an absolute path at which something is about to be made, so that the keeper knows of
    /// it before it exists.
    pub fn create_at<T>(
        path: &Path,
        make: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Guard)> {
        let (mut registry, litter) = (REGISTRY.lock().expect(POISON), Litter::Path(path.into()));
        registry.toggle(&litter);
        let made = make(path).inspect_err(|_| registry.toggle(&litter))?;
        Ok((made, Guard(Some(litter))))
    }

    /// The litter is gone, or is now meant to stay.
    pub fn release(mut self) {
        if let Some(litter) = self.0.take() {
            REGISTRY.lock().expect(POISON).toggle(&litter);
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if let Some(litter) = self.0.take() {
            remove([&litter]);
            // What we could not remove, for want of descriptors perhaps, stays with the keeper.
            if !matches!(&litter, Litter::Path(path) if path.exists()) {
                REGISTRY.lock().expect(POISON).toggle(&litter);
            }
        }
    }
}

/// Runs `step` with signals held back, for changes that must not be left half done.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    yield_to_signal();
    let _registry = REGISTRY.lock().expect(POISON);
    step()
}

impl Registry {
    /// The first mention of some litter adds it, and the second takes it off.
    fn toggle(&mut self, litter: &Litter) {
        if !self.litter.remove(litter) {
            self.litter.insert(litter.clone());
        }
        let mut message = match litter {
            Litter::ProcessGroup(group) => group.to_string().into_bytes(),
            Litter::Path(path) => path.as_os_str().as_bytes().to_vec(),
        };
        message.push(0);
        if let Some(pipe) = self.keeper.as_mut().and_then(|keeper| keeper.stdin.as_mut()) {
            // A lost keeper matters only after SIGKILL, and is no reason to fail the job.
            let _ = pipe.write_all(&message);
        }
    }
}

fn remove<'a>(litter: impl IntoIterator<Item = &'a Litter>) {
    let (groups, paths): (Vec<u32>, Vec<&PathBuf>) =
        litter.into_iter().partition_map(|litter| match litter {
            Litter::ProcessGroup(group) => itertools::Either::Left(*group),
            Litter::Path(path) => itertools::Either::Right(path),
        });
    signal::stop_groups(&groups);
    for path in paths {
        // Other threads may still be adding files.
        for _ in 0..100 {
            let removed = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
            if !removed.is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty) {
                break;
            }
        }
    }
}

/// Catches the signals that would end the process, but not those that the caller has us ignore.
pub fn ending_signals() -> io::Result<Signals> {
    Signals::new(heeded_signals())
}

fn heeded_signals() -> impl Iterator<Item = c_int> {
    let all = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter();
    all.filter(|&number| !signal::is_ignored(number))
}

fn watch_signals() {
    let Ok(mut signals) = ending_signals() else {
        return;
    };
    for number in heeded_signals() {
        let _ = signal_hook::flag::register(number, IS_SIGNALLED.clone());
    }
    let watch = move || {
        if let Some(number) = signals.forever().next() {
            // The locks are never given back: other threads can neither add litter nor report the loss.
            let _making = MAKING.write().expect(POISON);
            let mut registry = REGISTRY.lock().expect(POISON);
            progress::stop();
            remove(&registry.litter);
            let groups =
                registry.litter.iter().filter(|litter| matches!(litter, Litter::ProcessGroup(_)));
            groups.cloned().collect_vec().iter().for_each(|group| registry.toggle(group));
            signal::die_by(number);
        }
    };
    super::threads::started(std::thread::Builder::new().spawn(watch));
}

fn start_keeper() -> Option<Child> {
    let mut keeper = Command::new("/proc/self/exe");
    keeper
        .arg0(KEEPER)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    keeper.spawn().ok()
}

/// The whole life of a keeper.
pub fn keep() {
    let mut litter = HashSet::new();
    let (mut pipe, mut message) = (io::stdin().lock(), Vec::new());
    // A message that was cut short could name a parent folder, so only whole ones count.
    while pipe.read_until(0, &mut message).is_ok() && message.pop() == Some(0) {
        let text = OsStr::from_bytes(&message);
        let group = text.to_str().and_then(|text| text.parse().ok());
        let item = group.map_or_else(|| Litter::Path(text.into()), Litter::ProcessGroup);
        if !litter.remove(&item) {
            litter.insert(item);
        }
        message.clear();
    }
    remove(&litter);
}
