//! Our own tools, as they appear in users' commands.

use std::path::Path;

/// The programs that are installed beside `mr-run`.
pub const OUR_TOOLS: [&str; 6] =
    ["mr-join", "mr-map", "mr-partition", "mr-reduce", "mr-seq", "mr-sort"];

const FILE_OPTIONS: [&str; 4] = ["-o", "--output", "--rejects", "--save-plan"];

/// The arguments of a command, if its program is one of ours.
pub fn our_arguments(words: &[String]) -> Option<&[String]> {
    let (program, arguments) = words.split_first()?;
    OUR_TOOLS.iter().any(|tool| Path::new(program).ends_with(tool)).then_some(arguments)
}

/// Each option with which one of our tools writes a file, and its path. Devices are left out.
pub fn written_files(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let arguments = our_arguments(words).unwrap_or_default();
    let pairs = arguments.iter().enumerate().filter_map(|(index, word)| {
        word.split_once('=').or_else(|| Some((&word[..], &arguments.get(index + 1)?[..])))
    });
    pairs.filter(|(option, path)| {
        FILE_OPTIONS.contains(option) && *path != "-" && !path.starts_with("/dev/")
    })
}

/// The words of each command, where a script is one pipeline and so runs them all, in one folder.
pub(super) fn pipeline(script: &str) -> Option<Vec<Vec<String>>> {
    let (mut quote, mut is_pipeline) = (None, true);
    let commands = script.trim().split(|c| {
        match quote {
            None if c == '\'' || c == '"' => quote = Some(c),
            None => is_pipeline &= !";&(`\n".contains(c),
            Some(_) => quote = quote.filter(|&opening| opening != c),
        }
        quote.is_none() && c == '|'
    });
    let words = commands.map(|text| shell_words::split(text).ok().filter(|it| !it.is_empty()));
    words.collect::<Option<_>>().filter(|_| is_pipeline)
}
