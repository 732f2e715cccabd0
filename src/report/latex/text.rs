//! This file escapes text for LaTeX.

/// Escapes a text so that LaTeX prints it as it stands. No character is read as a command, and none
/// merges with its neighbour into another sign, as `--` would into a dash.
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
        '‡' => "$^\\ddagger$".to_owned(),
        _ if letter.is_control() => " ".to_owned(),
        _ => letter.to_string(),
    };
    let source: String = text.chars().map(escape).collect();
    // Hyphens are parted twice, since one pass leaves a pair in every run of three or more.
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
