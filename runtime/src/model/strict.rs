//! How much a model can enforce.

/// What all strict schemas of one request may have together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StrictLimits {
    pub tools: usize,
    /// Properties that may be left out.
    pub optional: usize,
    /// Properties with a choice of types.
    pub unions: usize,
}

impl StrictLimits {
    pub const NARROW: Self = Self { tools: 20, optional: 24, unions: 16 };
    /// The limits on properties are not published, so they are left to the server.
    pub const WIDE: Self = Self { tools: 256, optional: usize::MAX, unions: usize::MAX };
}
