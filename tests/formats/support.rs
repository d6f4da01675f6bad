use std::io::{self, Read, Seek, Write};
use std::process::Command;

/// Seeded lines that compress about as a table does.
pub fn table(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    let mut text = Vec::new();
    while text.len() < length {
        let town = ["Oslo", "Lima", "Kyoto", "Nairobi"][random.usize(..4)];
        writeln!(text, "{}\t{town}\t{}", random.u16(..), random.u8(..)).unwrap();
    }
    text.truncate(length);
    text
}

pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

/// What a shell command prints for this input.
pub fn filter(command: &str, input: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    let output = Command::new("sh").args(["-c", command]).stdin(file).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Hands out at most so many bytes at a time, as a pipe may.
pub struct Trickle<R>(pub R, pub usize);

impl<R: Read> Read for Trickle<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = out.len().min(self.1);
        self.0.read(&mut out[..length])
    }
}
