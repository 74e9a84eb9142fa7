//! nvprof's metric names, and what Nsight Compute measures in their place.

use crate::output::Table;
use serde::Serialize;
use std::{fmt, str::FromStr};

/// Always measured.
pub const DURATION: &str = "gpu__time_duration.sum";

pub const DEFAULT: &str = "achieved_occupancy,gld_efficiency,gst_efficiency,\
    gld_transactions_per_request,gst_transactions_per_request,gld_throughput,gst_throughput";

/// One of nvprof's metrics.
#[derive(Debug, PartialEq, Serialize)]
pub struct Classic {
    pub name: &'static str,
    /// Nsight Compute's metric.
    pub ncu: &'static str,
    /// Where Nsight Compute has no such ratio: the metric to divide by.
    pub divided_by: Option<&'static str>,
    pub meaning: &'static str,
}

const fn classic(name: &'static str, ncu: &'static str, meaning: &'static str) -> Classic {
    Classic {
        name,
        ncu,
        divided_by: None,
        meaning,
    }
}

const SHARED_LOADS: &str = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum";
const SHARED_STORES: &str = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum";

static CLASSICS: [Classic; 16] = [
    classic(
        "achieved_occupancy",
        "sm__warps_active.avg.pct_of_peak_sustained_active",
        "active warps, of the most that fit",
    ),
    classic(
        "gld_throughput",
        "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second",
        "global bytes loaded, used or not",
    ),
    classic(
        "gst_throughput",
        "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second",
        "global bytes stored, used or not",
    ),
    classic(
        "gld_efficiency",
        "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct",
        "bytes wanted, of the bytes loaded",
    ),
    classic(
        "gst_efficiency",
        "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct",
        "bytes written, of the bytes moved",
    ),
    classic(
        "gld_transactions",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
        "32-byte sectors loaded",
    ),
    classic(
        "gst_transactions",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
        "32-byte sectors stored",
    ),
    classic(
        "gld_transactions_per_request",
        "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio",
        "sectors for one warp's load",
    ),
    classic(
        "gst_transactions_per_request",
        "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_st.ratio",
        "sectors for one warp's store",
    ),
    classic(
        "shared_efficiency",
        "smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct",
        "shared bytes wanted, of the most that could move",
    ),
    classic(
        "shared_load_throughput",
        "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum.per_second",
        "shared load passes a second (not bytes)",
    ),
    classic(
        "shared_store_throughput",
        "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum.per_second",
        "shared store passes a second (not bytes)",
    ),
    classic(
        "shared_load_transactions",
        SHARED_LOADS,
        "shared load passes",
    ),
    classic(
        "shared_store_transactions",
        SHARED_STORES,
        "shared store passes",
    ),
    Classic {
        name: "shared_load_transactions_per_request",
        ncu: SHARED_LOADS,
        divided_by: Some("smsp__inst_executed_op_shared_ld.sum"),
        meaning: "passes for one warp's load; bank conflicts raise it",
    },
    Classic {
        name: "shared_store_transactions_per_request",
        ncu: SHARED_STORES,
        divided_by: Some("smsp__inst_executed_op_shared_st.sum"),
        meaning: "passes for one warp's store; bank conflicts raise it",
    },
];

/// A metric that the user asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Metric {
    Classic(&'static Classic),
    /// One of Nsight Compute's names. Without a suffix such as `.sum`, it gives several values.
    Native(String),
    /// `regex:`, `group:` and the like, which Nsight Compute expands.
    Pattern(String),
}

impl Metric {
    pub fn name(&self) -> &str {
        match self {
            Self::Classic(classic) => classic.name,
            Self::Native(name) | Self::Pattern(name) => name,
        }
    }

    /// What to ask Nsight Compute for.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        let (first, second) = match self {
            Self::Classic(classic) => (classic.ncu, classic.divided_by),
            Self::Native(name) | Self::Pattern(name) => (name.as_str(), None),
        };
        [first].into_iter().chain(second)
    }
}

impl FromStr for Metric {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match CLASSICS.iter().find(|classic| classic.name == text) {
            Some(classic) => Ok(Self::Classic(classic)),
            None if text.contains(':') => Ok(Self::Pattern(text.to_owned())),
            // Every name of Nsight Compute's starts with a hardware unit and two underscores.
            None if text.contains("__") => Ok(Self::Native(text.to_owned())),
            None => Err(
                "`cargo fatbin profile --list` shows the nvprof names that are known, \
                         and `ncu --query-metrics` those of Nsight Compute"
                    .to_owned(),
            ),
        }
    }
}

/// The report of `--list`.
#[derive(Serialize)]
pub struct Mapping {
    metrics: &'static [Classic],
}

pub const MAPPING: Mapping = Mapping { metrics: &CLASSICS };

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(["nvprof", "Meaning, and Nsight Compute's name"]);
        for metric in self.metrics {
            table.row([metric.name, metric.meaning]);
            let sources = Metric::Classic(metric);
            table.row(["", &crate::output::join(sources.sources(), " / ")]);
        }
        table.fmt(f)
    }
}
