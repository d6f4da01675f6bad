//! File formats and hashes that other programs define.

pub mod codec;
pub mod hadoop_hash;
pub mod hadoop_key;
mod read;
pub mod seq;
pub mod text;
pub mod writable;

use std::path::Path;

use codec::Codec;

/// The suffix, if it names a format that we neither read nor write.
pub fn foreign_suffix(path: &Path) -> Option<&'static str> {
    let suffixes =
        ["parquet", "orc", "avro", "zip", "xlsx", "ods", "tar", "tgz", "7z", "rar", "lzma"];
    suffixes.into_iter().find(|suffix| has_extension(path, suffix))
}

/// Whether the name ends in `.extension`, in any letter case, before any codec's suffix.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    let name = if Codec::from_suffix(path).is_some() {
        path.file_stem().map_or(path, Path::new)
    } else {
        path
    };
    name.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
