//! This file parses and evaluates the formula that scores an external metric's summed statistics:
//! `f1(hits, found, wanted) = 2*hits/(found+wanted)`.
//!
//! pmo evaluates the formula itself instead of asking the metric's program. A fit scores millions
//! of sums, and a report scores thousands more at a time when the program may no longer exist.

use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::limits;
use crate::util::names::suggest;
use regex::Regex;
use std::sync::LazyLock;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9.]+([eE][-+]?[0-9]+)?|\w+|\S").expect("a fixed pattern"));

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const OF_ONE: [(&str, Unary); 4] = [
    ("exp", f64::exp),
    ("log", f64::ln),
    ("sqrt", f64::sqrt),
    ("abs", f64::abs),
];
const OF_SEVERAL: [(&str, Binary); 2] = [("min", f64::min), ("max", f64::max)];
/// Each row has an operator's symbol, how tightly it binds on its left and on its right, and its
/// function.
const OPERATORS: [(&str, u8, u8, Binary); 5] = [
    ("+", 1, 2, |a, b| a + b),
    ("-", 1, 2, |a, b| a - b),
    ("*", 2, 3, |a, b| a * b),
    ("/", 2, 3, |a, b| a / b),
    ("^", 3, 3, f64::powf),
];
/// Only `^` binds more tightly than a sign.
const SIGN: u8 = 3;
const EXAMPLE: &str = "'f1(hits, found, wanted) = 2 * hits / (found + wanted)'";

enum Expression {
    Number(f64),
    Statistic(usize),
    Unary(Unary, Box<Expression>),
    Binary(Binary, Box<[Expression; 2]>),
}

impl Expression {
    fn value(&self, sums: &[f64]) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Statistic(column) => sums[*column],
            Self::Unary(function, term) => function(term.value(sums)),
            Self::Binary(function, terms) => function(terms[0].value(sums), terms[1].value(sums)),
        }
    }
}

struct FormulaParser<'a> {
    /// These tokens are still to be read.
    tokens: &'a [&'a str],
    statistics: &'a [&'a str],
    depth: usize,
}

impl FormulaParser<'_> {
    /// Consumes the next token if it is this one, and tells whether it was.
    fn takes(&mut self, token: &str) -> bool {
        self.tokens.first() == Some(&token) && self.tokens.split_off_first().is_some()
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = self.tokens.first().map_or("the end".to_owned(), |token| {
            format!("`{}`", excerpt(token))
        });
        Error::new(format!("the formula has {found} in the place of {wanted}")).remedy(
            "write it with numbers, the statistics' names, + - * / ^, brackets, exp, log, sqrt, \
             abs, min and max",
        )
    }

    /// Reads up to an operator that binds less tightly than `least`.
    fn expression(&mut self, least: u8) -> Result<Expression> {
        self.depth += 1;
        if self.depth > limits::FORMULA_DEPTH {
            refuse!(
                format!(
                    "the formula is nested more deeply than the limit of {}",
                    limits::FORMULA_DEPTH
                ),
                "use fewer brackets"
            );
        }
        let mut left = self.operand()?;
        while let Some(&(.., right, operator)) = OPERATORS
            .iter()
            .find(|(symbol, binding, ..)| *binding >= least && self.takes(symbol))
        {
            left = Expression::Binary(operator, Box::new([left, self.expression(right)?]));
        }
        self.depth -= 1;
        Ok(left)
    }

    fn closed(&mut self, term: Expression) -> Result<Expression> {
        if self.takes(")") {
            Ok(term)
        } else {
            Err(self.unexpected("`)`"))
        }
    }

    fn operand(&mut self) -> Result<Expression> {
        if self.takes("-") {
            return Ok(Expression::Unary(
                |value| -value,
                Box::new(self.expression(SIGN)?),
            ));
        } else if self.takes("(") {
            return self.expression(0).and_then(|term| self.closed(term));
        }
        match self.tokens {
            [name, "(", rest @ ..] if is_name(name) => {
                self.tokens = rest;
                self.call(name)
            }
            [name, rest @ ..] if is_name(name) => {
                self.tokens = rest;
                self.statistic(name)
            }
            tokens => {
                let Some(Ok(number)) = tokens.first().map(|first| first.parse()) else {
                    return Err(self.unexpected("a number or a name"));
                };
                self.tokens = &tokens[1..];
                Ok(Expression::Number(number))
            }
        }
    }

    fn statistic(&self, name: &str) -> Result<Expression> {
        match self.statistics.iter().position(|known| *known == name) {
            Some(column) => Ok(Expression::Statistic(column)),
            None => refuse!(
                format!("the formula has no statistic `{}`", excerpt(name)),
                format!("{}", suggest(name, self.statistics))
            ),
        }
    }

    /// Reads the arguments and the closing bracket.
    fn call(&mut self, name: &str) -> Result<Expression> {
        let mut term = self.expression(0)?;
        if let Some(&(_, function)) = OF_ONE.iter().find(|(known, _)| *known == name) {
            return self.closed(Expression::Unary(function, Box::new(term)));
        }
        let Some(&(_, function)) = OF_SEVERAL.iter().find(|(known, _)| *known == name) else {
            refuse!(
                format!("a formula has no function `{}`", excerpt(name)),
                "choose from exp, log, sqrt, abs, min, max"
            )
        };
        while self.takes(",") {
            term = Expression::Binary(function, Box::new([term, self.expression(0)?]));
        }
        self.closed(term)
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic)
        && word
            .chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_')
}

