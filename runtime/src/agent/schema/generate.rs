//! Deriving schemas from Rust types.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;

/// The generator for all schemas of Rust types. It names its draft, as the default may change.
pub(crate) fn generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().into_generator()
}
