//! Whether a command's output needs a line ending before the next one's.

/// Watches one command's output. Output with a NUL, such as gzip's, is not text and needs none.
#[derive(Default)]
pub struct Ending {
    is_binary: bool,
    is_in_line: bool,
}

impl Ending {
    pub fn see(&mut self, bytes: &[u8]) {
        self.is_binary = self.is_binary || memchr::memchr(0, bytes).is_some();
        self.is_in_line = bytes.last().map_or(self.is_in_line, |&last| last != b'\n');
    }

    pub fn is_binary(&self) -> bool {
        self.is_binary
    }

    pub fn is_missing(&self) -> bool {
        self.is_in_line && !self.is_binary
    }
}
