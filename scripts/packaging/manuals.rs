//! Writes the man pages and shell completions into a `share` folder, from the clap definitions.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_complete::Shell;

fn main() -> Result<()> {
    let share = PathBuf::from(std::env::args_os().nth(1).context("usage: manuals SHARE_FOLDER")?);
    let folder = |name: &str| std::fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    for mut command in mr_tools::cli::commands() {
        let name = command.get_name().to_owned();
        clap_mangen::generate_to(with_examples_last(command.clone()), folder("man/man1")?)?;
        for (shell, path) in [
            (Shell::Bash, folder("bash-completion/completions")?.join(&name)),
            (Shell::Zsh, folder("zsh/vendor-completions")?.join(format!("_{name}"))),
            (Shell::Fish, folder("fish/vendor_completions.d")?.join(format!("{name}.fish"))),
        ] {
            clap_complete::generate(shell, &mut command, &name, &mut std::fs::File::create(path)?);
        }
    }
    Ok(())
}

/// `--help` opens with examples, but a man page shows only what comes after the options.
fn with_examples_last(command: clap::Command) -> clap::Command {
    let parts = [command.get_after_help(), command.get_before_help()];
    let text: Vec<String> = parts.into_iter().flatten().map(ToString::to_string).collect();
    command.after_help(text.join("\n\n"))
}
