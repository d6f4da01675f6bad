//! The variables that a task's commands get, on top of those they inherit.

use std::collections::BTreeMap;
use std::env;
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use super::Job;
use super::renamed::old_name;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$([A-Za-z_][A-Za-z0-9_]*)").expect("a valid pattern"));

impl Job {
    /// `phase` is `map` or `reduce`. `task` holds the task's own properties, such as
    /// `mapreduce.task.partition`. Each property is exported under its old name too.
    pub fn environment(
        &self,
        phase: &str,
        task: &[(&str, String)],
    ) -> Result<BTreeMap<String, String>> {
        let mut properties = self.properties.clone();
        for (name, value) in task {
            properties.set(name, value);
        }
        let limit = properties.number::<i64>("stream.jobconf.truncate.limit")?;
        let limit = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);

        let mut variables = self.container_variables(phase)?;
        for name in properties.names() {
            let value = properties.get(name)?.unwrap_or_default();
            for name in old_name(name).into_iter().chain([name]) {
                let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                variables.insert(name, value.chars().take(limit).collect());
            }
        }
        variables.extend(self.command_variables());
        Ok(variables)
    }

    /// What `-cmdenv` sets.
    pub(super) fn command_variables(&self) -> impl Iterator<Item = (String, String)> {
        let settings = self.cmdenv.iter().filter_map(|setting| setting.split_once('='));
        settings.map(|(name, value)| (name.to_owned(), value.to_owned()))
    }

    /// `mapreduce.PHASE.env=A=1,B=$PATH` and `mapreduce.PHASE.env.C=3`.
    fn container_variables(&self, phase: &str) -> Result<BTreeMap<String, String>> {
        let property = format!("mapreduce.{phase}.env");
        let list = self.properties.get(&property)?.or(self.properties.get("mapred.child.env")?);
        let mut variables: BTreeMap<_, _> = list
            .iter()
            .flat_map(|list| list.split(','))
            .filter_map(|setting| setting.split_once('='))
            .map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
            .collect();
        for name in self.properties.names() {
            if let Some(variable) = name.strip_prefix(&format!("{property}.")) {
                variables
                    .insert(variable.to_owned(), self.properties.get(name)?.unwrap_or_default());
            }
        }
        for value in variables.values_mut().filter(|value| value.contains('$')) {
            let inherited = |name: &Captures| env::var(&name[1]).unwrap_or_default();
            *value = REFERENCE.replace_all(value, inherited).into_owned();
        }
        Ok(variables)
    }
}

#[cfg(test)]
mod tests {
    use crate::job::test_job;

    #[test]
    fn properties_and_cmdenv() {
        let job = test_job(
            "-D my-own.name=p${mapred.task.partition} -D beaten=1 -cmdenv beaten=2 -cmdenv 'A=x y=z' \
             -D mapreduce.map.env=M=1,N=$MR_NOT_SET:n -D mapreduce.map.env.O=a,b \
             -D mapreduce.reduce.env=R=1",
        );
        let task = [("mapreduce.task.partition", "7".to_owned())];
        let variables = job.unwrap().environment("map", &task).unwrap();
        for (name, value) in [
            ("my_own_name", "p7"),
            ("mapreduce_task_partition", "7"),
            ("mapred_task_partition", "7"),
            ("mapreduce_job_reduces", "1"),
            ("beaten", "2"),
            ("A", "x y=z"),
            ("M", "1"),
            ("N", ":n"),
            ("O", "a,b"),
        ] {
            assert_eq!(variables[name], value);
        }
        assert!(!variables.contains_key("R"));
    }
}
