//! Feeds changed copies of valid inputs to our parsers. Any error will do; a panic, a hang or a
//! runaway allocation fails, and leaves the input at fault in a file.
//!
//! By default each target gets the same few inputs. `scripts/fuzz` sets `FUZZ_SECONDS` and
//! `FUZZ_SEED`. Arguments choose targets by name.

mod mutate;
mod targets;

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use mr_tools::runtime::cleanup;
use rustix::process::{Resource, Rlimit, setrlimit};

const QUICK_ROUNDS: u64 = 60;
const PATIENCE: Duration = Duration::from_secs(30);
const MEMORY: u64 = 600 << 20;
/// The input that is being tried, in the working folder.
pub const CURRENT: &str = "current";

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap())
}

/// Ends the process unless it is sent something now and then.
fn watchdog() -> mpsc::Sender<()> {
    let (sender, signs_of_life) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(()) = signs_of_life.recv_timeout(PATIENCE).inspect_err(|error| {
            if *error == RecvTimeoutError::Timeout {
                eprintln!("it hangs");
                std::process::exit(1);
            }
        }) {}
    });
    sender
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    if arguments[0] == cleanup::KEEPER {
        return cleanup::keep();
    }
    let names: Vec<&String> = arguments[1..].iter().filter(|it| !it.starts_with('-')).collect();
    let is_chosen = |name: &str| names.is_empty() || names.iter().any(|it| name == *it);
    let chosen: Vec<_> = targets::ALL.iter().filter(|(name, _)| is_chosen(name)).collect();

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    std::env::set_current_dir(&folder).unwrap();
    eprintln!("After a hang or a lack of memory, see {}", folder.join(CURRENT).display());
    rustix::stdio::dup2_stdout(std::fs::File::create("/dev/null").unwrap()).unwrap();
    let (current, maximum) = (Some(MEMORY), Some(MEMORY));
    setrlimit(Resource::Data, Rlimit { current, maximum }).unwrap();

    let (watchdog, mut failures) = (watchdog(), 0);
    let time = setting("FUZZ_SECONDS").map(Duration::from_secs);
    for (name, make) in &chosen {
        let mut target = make();
        for seed in &target.seeds {
            std::fs::write(CURRENT, seed).unwrap();
            assert!((target.accepts)(seed), "{name} refuses {:?}", seed.as_bstr());
        }
        let mut random = fastrand::Rng::with_seed(setting("FUZZ_SEED").unwrap_or(1));
        let (started, mut rounds, mut accepted) = (Instant::now(), 0, 0);
        while time.map_or(rounds < QUICK_ROUNDS, |it| started.elapsed() < it / chosen.len() as u32)
        {
            let input = mutate::mutant(&target.seeds, &mut random);
            // Truncating a file in place makes some file systems flush it.
            std::fs::remove_file(CURRENT).unwrap();
            std::fs::write(CURRENT, &input).unwrap();
            watchdog.send(()).unwrap();
            rounds += 1;
            let attempt = std::panic::AssertUnwindSafe(|| (target.accepts)(&input));
            let Ok(is_accepted) = std::panic::catch_unwind(attempt) else {
                std::fs::write(name, input).unwrap();
                eprintln!("{name} panics on {}", folder.join(name).display());
                failures += 1;
                break;
            };
            accepted += u64::from(is_accepted);
        }
        eprintln!("{name}: {rounds} inputs, {accepted} accepted");
    }
    assert_eq!(failures, 0);
}
