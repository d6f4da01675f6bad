//! A reducer that is given as the combiner too, where that counts counts or averages averages.

use std::path::Path;

use anyhow::{Result, bail};

use super::Step;

/// Taken twice, these give another result.
#[rustfmt::skip]
const NOT_REPEATABLE: [&str; 9] = [
    "--count", "--count-distinct", "--mean", "--median", "--mode", "--quantile", "--stdev",
    "--unique", "--var",
];

/// Those options, where a step is just `mr-reduce` on plain records.
fn summaries(step: &Step) -> Vec<&str> {
    let [words] = step.commands() else { return Vec::new() };
    let options = words[1..].iter().filter_map(|word| word.split('=').next());
    let has_states = options.clone().any(|option| ["--partial", "--merge"].contains(&option));
    match &words[..] {
        _ if has_states || !Path::new(&words[0]).ends_with("mr-reduce") => Vec::new(),
        [_] => vec!["--count"],
        _ => options.filter(|option| NOT_REPEATABLE.contains(option)).collect(),
    }
}

pub fn check_combiner(combiner: &Step, reducer: &Step) -> Result<()> {
    let later = summaries(reducer);
    match summaries(combiner).into_iter().find(|option| later.contains(option)) {
        Some(option) => bail!(
            "the reducer would take {option} of the combiner's results, not of the records: leave \
             out -combiner, or end the mapper with mr-reduce --partial and give the reducer --merge"
        ),
        None => Ok(()),
    }
}
