//! Text for LaTeX: its escaping, and its width.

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
    text.chars()
        .map(escape)
        .collect::<String>()
        .replace("--", "-{}-")
        .replace("--", "-{}-")
}

/// As `escaped`, but a line may break inside a word that could be too long for one, such as a
/// signature.
pub fn breakable(text: &str) -> String {
    const LONG: usize = 20;
    let of_word = |word: &str| {
        if word.chars().count() <= LONG {
            return escaped(word);
        }
        let parts = word
            .split_inclusive(['|', '/', '+'])
            .map(|part| Vec::from_iter(part.chars()));
        let pieces =
            parts.flat_map(|part| part.chunks(LONG).map(String::from_iter).collect::<Vec<_>>());
        pieces
            .map(|piece| escaped(&piece))
            .collect::<Vec<_>>()
            .join("\\allowbreak{}")
    };
    text.split(' ').map(of_word).collect::<Vec<_>>().join(" ")
}

/// In points, and not below the width in Computer Modern, which is wider than the Times of ACL
/// papers.
pub fn width(text: &str, size: f64) -> f64 {
    let ems = |letter: char| match letter {
        '.' | ',' | 'i' | 'l' | '\'' | '|' | '[' | ']' => 0.28,
        ' ' | '-' | 'f' | 'j' => 0.34,
        ':' | ';' | '!' | '(' | ')' | 'r' | 's' | 't' | 'I' => 0.4,
        'c' | 'e' | 'z' => 0.45,
        '0'..='9' | 'a' | 'g' | 'o' | '/' | '_' => 0.5,
        'w' | 'B' | 'C' | 'E' | 'F' | 'J' | 'L' | 'P' | 'S' | 'T' | 'Z' => 0.73,
        'm' | '%' | '#' => 0.84,
        'a'..='z' => 0.56,
        'M' | 'W' => 1.03,
        '\0'..='~' | '−' | '±' => 0.79,
        _ => 1.03,
    };
    // Its smaller sizes are drawn wider: by 3% at 9 points, 6% at 8, and 22% at 6.
    let widening = if size < 8.0 {
        1.25
    } else {
        1.0 + 0.035 * (10.0 - size)
    };
    size * widening * text.chars().map(ems).sum::<f64>()
}

pub fn longest_word(text: &str, size: f64) -> f64 {
    text.split(' ')
        .map(|word| width(word, size))
        .fold(0.0, f64::max)
}

/// Lines no wider than `room`. A word is cut only if it is wider than that.
pub fn wrapped(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    for word in text.split(' ') {
        if !line.is_empty() && width(&format!("{line} {word}"), size) > room {
            lines.push(std::mem::take(&mut line));
        } else if !line.is_empty() {
            line.push(' ');
        }
        for letter in word.chars() {
            if !line.is_empty() && width(&format!("{line}{letter}"), size) > room {
                lines.push(std::mem::take(&mut line));
            }
            line.push(letter);
        }
    }
    lines.push(line);
    lines
}
