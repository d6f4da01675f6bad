//! Lets workers read their own blocks of a CSV file, although a line's end may lie inside quotes.
//! Each takes its range to start with a record, learns from the one before whether it does, and
//! tells the next where its own last record ends.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::format::text::Shape;
use crate::record::Buffer;

/// The reader's end: where the blocks that were handed out so far really stop.
pub(super) struct Chain {
    end: Receiver<u64>,
    /// A record is longer than a block. It, and all that follows, is left to the reader.
    is_broken: Arc<AtomicBool>,
}

/// One block's link in a [`Chain`].
pub(super) struct Handover {
    earlier: Chain,
    later: Sender<u64>,
}

impl Chain {
    pub fn new(start: u64) -> Self {
        let (sender, end) = bounded(1);
        sender.send(start).expect("the receiver is at hand");
        Chain { end, is_broken: Arc::default() }
    }

    pub fn is_broken(&self) -> bool {
        self.is_broken.load(Ordering::Relaxed)
    }

    pub fn extend(&mut self) -> Handover {
        let (later, end) = bounded(1);
        let longer = Chain { end, is_broken: self.is_broken.clone() };
        Handover { earlier: std::mem::replace(self, longer), later }
    }

    pub fn wait_for_end(&self) -> io::Result<u64> {
        self.end.recv().map_err(|_| io::Error::other("an earlier block could not be read"))
    }
}

impl Handover {
    /// Leaves whole records in `text`, and gives their offset. `read` replaces `text` with the
    /// bytes from an offset to the end of the block's range.
    pub fn settle(
        self,
        shape: Shape,
        guess: u64,
        text: &mut Buffer,
        read: impl Fn(u64, &mut Buffer) -> io::Result<()>,
    ) -> io::Result<u64> {
        read(guess, text)?;
        let mut len = shape.last_record_end(text);
        let start = self.earlier.wait_for_end()?;
        if self.earlier.is_broken() {
            len = None;
        } else if start != guess {
            read(start, text)?;
            len = shape.last_record_end(text);
        }
        self.earlier.is_broken.fetch_or(len.is_none(), Ordering::Relaxed);
        text.truncate(len.unwrap_or(0));
        // Nobody listens once the run has failed.
        let _ = self.later.send(start + text.len() as u64);
        Ok(start)
    }
}
