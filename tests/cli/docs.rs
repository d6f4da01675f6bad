//! Runs the `console` blocks of the README and the docs, and compares what they print.
//!
//! The blocks of one page share a folder, which starts as a copy of `tests/data`.

use std::path::Path;

use itertools::Itertools;

use crate::sandbox::Sandbox;

/// Each `$ command` of a page, with its continuation lines, and the text that follows it.
fn examples(page: &str) -> Vec<(String, String)> {
    let mut examples: Vec<(String, String)> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        let mut is_continued = false;
        for line in block.lines().take_while(|line| *line != "```") {
            let is_command = is_continued || line.starts_with("$ ");
            if is_command && !is_continued {
                examples.push(Default::default());
            }
            let (command, output) = examples.last_mut().expect("a block starts with a command");
            let text = if is_command { command } else { output };
            *text += line.strip_prefix("$ ").unwrap_or(line);
            *text += "\n";
            is_continued = is_command && line.ends_with(['|', '\\']);
        }
    }
    examples
}

#[test]
fn the_examples_print_what_they_show() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([root.join("README.md")])
        .filter(|path| path.extension().is_some_and(|suffix| suffix == "md"));
    let (mut count, mut wrong) = (0, Vec::new());
    for page in pages {
        let sandbox = Sandbox::new();
        sandbox.output("cp -r \"$DATA\"/. . && ln -s \"$DATA/../../scripts\" scripts");
        for (command, expected) in examples(&std::fs::read_to_string(&page).unwrap()) {
            let run = sandbox.run(&format!("exec 2>&1; {command}"));
            let printed = String::from_utf8_lossy(&run.get_output().stdout);
            if printed != expected {
                wrong.push(format!(
                    "{}: {command}prints:\n{printed}and not:\n{expected}",
                    page.display()
                ));
            }
            count += 1;
        }
    }
    assert!(count > 0 && wrong.is_empty(), "{}", wrong.iter().join("\n"));
}
