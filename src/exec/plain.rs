//! A script that is one program and its arguments needs no bash, whose start-up takes longer than
//! most programs do on a small input.

use std::env;
use std::fs::File;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::sys::file::is_program;

/// Bash does not run the programs of these names.
const BUILT_IN: [&str; 6] = ["echo", "kill", "printf", "pwd", "test", "time"];

/// The words of a script in which nothing but spaces and single quotes means anything to bash.
fn plain_words(script: &str) -> Option<Vec<String>> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " _-+.,:/=@".contains(c);
    let mut unquoted = script.split('\'').step_by(2);
    unquoted.all(|text| text.chars().all(is_plain)).then(|| shell_words::split(script).ok())?
}

fn find_program(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(PathBuf::from(name)).filter(|path| is_program(path));
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| is_program(path))
}

#[derive(Clone)]
pub struct Plain {
    program: PathBuf,
    name: String,
    arguments: Vec<String>,
}

impl Plain {
    /// What bash would run for `script`, where that is certain.
    pub fn of(script: &str) -> Option<Self> {
        let mut words = plain_words(script)?.into_iter();
        let name = words.next()?;
        let definitions = ["BASH_ENV", &format!("BASH_FUNC_{name}%%")];
        let may_be_defined = definitions.iter().any(|variable| env::var_os(variable).is_some());
        if may_be_defined || name.contains('=') || BUILT_IN.contains(&name.as_str()) {
            return None;
        }
        // Bash knows what to do with a script, and what to say about a broken one.
        let (program, mut magic) = (find_program(&name)?, [0; 4]);
        File::open(&program).ok()?.read_exact(&mut magic).ok()?;
        (magic == *b"\x7fELF").then(|| Plain { program, name, arguments: words.collect() })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg0(&self.name).args(&self.arguments);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_program_and_its_words_do_without_bash() {
        let command = Plain::of(r#"cat  -n '$1 "|" \t'x ''"#).unwrap().command();
        assert!(command.get_args().eq(["-n", r#"$1 "|" \tx"#, ""]));
        let others = ["cat $x", "cat *", "cat ~", "cat\ncat", "cat 'a", "cat #", r"cat \'$x\'"];
        for script in others.iter().chain(&["", "A=1 cat", "exit 3", "time cat", "no-such-one"]) {
            assert!(Plain::of(script).is_none(), "{script}");
        }
    }
}
