//! The names that users type.

/// The name of a choice on the command line.
pub fn name_of(choice: &impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// The remedy for a mistyped name: the nearest known one, or else the whole list.
pub fn suggest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let distance = |name: &&String| strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase());
    match known.iter().min_by_key(distance) {
        Some(nearest) if distance(&nearest) <= 1 + typed.len() / 3 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("choose from {}", known.join(", ")),
        None => "leave it out".to_owned(),
    }
}
