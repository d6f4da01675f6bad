//! The progress bar on standard error, drawn from the counters once work has lasted a second.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::counters::{INPUT_BYTES, OUTPUT_BYTES};
use super::driver::POISON;

enum Display {
    Off,
    /// Wanted for this tool, but no files are being read yet.
    Allowed(&'static str),
    Waiting,
    Shown(ProgressBar),
}

static DISPLAY: Mutex<Display> = Mutex::new(Display::Off);

/// What the tool says of its progress, where the counters would not tell.
static DESCRIPTION: Mutex<Option<(f64, String)>> = Mutex::new(None);

/// Lets `start` draw, if standard error is a terminal.
pub fn allow(tool: &'static str) {
    if io::stderr().is_terminal() {
        *DISPLAY.lock().expect(POISON) = Display::Allowed(tool);
    }
}

/// Reading begins, of files that hold `total` bytes.
pub fn start(total: u64) {
    let mut display = DISPLAY.lock().expect(POISON);
    let Display::Allowed(tool) = *display else {
        return;
    };
    *display = Display::Waiting;
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(Duration::from_secs(1));
        while draw(tool, total) {
            std::thread::sleep(Duration::from_millis(100));
        }
    });
}

fn draw(tool: &'static str, total: u64) -> bool {
    let mut display = DISPLAY.lock().expect(POISON);
    if let Display::Waiting = *display {
        let template = "{prefix} {wide_bar} {percent:>3}% of {total_bytes}, {msg}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::new(total).with_style(style).with_prefix(tool);
        *display = Display::Shown(bar.with_elapsed(Duration::from_secs(1)));
    }
    let Display::Shown(bar) = &*display else {
        return false;
    };
    if let Some((done, message)) = DESCRIPTION.lock().expect(POISON).clone() {
        bar.set_position((done * total as f64) as u64);
        bar.set_message(message);
        return true;
    }
    let read = INPUT_BYTES.get().min(total);
    bar.set_position(read);
    bar.set_message(if read == total || read == 0 {
        format!("{} written", HumanBytes(OUTPUT_BYTES.get()))
    } else {
        format!("{:.0} s left", bar.elapsed().as_secs_f64() * (total - read) as f64 / read as f64)
    });
    true
}

/// The share of the work that is done, and words to go with it.
pub fn describe(done: f64, message: String) {
    *DESCRIPTION.lock().expect(POISON) = Some((done, message));
}

/// Writes to standard error, above the bar. A closed standard error is no reason to fail.
pub fn write_above(lines: &[u8]) {
    let write = || drop(io::stderr().write_all(lines));
    let bar = match &*DISPLAY.lock().expect(POISON) {
        Display::Shown(bar) => Some(bar.clone()),
        _ => None,
    };
    bar.map_or_else(write, |bar| bar.suspend(write));
}

/// Clears the bar for good, to make way for a message or for data on the terminal.
pub fn stop() {
    if let Display::Shown(bar) =
        std::mem::replace(&mut *DISPLAY.lock().expect(POISON), Display::Off)
    {
        bar.finish_and_clear();
    }
}
