//! Puts the outputs of commands that run side by side into input order.

use std::io::Read;
use std::process::ChildStdout;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;

use crate::exec::{Ending, Paced, require_repeated_header};
use crate::output::Output;
use crate::record::Names;
use crate::runtime::Resources;
use crate::runtime::driver::POISON;
use crate::runtime::spool::Spool;
use crate::sys::pipe;

const CHUNK: usize = 256 << 10;
/// How long the lines of a quiet command can wait once its turn has come.
const PATIENCE: Duration = Duration::from_millis(50);

/// The command whose turn it is writes straight through; the others' output is spooled.
pub struct Relay<'a> {
    due: AtomicUsize,
    joiner: Mutex<Joiner<'a>>,
}

impl<'a> Relay<'a> {
    /// Commands that are `given` a header all start their output with the same header.
    pub fn new(output: &'a mut Output, given: Option<&'a Names>) -> Self {
        Relay {
            due: AtomicUsize::new(0),
            joiner: Mutex::new(Joiner {
                output,
                given,
                header: None,
                first_line: given.map(|_| Vec::new()),
                ending: Ending::default(),
            }),
        }
    }

    /// Reads all the output of the command with this number. What it spools is for `end_turn`.
    pub fn drain(
        &self,
        number: usize,
        source: ChildStdout,
        spool: &mut Spool,
        spooling: &Resources,
    ) -> Result<()> {
        let (mut source, mut chunk) = (Paced::new(source), vec![0; 4096]);
        loop {
            let is_due = self.due.load(Ordering::Acquire) == number;
            if !spool.is_empty() {
                if is_due {
                    spool.pour(|bytes| self.write(bytes))?;
                } else if !pipe::is_readable(&source, PATIENCE) {
                    continue;
                }
            }
            let count = source.read(&mut chunk)?;
            match count {
                0 => return Ok(()),
                _ if is_due => self.write(&chunk[..count])?,
                _ => spool.push(&chunk[..count], spooling)?,
            }
            // There may be thousands of commands that print little.
            if count == chunk.len() {
                chunk.resize((4 * count).min(CHUNK), 0);
            }
        }
    }

    fn write(&self, bytes: &[u8]) -> Result<()> {
        self.joiner.lock().expect(POISON).write(bytes)
    }

    /// To be called for each command in order, once it has succeeded.
    pub fn end_turn(&self, spool: &mut Spool) -> Result<()> {
        spool.pour(|bytes| self.write(bytes))?;
        self.joiner.lock().expect(POISON).end_command()?;
        self.due.fetch_add(1, Ordering::Release);
        Ok(())
    }
}

/// Writes one command's output after another's, as whole lines under one header.
struct Joiner<'a> {
    output: &'a mut Output,
    given: Option<&'a Names>,
    header: Option<Vec<u8>>,
    /// The start of this command's header, until that is complete.
    first_line: Option<Vec<u8>>,
    ending: Ending,
}

impl Joiner<'_> {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        self.ending.see(bytes);
        if let Some(mut line) = self.first_line.take() {
            let end = bytes.find_byte(b'\n').map_or(bytes.len(), |at| at + 1);
            line.extend(&bytes[..end]);
            bytes = &bytes[end..];
            match &self.header {
                _ if !line.ends_with(b"\n") => self.first_line = Some(line),
                None => self.output.write_uncounted(self.header.insert(line))?,
                Some(header) => require_repeated_header(header, &line, self.given)?,
            }
        }
        self.output.write(bytes)
    }

    fn end_command(&mut self) -> Result<()> {
        if self.ending.is_missing() {
            self.write(b"\n")?;
        } else if let Some(binary) = &self.first_line {
            self.output.write(binary)?;
        }
        self.ending = Ending::default();
        self.first_line = self.given.map(|_| Vec::new());
        Ok(())
    }
}
