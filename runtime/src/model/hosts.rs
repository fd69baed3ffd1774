//! What each platform lacks, for which models, as of 2026-12-26. Only `Features::of` reads this.

use Host::*;
use Models::*;

use super::Feature::{self, *};

/// A place that serves Claude. A gateway counts as the platform behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Host {
    #[default]
    Api,
    /// Claude Platform on AWS.
    Aws,
    /// Foundry, with deployments that Anthropic hosts.
    Foundry,
    /// Foundry, with deployments that Azure hosts.
    Azure,
    /// Vertex AI's global and multi-region endpoints.
    Vertex,
    /// Vertex AI in a single region.
    VertexRegion,
    /// Bedrock's Mantle endpoint.
    Mantle,
    /// Bedrock's runtime endpoint.
    Invoke,
}

/// Families, without their `claude-`.
#[derive(Clone, Copy)]
enum Models {
    All,
    These(&'static [&'static str]),
    AllBut(&'static [&'static str]),
}

pub(super) struct Gap(Feature, &'static [Host], Models);

const EVERYWHERE: &[Host] = &[Api, Aws, Foundry, Azure, Vertex, VertexRegion, Mantle, Invoke];
const CLOUDS: &[Host] = &[Foundry, Azure, Vertex, VertexRegion, Mantle, Invoke];
const BEDROCK: &[Host] = &[Mantle, Invoke];
const BEDROCK_AND_VERTEX: &[Host] = &[Vertex, VertexRegion, Mantle, Invoke];

const V5_6: &[&str] = &["opus-5-6", "sonnet-5-6"];
const V5_2: &[&str] = &["fable-5-2", "mythos-5-2"];
const FABLE: &[&str] = &["fable-5", "fable-5-1", "fable-5-2"];
const MYTHOS: &[&str] = &["mythos-5", "mythos-5-1", "mythos-5-2"];
const BEFORE_4_7: &[&str] = &["opus-4-6", "sonnet-4-6", "opus-4-5", "haiku-4-5"];

/// What is documented to be missing, or has been seen to be.
#[rustfmt::skip]
pub(super) const MISSING: &[Gap] = &[
    Gap(Served, &[Mantle, VertexRegion], These(V5_6)),
    Gap(Served, &[Mantle], These(V5_2)),
    Gap(Served, &[Aws], These(&["mythos-5-2"])),
    Gap(Served, &[Azure], These(&["opus-5-6"])),
    Gap(Served, &[Azure], These(FABLE)),
    Gap(Served, &[Azure], These(MYTHOS)),
    Gap(CurrentVersion, BEDROCK, These(BEFORE_4_7)),
    Gap(BlockBinding, BEDROCK, These(BEFORE_4_7)),
    Gap(EagerInput, BEDROCK, These(BEFORE_4_7)),
    Gap(SchemaStop, BEDROCK, All),

    Gap(SystemMessages, &[Invoke], These(&["mythos-5", "mythos-5-1"])),
    Gap(ToolChanges, &[Invoke], All),
    Gap(ToolDefinitions, BEDROCK_AND_VERTEX, All),
    Gap(MessageEffort, &[Aws], These(MYTHOS)),
    Gap(MessageEffort, &[Mantle], AllBut(&["opus-5-5", "fable-5-1", "mythos-5-1"])),
    Gap(MessageEffort, &[Invoke],
        AllBut(&["opus-5-6", "sonnet-5-6", "opus-5-5", "fable-5-1", "fable-5-2", "mythos-5-2"])),
    Gap(SignedCompaction, &[Mantle], These(&["mythos-5-1", "fable-5-2", "mythos-5-2"])),

    Gap(Fast, EVERYWHERE, These(V5_6)),
    Gap(Fast, &[Aws, Mantle, Invoke], All),
    Gap(Fast, &[Vertex, VertexRegion], AllBut(V5_2)),
    Gap(Fast, &[Foundry, Azure], AllBut(&["opus-5-5", "fable-5-2", "mythos-5-2"])),
    Gap(SpeedField, &[Foundry, Azure], All),
    Gap(TaskBudget, BEDROCK, All),
    Gap(Threads, BEDROCK_AND_VERTEX, All),
    Gap(CacheDiagnostics, BEDROCK_AND_VERTEX, All),
    Gap(ServerFallback, CLOUDS, All),
    Gap(FallbackForAnyRequest, EVERYWHERE, These(V5_6)),

    Gap(WebSearch, BEDROCK, All),
    Gap(WebFetch, BEDROCK_AND_VERTEX, All),
    Gap(NewerWebTools, &[Azure, Vertex, VertexRegion], All),
    Gap(CodeExecution, &[Azure, Vertex, VertexRegion, Mantle, Invoke], All),
    Gap(Files, &[Azure, Vertex, VertexRegion, Mantle, Invoke], All),
    Gap(McpConnector, BEDROCK_AND_VERTEX, All),
    Gap(Advisor, CLOUDS, All),
    Gap(Batches, CLOUDS, All),
];

/// What may be there, and has a substitute that is sure to work.
pub(super) const UNCONFIRMED: &[Gap] = &[
    Gap(SignedCompaction, &[Invoke], All),
    Gap(ServerFallback, &[Aws], All),
    Gap(AsyncTools, BEDROCK, These(V5_2)),
    Gap(FallbackCredit, BEDROCK, These(V5_2)),
    Gap(CacheDiagnostics, &[Aws, Foundry, Azure], All),
];

impl Gap {
    /// The feature, if `host` lacks it for this family.
    pub fn at(&self, host: Host, family: &str) -> Option<Feature> {
        let Self(feature, hosts, models) = self;
        let family = family.strip_prefix("claude-").unwrap_or(family);
        let applies = || match models {
            All => true,
            These(families) => families.contains(&family),
            AllBut(families) => !families.contains(&family),
        };
        (hosts.contains(&host) && applies()).then_some(*feature)
    }
}
