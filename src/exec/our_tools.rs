//! Our own tools, as they appear in users' commands.

use std::path::Path;

/// The programs that are installed beside `mr-run`.
pub const OUR_TOOLS: [&str; 6] =
    ["mr-join", "mr-map", "mr-partition", "mr-reduce", "mr-seq", "mr-sort"];

const FILE_OPTIONS: [&str; 3] = ["--output", "--rejects", "--save-plan"];
/// Short options that take no value, and so may stand before another in one word.
const FLAGS: [char; 13] = ['H', 'V', 'b', 'f', 'g', 'h', 'm', 'n', 'q', 'r', 's', 'u', 'w'];

/// A command that runs one of our tools.
#[derive(Clone, Copy)]
pub struct OurCommand<'a> {
    pub tool: &'static str,
    pub arguments: &'a [String],
}

impl<'a> OurCommand<'a> {
    pub fn of(words: &'a [String]) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let tool = OUR_TOOLS.into_iter().find(|tool| Path::new(program).ends_with(tool))?;
        Some(OurCommand { tool, arguments })
    }

    /// Each word, with what would be its value if it were an option.
    fn options(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.arguments.iter().enumerate().map(move |(index, word)| {
            let next = self.arguments.get(index + 1).map_or("", String::as_str);
            word.split_once('=').unwrap_or((word, next))
        })
    }

    pub fn has(self, wanted: &str) -> bool {
        self.options().any(|(option, _)| option == wanted)
    }

    pub fn skips_lines(self) -> bool {
        self.options().any(|(option, count)| option == "--skip" && count != "0")
    }

    /// Whether it takes its first line for a header. `MR_HEADER` may make that the default.
    pub fn reads_header(self, is_default: bool) -> bool {
        let is_header = |option: &str| {
            let flags = option.strip_prefix('-').unwrap_or_default().trim_start_matches(['q', 'w']);
            flags.starts_with('H') || ["--header", "--drop-header"].contains(&option)
        };
        (is_default || self.options().any(|(option, _)| is_header(option)))
            && !self.has("--no-header")
    }

    /// Whether it seems to read a file, in place of standard input.
    pub fn names_input(self) -> bool {
        let is_other = |word: &String| self.options().any(|it| it == ("--with", word));
        self.arguments.iter().any(|word| Path::new(word).is_file() && !is_other(word))
    }

    pub fn prints_binary(self) -> bool {
        self.options().any(|(option, value)| {
            option == "--compress" || option == "--to" && value.eq_ignore_ascii_case("seq")
        })
    }

    /// The paths that it writes, devices aside.
    pub fn written_files(self) -> impl Iterator<Item = &'a str> {
        let is_output =
            |it: &str| it.strip_prefix('-').is_some_and(|it| it.trim_start_matches(FLAGS) == "o");
        self.options()
            .filter(move |(option, _)| FILE_OPTIONS.contains(option) || is_output(option))
            .map(|(_, path)| path)
            .filter(|path| *path != "-" && *path != ">" && !path.starts_with("/dev/"))
    }
}

/// Roughly, the words of each command of a script, from its program on.
pub(super) fn commands(script: &str) -> Vec<Vec<String>> {
    let mut quote = None;
    let commands = script.split(|c| {
        quote = match quote {
            None => Some(c).filter(|c| "'\"".contains(*c)),
            Some(opening) => (opening != c).then_some(opening),
        };
        quote.is_none() && "|;&(\n".contains(c)
    });
    let words = |text| shell_words::split(text).unwrap_or_default().into_iter();
    commands.map(|text| words(text).skip_while(|word| word.contains('=')).collect()).collect()
}
