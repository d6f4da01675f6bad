//! A decoder on a thread of its own. Workers take turns at a stream, and a window of megabytes
//! that moved from one core's cache to another's at each turn would halve the speed.

use std::io::{self, Read};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};

const CHUNK_SIZE: usize = 128 << 10;
const CHUNKS: usize = 8;
/// A shorter stream does not repay a thread.
const SHORT: usize = 1 << 20;

type Decoder = Box<dyn Read + Send>;
type Chunk = io::Cursor<Vec<u8>>;

pub enum Ahead {
    Here { decoder: Decoder, decoded: usize },
    Away { chunk: Chunk, filled: Receiver<io::Result<Vec<u8>>>, spent: Sender<Vec<u8>> },
}

impl Ahead {
    pub fn new(decoder: Decoder) -> Self {
        let decoded = 0;
        Self::Here { decoder, decoded }
    }

    /// The thread ends with the data, or when the reader is dropped.
    fn send_away(mut decoder: Decoder) -> io::Result<Self> {
        let ((fill, filled), (spent, spare)) = (bounded(CHUNKS), bounded(2 * CHUNKS));
        thread::Builder::new().spawn(move || {
            loop {
                let mut chunk: Vec<u8> = spare.try_recv().unwrap_or_default();
                chunk.resize(CHUNK_SIZE, 0);
                let read = decoder.read(&mut chunk);
                let is_last = !matches!(read, Ok(1..));
                let read = read.map(|length| chunk.truncate(length));
                if fill.send(read.map(|()| chunk)).is_err() || is_last {
                    break;
                }
            }
        })?;
        Ok(Self::Away { chunk: Chunk::default(), filled, spent })
    }
}

impl Read for Ahead {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Here { decoder, decoded } if *decoded < SHORT => {
                decoder.read(out).inspect(|length| *decoded += length)
            }
            Self::Here { decoder, .. } => {
                *self = Self::send_away(std::mem::replace(decoder, Box::new(io::empty())))?;
                self.read(out)
            }
            Self::Away { chunk, filled, spent } => {
                if chunk.position() == chunk.get_ref().len() as u64
                    && let Ok(next) = filled.recv()
                {
                    let old = std::mem::replace(chunk, Chunk::new(next?));
                    let _ = spent.try_send(old.into_inner());
                }
                chunk.read(out)
            }
        }
    }
}
