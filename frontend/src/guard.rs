//! Puts every file on the command line through the output guard, before any command runs.
//!
//! An argument's type says what is done with it: an [`Output`] is written, and a `PathBuf` is read.
//! So a new flag is covered without a word here.

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, ValueHint};
use twinstep_hle::files::{Guard, Output, Role};

pub fn check(mut command: &Command, mut matches: &ArgMatches) -> twinstep_hle::Result<()> {
    let mut guard = Guard::default();
    loop {
        command.get_arguments().for_each(|argument| add(&mut guard, argument, matches));
        let inner = matches.subcommand();
        match inner.and_then(|(name, inner)| Some((command.find_subcommand(name)?, inner))) {
            Some(subcommand) => (command, matches) = subcommand,
            None => return guard.check(),
        }
    }
}

fn add(guard: &mut Guard, argument: &Arg, matches: &ArgMatches) {
    let id = argument.get_id().as_str();
    let label = argument.get_long().map_or_else(|| id.to_uppercase(), |long| format!("--{long}"));
    for output in values::<Output>(matches, id) {
        guard.add(
            if id == "save_state" { Role::StateToSave } else { Role::Output },
            &label,
            output,
        );
    }
    for input in values::<PathBuf>(matches, id) {
        let role = match id {
            "card1" | "card2" => Role::Card,
            "input" => Role::Script,
            "load_state" => Role::StateToLoad,
            "captures" | "replay" => Role::Cases,
            _ if input.as_os_str() == twinstep_hle::DEMO => continue,
            _ => Role::Input,
        };
        guard.add(role, &label, input);
    }
}

/// None, if the argument has another type.
fn values<'a, T: Clone + Send + Sync + 'static>(
    matches: &'a ArgMatches,
    id: &str,
) -> impl Iterator<Item = &'a T> {
    matches.try_get_many(id).ok().flatten().into_iter().flatten()
}

fn is_output(argument: &Arg) -> bool {
    argument.get_value_parser().type_id() == std::any::TypeId::of::<Output>()
}

/// Has shells complete an output as a path, as they do a `PathBuf`.
pub fn with_path_hints(command: Command) -> Command {
    command
        .mut_args(|it| if is_output(&it) { it.value_hint(ValueHint::FilePath) } else { it })
        .mut_subcommands(with_path_hints)
}

#[test]
fn a_flag_whose_help_says_that_it_writes_a_file_is_an_output() {
    let (mut commands, mut outputs) = (vec![<crate::Cli as clap::CommandFactory>::command()], 0);
    while let Some(command) = commands.pop() {
        commands.extend(command.get_subcommands().cloned());
        for argument in command.get_arguments() {
            let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
            let writes = ["Write", "Also write", "Where --"].iter().any(|it| help.starts_with(it));
            let is_read =
                argument.get_value_parser().type_id() == std::any::TypeId::of::<PathBuf>();
            assert!(!(writes && is_read), "{} {}", command.get_name(), argument.get_id());
            outputs += usize::from(is_output(argument));
        }
    }
    assert!(outputs >= 13, "{outputs}");
}