pub struct Formula {
    /// This is the name of the formula's metric, in lower case.
    pub name: String,
    /// This is the whole formula as it was typed, without white space.
    pub typed: String,
    /// The program gives this many statistics.
    pub statistics: usize,
    term: Expression,
}

impl Formula {
    pub fn parse(typed: &str) -> Result<Self> {
        let parts = typed.split_once('=').and_then(|(head, body)| {
            let (name, statistics) = head.trim().strip_suffix(')')?.split_once('(')?;
            Some((
                name.trim(),
                statistics.split(',').map(str::trim).collect::<Vec<_>>(),
                body,
            ))
        });
        let Some((name, statistics, body)) =
            parts.filter(|parts| parts.1.iter().all(|name| is_name(name)))
        else {
            refuse!(
                format!(
                    "`{}` does not name a metric, its statistics and their formula",
                    excerpt(typed)
                ),
                "write it as in {EXAMPLE}"
            )
        };
        let tokens: Vec<&str> = TOKEN.find_iter(body).map(|token| token.as_str()).collect();
        if statistics.len() > limits::STATISTICS || tokens.len() > limits::FORMULA_TOKENS {
            refuse!(
                format!(
                    "the formula has {} statistics and {} tokens, and the limits are {} and {}",
                    statistics.len(),
                    tokens.len(),
                    limits::STATISTICS,
                    limits::FORMULA_TOKENS
                ),
                "let the program add up what the formula only needs the sum of"
            );
        }
        if let Some(at) =
            (1..statistics.len()).find(|&at| statistics[..at].contains(&statistics[at]))
        {
            refuse!(
                format!(
                    "the formula names the statistic `{}` twice",
                    excerpt(statistics[at])
                ),
                "give each its own name"
            );
        }
        let mut parser = FormulaParser {
            tokens: &tokens,
            statistics: &statistics,
            depth: 0,
        };
        let term = parser.expression(0)?;
        if !parser.tokens.is_empty() {
            return Err(parser.unexpected("an operator"));
        }
        let typed = typed.split_whitespace().collect();
        Ok(Self {
            name: name.to_lowercase(),
            typed,
            statistics: statistics.len(),
            term,
        })
    }

    /// Evaluates the formula. The result is `None` if it is undefined, or too large to be a score.
    pub fn value(&self, sums: &[f64]) -> Option<f64> {
        let value = self.term.value(sums);
        if value.abs() < f64::from(limits::FEATURE_MAGNITUDE) {
            Some(value)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(body: &str) -> Option<f64> {
        Formula::parse(&format!("m(a, b_2, c) = {body}"))
            .unwrap()
            .value(&[2.0, 3.0, 0.0])
    }

    #[test]
    fn operators_bind_as_in_mathematics() {
        let cases = [
            ("1 + a * b_2", 7.0),
            ("10 - a - b_2", 5.0),
            ("12 / a / b_2", 2.0),
            ("12 / a * b_2", 18.0),
            ("a ^ b_2 ^ a", 512.0),
            ("-a ^ 2", -4.0),
            ("a ^ -1 * 4", 2.0),
            ("-a + b_2", 1.0),
            ("(1 + a) * -(b_2)", -9.0),
            ("1e+1 - .5", 9.5),
            ("min(b_2, 5, a) + max(c / c, 1)", 3.0),
            ("exp(log(c)) + sqrt(abs(-4))", 2.0),
        ];
        for (body, expected) in cases {
            assert_eq!(value(body), Some(expected), "{body}");
        }
        assert_eq!((value("c / c"), value("a / c")), (None, None));
    }

    #[test]
    fn the_deepest_formula_fits_on_the_stack() {
        assert_eq!(
            value(&format!("{}a", "-".repeat(limits::FORMULA_DEPTH - 2))),
            Some(2.0)
        );
        assert_eq!(
            value(&format!("a{}", "+c".repeat(limits::FORMULA_TOKENS / 2 - 1))),
            Some(2.0)
        );
        assert!(Formula::parse(&format!("m(a) = {}", "(".repeat(limits::FORMULA_TOKENS))).is_err());
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            ("m = a", "does not name"),
            ("m(a, a) = a", "twice"),
            ("m(hits) = hit", "did you mean `hits`"),
            ("m(a) = 2 a", "`a` in the place of an operator"),
            ("m(a) = a ** 2", "`*` in the place of a number"),
            ("m(a) = exp(a, 2)", "`,` in the place of `)`"),
            ("m(a) = ln(a)", "no function `ln`"),
            ("m(a) = 1.2.3", "`1.2.3`"),
            ("m(a) =", "the end"),
        ];
        for (typed, words) in cases {
            let message = Formula::parse(typed).err().unwrap().to_string();
            assert!(message.contains(words), "{message}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn any_text_is_read_or_refused_with_a_remedy(
            body in "(a|b|min\\(|exp\\(|[-+*/^(),.=eé ]|[0-9]){0,10}",
        ) {
            match Formula::parse(&format!("m(a,b)={body}")) {
                Ok(formula) => assert!(formula.value(&[1.0, 0.0]).is_none_or(f64::is_finite)),
                Err(error) => assert!(error.to_string().contains("remedy: "), "{error}"),
            }
        }
    }
}
