//! This file escapes text for LaTeX.

/// Keeps every character from being read as a command, or as a part of a ligature that is another
/// sign.
pub fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' | '>' | '|' => format!("${{{letter}}}$"),
        '[' | ']' | '*' | '`' => format!("{{{letter}}}"),
        '−' => "$-$".to_owned(),
        '±' => "$\\pm$".to_owned(),
        '×' => "$\\times$".to_owned(),
        '†' => "$^\\dagger$".to_owned(),
        _ if letter.is_control() => " ".to_owned(),
        _ => letter.to_string(),
    };
    let source: String = text.chars().map(escape).collect();
    // One pass leaves a pair of hyphens in every longer run of them.
    source.replace("--", "-{}-").replace("--", "-{}-")
}

/// Escapes a text, and lets a line break inside any long word of it, such as a signature.
pub fn breakable(text: &str) -> String {
    let words: Vec<String> = text.split(' ').map(breakable_word).collect();
    words.join(" ")
}

fn breakable_word(word: &str) -> String {
    const MAX_UNBROKEN_LETTERS: usize = 20;
    if word.chars().count() <= MAX_UNBROKEN_LETTERS {
        return escaped(word);
    }
    let mut pieces = Vec::new();
    for part in word.split_inclusive(['|', '/', '+']) {
        let letters: Vec<char> = part.chars().collect();
        for piece in letters.chunks(MAX_UNBROKEN_LETTERS) {
            pieces.push(escaped(&String::from_iter(piece)));
        }
    }
    pieces.join("\\allowbreak{}")
}
