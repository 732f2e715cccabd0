//! This folder holds the test sets' sentences, the systems that translate them, the store of their
//! translations, and the one driver that fills that store for a run or for a comparison.

mod cache_key;
mod driver;
mod set;
mod store;
mod systems;

pub use driver::{RunToTest, StoreOwner, TestDriver};
pub use set::TestSet;
pub use store::{Output, TestOutputs, TestStore};
pub use systems::{TestSystems, check_line_numbers};
