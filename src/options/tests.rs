//! These tests check the settings that typed command lines give.

use super::*;
use crate::run::Settings;
use crate::search::Strategy;
use crate::util::error::Result;
use clap::{CommandFactory, Parser};

#[derive(Parser)]
struct SharedOptions {
    #[command(flatten)]
    system: DecoderOptions,
    #[command(flatten)]
    scoring: ScoringOptions,
    #[command(flatten)]
    method: MethodOptions,
    #[command(flatten)]
    stop: StopOptions,
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    ["pmo"].into_iter().chain(line.split_whitespace())
}

fn parse(line: &str) -> SharedOptions {
    SharedOptions::try_parse_from(words(line)).unwrap()
}

fn given(line: &str) -> Given {
    let command = SharedOptions::command();
    let matches = command.clone().try_get_matches_from(words(line)).unwrap();
    Given::of(&command, &matches)
}

fn apply(line: &str, settings: &mut Settings) -> Result<()> {
    let options = parse(line);
    options.system.apply(settings)?;
    options.scoring.apply(settings)?;
    options.method.apply(&mut settings.method)?;
    options.stop.apply(settings);
    Ok(())
}

#[test]
fn options_that_are_left_out_keep_their_stored_values() {
    let mut stored = Settings::default();
    apply(
        "--metrics bleu,ter --seed 7 --decodes 9 --jobs 3",
        &mut stored,
    )
    .unwrap();
    let mut resumed = stored.clone();
    apply("", &mut resumed).unwrap();
    assert_eq!(resumed, stored);
    apply("--iterations 11", &mut resumed).unwrap();
    assert_eq!(resumed.stop.decodes, Some(12));
    assert_eq!(resumed.method.seed, 7);
}

#[test]
fn only_options_about_the_method_imply_a_strategy() {
    let cases = [
        ("--iterations 3 --patience 2 --select 1", None),
        ("--optimizer mert", Some(Strategy::Paper)),
        ("--optimizer mert --batches 2", Some(Strategy::Online)),
        ("--optimizer mert --strategy online", Some(Strategy::Online)),
    ];
    for (line, strategy) in cases {
        assert!(parse(line).method.implied_strategy() == strategy, "{line}");
    }
}

#[test]
fn another_backend_drops_the_stored_flags_of_the_queue() {
    let mut settings = Settings::default();
    apply("--backend slurm --queue-flags --mem=8G", &mut settings).unwrap();
    assert_eq!(
        settings.system.execution().unwrap().queue_flags,
        ["--mem=8G"]
    );
    apply("--backend local", &mut settings).unwrap();
    assert!(settings.system.execution().unwrap().queue_flags.is_empty());
}

#[test]
fn a_faulty_declaration_of_a_metric_is_refused() {
    let cases = [
        ("--external qe", "does not declare"),
        ("--external bleu=mine", "built-in metric"),
        ("--external qe=one --external QE=other", "two commands"),
    ];
    for (line, problem) in cases {
        let error = apply(line, &mut Settings::default()).unwrap_err();
        assert!(error.problem().contains(problem), "{line}: {error}");
    }
}

#[test]
fn a_group_holds_its_own_options_and_those_that_it_flattens() {
    let given = given("--seed 2 --jobs 3 --nbest 5");
    assert!(given.in_group::<DecoderOptions>().has("--jobs"));
    assert!(given.in_group::<DecoderOptions>().has("--nbest"));
    assert!(!given.in_group::<ClusterOptions>().has("--nbest"));
    assert!(
        given
            .in_group::<StopOptions>()
            .refuse("here", "leave it out")
            .is_ok()
    );
}

#[test]
fn a_refusal_lists_the_options_in_the_order_of_their_declaration() {
    let given = given("--decodes 2 --seed 2 --jobs 3");
    let unused = given
        .in_group::<StopOptions>()
        .and(given.among(&["--jobs", "--retries"]));
    let error = unused.refuse("here", "leave them out").unwrap_err();
    assert_eq!(error.problem(), "--jobs, --decodes have no effect here");
}
