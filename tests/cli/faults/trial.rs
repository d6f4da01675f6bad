//! The jobs that are put through each fault, and the judging of what they leave behind.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Output, Stdio};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use walkdir::{DirEntry, WalkDir};

use crate::sandbox::Sandbox;

/// Each reads `in/a` and then `in/b`, and writes `out`. `child` is a shell function.
pub const JOBS: &[&str] = &[
    "mr-map -f 2,1,3 in -o out",
    "mr-map --exec child in -o out",
    "mr-sort -k2,2n in -o out",
    "mr-reduce -g 1 --sum 2 --last 3 in -o out",
    "mr-partition -n 3 in -o out --overwrite",
    "mr-partition -n 40 --exec child in -o out --overwrite",
    "mr-partition -n 3 --total-order in -o out --overwrite",
    "mr-join --with in/a --full in/b -o out",
    "mr-run -input in -output out -mapper 'bash -c child' -reducer 'bash -c child' -numReduceTasks 2",
    "mr-seq pack in -o out",
    "mr-seq unpack in/a in/b -o out",
];

/// Limits under which the input is many blocks, and spills.
const SMALL: &str = "export MR_BLOCK_SIZE=1K MR_MEMORY=32K MR_THREADS=2 TMPDIR=$PWD/tmp";

/// Every path in the sandbox, hidden ones too, and what each file holds.
type Snapshot = BTreeMap<PathBuf, Option<Vec<u8>>>;

pub struct Trial {
    pub job: &'static str,
    pub sandbox: Sandbox,
    /// How long a run takes when nothing goes wrong.
    pub duration: Duration,
    before: Snapshot,
    after: Snapshot,
}

/// A trial for each job that holds one of `words`.
pub fn trials(words: &[&str]) -> impl Iterator<Item = Trial> {
    let is_wanted = |job: &&&str| words.iter().any(|word| job.contains(word));
    JOBS.iter().filter(is_wanted).map(|job| Trial::new(job))
}

pub fn all_trials() -> impl Iterator<Item = Trial> {
    trials(&["mr-"])
}

impl Trial {
    fn new(job: &'static str) -> Self {
        let sandbox = Sandbox::new();
        let mut random = fastrand::Rng::with_seed(1);
        for name in ["in/a", "in/b"] {
            let mut line = |n| format!("k{}\t{}\t{n:060}\n", random.u16(..), random.u16(..));
            sandbox.write(name, String::from_iter((0..700).map(&mut line)));
        }
        sandbox.output(match job.split(' ').take(2).collect::<Vec<_>>()[..] {
            ["mr-seq", "unpack"] => {
                "for f in a b; do mr-seq pack in/$f -o in/$f.seq; mv in/$f.seq in/$f; done"
            }
            ["mr-run", _] => "",
            ["mr-partition", _] => "mkdir out; echo old > out/part-r-00077; : > out/_SUCCESS",
            _ => "echo old > out",
        });
        std::fs::create_dir(sandbox.path("tmp")).unwrap();
        let mut trial = Trial {
            job,
            sandbox,
            duration: Duration::ZERO,
            before: Snapshot::new(),
            after: Snapshot::new(),
        };
        trial.before = trial.snapshot();
        let started = Instant::now();
        trial.sandbox.output(&trial.script("exec"));
        trial.duration = started.elapsed();
        trial.after = trial.snapshot();
        assert!(trial.after != trial.before, "{job} does nothing");
        trial.restore();
        trial
    }

    /// The job behind `prefix`, which ends in `exec` or in a program that runs it.
    pub fn script(&self, prefix: &str) -> String {
        format!("{SMALL}; child() {{ cat; }}; export -f child; {prefix} {}", self.job)
    }

