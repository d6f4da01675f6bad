//! File formats and hashes that other programs define.
