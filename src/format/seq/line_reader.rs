//! A whole SequenceFile as a stream of lines, decoded on all threads.

use std::io::{self, Read};
use std::mem;

use super::{Cutter, LineDecoder, Piece};
use crate::runtime::pool::OrderedPool;

pub struct LineReader<R> {
    /// `None` once it has ended or failed.
    cutter: Option<Cutter<R>>,
    decoder: LineDecoder,
    piece_size: usize,
    pool: OrderedPool<io::Result<(Piece, Vec<u8>)>>,
    /// The piece that is being handed out; its buffers then serve the next job.
    current: (Piece, Vec<u8>),
    taken: usize,
}

impl<R: Read> LineReader<R> {
    /// Fails for an unknown class or codec, and names it.
    pub fn new(cutter: Cutter<R>, piece_size: usize, threads: usize) -> io::Result<Self> {
        Ok(Self {
            decoder: LineDecoder::new(cutter.header())?,
            cutter: Some(cutter),
            piece_size,
            pool: OrderedPool::new(threads),
            current: Default::default(),
            taken: 0,
        })
    }

    fn fill_pool(&mut self) {
        while !self.pool.is_full()
            && let Some(cutter) = &mut self.cutter
        {
            let (decoder, (mut piece, mut lines)) = (self.decoder, mem::take(&mut self.current));
            let cut = cutter.next_piece(self.piece_size, &mut piece);
            if !matches!(cut, Ok(true)) {
                self.cutter = None;
            }
            // A failure waits its turn, so that the earliest is the one reported.
            if !matches!(cut, Ok(false)) {
                self.pool.push(move || {
                    cut?;
                    lines.clear();
                    decoder.append_lines(&mut piece, &mut lines)?;
                    Ok((piece, lines))
                });
            }
        }
    }
}

impl<R: Read> Read for LineReader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.current.1.len() {
            self.current.1.clear();
            self.taken = 0;
            self.fill_pool();
            let Some(decoded) = self.pool.pop() else {
                return Ok(0);
            };
            self.current = decoded?;
        }
        let count = (&self.current.1[self.taken..]).read(out)?;
        self.taken += count;
        Ok(count)
    }
}
