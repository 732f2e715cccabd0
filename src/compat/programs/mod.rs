//! This folder stands in for Moses' tuning programs. They run the methods in their textbook form,
//! as Moses' driver expects.

pub mod evaluator;
pub mod extractor;
pub mod kbmira;
pub mod megam;
pub mod mert;
pub mod output;
pub mod pro;
pub mod sentence_bleu;
