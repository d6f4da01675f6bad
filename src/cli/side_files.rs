//! Keeps `--rejects` and `--save-plan` off the files that a tool reads or writes otherwise, and
//! points out an output that is read back, or a path that the shell made an input.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgMatches;

use crate::input::{Source, is_left_out, sources};
use crate::output::{follow_links, own_descriptor};
use crate::record::notices;
use crate::sys::{file::duplicate, pipe};
use crate::usage;

/// Fails if a side file would replace an input or another output, or be replaced by one.
pub fn check(matches: &ArgMatches) -> Result<()> {
    // Not every tool has every option.
    let paths = |id| -> Vec<PathBuf> {
        let given = matches.try_get_many(id).ok().flatten();
        given.into_iter().flatten().cloned().collect()
    };
    let mut outputs = Vec::from_iter(paths("output").pop().map(|path| ("-o", path)));
    if let Some((_, output)) = outputs.first() {
        let inputs = paths("files");
        notice_rerun(output, &inputs);
        refuse_first_of_glob("-o", output, &inputs)?;
    }
    paths("with").iter().for_each(|other| notice_rest_of_glob(other, &paths("files")));
    for (id, option) in [("rejects", "--rejects"), ("save_plan", "--save-plan")] {
        let Some(path) = paths(id).pop() else {
            continue;
        };
        refuse_first_of_glob(option, &path, &paths("files"))?;
        let refuse = |what: &str| -> Result<()> {
            usage!("{option} {} is {what}: give it a file of its own", path.display())
        };
        let target = resolve(&path);
        let old = target.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            continue;
        }
        let identity = |file: &Metadata| (file.dev(), file.ino());
        let is_same = |other: std::io::Result<Metadata>| {
            other.is_ok_and(|other| old.as_ref().map(identity) == Some(identity(&other)))
        };
        for (other_option, other) in &outputs {
            let other = resolve(other);
            if target == other || is_same(other.metadata()) {
                return refuse(&format!("also the path of {other_option}"));
            } else if target.starts_with(&other) {
                return refuse(&format!("inside the path of {other_option}"));
            }
        }
        if own_descriptor(&target).is_none()
            && is_same(duplicate(std::io::stdout()).and_then(|file| file.metadata()))
        {
            return refuse("also standard output");
        }
        let is_input = |source: &Source| match &source.file {
            Some(file) => is_same(file.metadata()),
            None => is_same(source.path.metadata()),
        };
        let others = [paths("with"), paths("plan")].concat();
        if old.is_some()
            && (sources(&paths("files"))?.iter().any(is_input)
                || (!others.is_empty() && sources(&others)?.iter().any(is_input)))
        {
            return refuse("also an input");
        }
        outputs.push((option, path));
    }
    Ok(())
}

fn is_later_in_series(later: &Path, path: &Path) -> bool {
    let form = |path: &Path| {
        let bytes = path.as_os_str().as_encoded_bytes().iter().copied();
        Vec::from_iter(bytes.map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }))
    };
    later > path && form(later) == form(path)
}

/// In `--with seen-*.tsv`, the shell makes all but the first an input. Two days may be meant to be
/// compared, unless there is another input.
fn notice_rest_of_glob(other: &Path, inputs: &[PathBuf]) {
    let is_of_series = |input: &&PathBuf| is_later_in_series(input, other);
    if let Some(next) = inputs.iter().find(is_of_series)
        && (inputs.len() > 1 || pipe::is_anonymous(std::io::stdin()))
    {
        let next = next.display();
        notices::add(format!("--with takes one file or folder, so {next} was read as the input"));
    }
}

/// In `--rejects 2024-*.tsv`, the shell makes the first of the inputs an output.
fn refuse_first_of_glob(option: &str, path: &Path, inputs: &[PathBuf]) -> Result<()> {
    // With one input, it may well be the next step of a numbered series.
    if inputs.len() > 1
        && inputs.iter().all(|input| is_later_in_series(input, path))
        && path.is_file()
    {
        usage!(
            "{option} {} would replace what looks like the first of the inputs: give {option} a \
             name of its own, or remove that file",
            path.display()
        );
    }
    Ok(())
}

/// A result that is written into an input folder is counted again by the next run.
fn notice_rerun(output: &Path, inputs: &[PathBuf]) {
    let Ok(file) = output.canonicalize() else { return };
    let mut folders = inputs.iter().filter_map(|input| input.canonicalize().ok());
    if folders.any(|folder| {
        file != folder && file.starts_with(&folder) && !is_left_out(&file, |path| path == folder)
    }) {
        let name = output.display();
        notices::add(format!("{name} lies in an input folder, so what it held was read too"));
    }
}

/// Where an output leads. Creating it will report a path that leads nowhere.
fn resolve(path: &Path) -> PathBuf {
    let path = match path == Path::new("-") {
        true => Path::new("/dev/stdout"),
        false => path,
    };
    follow_links(path).unwrap_or_else(|_| path.into())
}
