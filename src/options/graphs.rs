//! These options have the decoder write its search graphs.

use crate::graph::DEFAULT_EDGES_PER_WORD;
use crate::system::SystemSettings;
use crate::util::error::Result;
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "System")]
pub struct GraphOptions {
    /// Also learn from Moses' search graphs, by drawing paths from them under each new fit
    #[arg(long)]
    hypergraphs: bool,
    /// The same, with each graph pruned to this many edges a word [default: 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    hypergraph_edges: Option<u32>,
}

impl GraphOptions {
    pub fn are_wanted(&self) -> bool {
        self.hypergraphs || self.hypergraph_edges.is_some()
    }

    pub fn edges(&self) -> Option<usize> {
        self.hypergraph_edges.map(|edges| edges as usize)
    }

    pub fn apply_to_system(&self, system: &mut SystemSettings) -> Result<()> {
        if self.are_wanted() {
            let edges = &mut system.moses_mut()?.graph_edges;
            *edges = self.edges().or(*edges).or(Some(DEFAULT_EDGES_PER_WORD));
        }
        Ok(())
    }
}