    pub fn start(&self, prefix: &str) -> Child {
        let mut command = self.sandbox.command(&self.script(prefix));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    pub fn run(&self, prefix: &str) -> Output {
        self.sandbox.run(&self.script(prefix)).get_output().clone()
    }

    /// Waits for every process that works in the sandbox, the keeper included, to end.
    fn settle(&self) {
        let root = self.sandbox.path("").canonicalize().unwrap();
        let is_inside = |process: &PathBuf| {
            (process.join("cwd").read_link()).is_ok_and(|folder| folder.starts_with(&root))
        };
        wait_until(&format!("no process is left of {}", self.job), || {
            let processes = std::fs::read_dir("/proc").unwrap().flatten();
            !processes.map(|entry| entry.path()).any(|it| is_inside(&it))
        });
    }

    fn snapshot(&self) -> Snapshot {
        self.settle();
        // Tests change the inputs, so those are not compared.
        let is_compared = |entry: &DirEntry| entry.path() != self.sandbox.path("in");
        let entries = WalkDir::new(self.sandbox.path("")).min_depth(1);
        let paths =
            entries.into_iter().filter_entry(is_compared).map(|entry| entry.unwrap().into_path());
        paths.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
    }

    pub fn restore(&self) {
        let out = self.sandbox.path("out");
        let _ = std::fs::remove_file(&out).or_else(|_| std::fs::remove_dir_all(&out));
        for (path, content) in &self.before {
            match content {
                Some(content) => std::fs::write(path, content).unwrap(),
                None => std::fs::create_dir_all(path).unwrap(),
            }
        }
    }

    /// Whether the whole result is there. If not, all must be as it was. Readies the next run.
    #[track_caller]
    pub fn has_published(&self) -> bool {
        let found = self.snapshot();
        let is_whole = found == self.after;
        assert!(is_whole || found == self.before, "{} left {:#?}", self.job, found.keys());
        self.restore();
        is_whole
    }

    /// The message, if the run failed.
    #[track_caller]
    pub fn judge(&self, run: Output) -> Option<String> {
        let message = run.stderr.to_str_lossy().into_owned();
        let end = message.lines().rev().take(20).collect::<Vec<_>>();
        let status = if self.has_published() { 0 } else { 1 };
        assert_eq!(run.status.code(), Some(status), "{}: {end:#?}", self.job);
        let tool = self.job.split(' ').next().unwrap();
        assert!(status == 0 || message.contains(&format!("{tool}: ")), "{}: {end:#?}", self.job);
        (status != 0).then_some(message)
    }

    #[track_caller]
    pub fn succeeds(&self, prefix: &str) {
        assert_eq!(self.judge(self.run(prefix)), None, "{prefix} {}", self.job);
    }

    #[track_caller]
    pub fn fails(&self, prefix: &str, parts: &[&str]) {
        self.has_failed(self.run(prefix), parts);
    }

    #[track_caller]
    pub fn has_failed(&self, run: Output, parts: &[&str]) {
        let message = self.judge(run);
        let is_clear = |message: &String| parts.iter().all(|part| message.contains(part));
        assert!(
            message.as_ref().is_some_and(is_clear),
            "{}: {message:?} lacks {parts:?}",
            self.job
        );
    }

    /// Starts the job, and holds it at the moment at which it opens `in/b`.
    pub fn start_held(&self, prefix: &str) -> (Child, Hold) {
        let mut python = std::process::Command::new("python3");
        python.args(["-Sc", HOLD]).arg(self.sandbox.path("in/b"));
        let mut holder = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut news = BufReader::new(holder.stdout.take().unwrap()).lines();
        assert_eq!(news.next().unwrap().unwrap(), "leased");
        let job = self.start(prefix);
        assert_eq!(news.next().unwrap().unwrap(), "opening", "{}", self.job);
        (job, Hold(holder))
    }
}

/// Opening a file waits while another process has a lease on it, and tells that one by SIGIO.
const HOLD: &str = "
import fcntl, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
file = open(sys.argv[1], 'r+b')
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
print('leased', flush=True)
print('opening' if signal.sigtimedwait([signal.SIGIO], 60) else 'never opened', flush=True)
for size in sys.stdin:
    file.truncate(int(size))
";

/// The job goes on when this is dropped.
pub struct Hold(Child);

impl Hold {
    pub fn truncate(mut self, size: usize) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{size}").unwrap();
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
