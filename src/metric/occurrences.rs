//! This file finds the positions of a word in a sentence.

use crate::text::Token;

const END: usize = usize::MAX;

/// These linked lists record where each token occurs in a sentence.
#[derive(Default)]
pub struct Occurrences {
    first: Vec<usize>,
    next: Vec<usize>,
}

impl Occurrences {
    pub fn index(&mut self, tokens: &[Token], vocabulary_size: usize) {
        self.first.clear();
        self.first.resize(vocabulary_size, END);
        self.next.resize(tokens.len(), END);
        for (position, &token) in tokens.iter().enumerate().rev() {
            self.next[position] = std::mem::replace(&mut self.first[token as usize], position);
        }
    }

    /// Lists the positions of a token, in ascending order.
    pub fn of(&self, token: Token) -> impl Iterator<Item = usize> {
        self.from(Some(self.first[token as usize]))
    }

    /// Lists this position, and the later positions of the same token.
    pub fn from(&self, first: Option<usize>) -> impl Iterator<Item = usize> {
        let present = |position: usize| {
            if position == END {
                None
            } else {
                Some(position)
            }
        };
        std::iter::successors(first.and_then(present), move |&position| {
            present(self.next[position])
        })
    }

    pub fn first(&self, token: Token) -> Option<usize> {
        self.of(token).next()
    }
}
