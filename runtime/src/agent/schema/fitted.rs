//! A finished schema, and the limits that it counts towards.

use crate::model::StrictLimits;

/// A schema that is ready to send.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fitted {
    /// One line, with its keys in an order that no cargo feature changes.
    pub json: String,
    /// Properties that may be left out. Counted in strict schemas only.
    pub optional: usize,
    /// Properties with a choice of types. Counted in strict schemas only.
    pub unions: usize,
}

/// Checks the limits that hold for all strict schemas of one request together.
pub(crate) fn within_limits(
    limits: StrictLimits,
    strict_tools: &[&Fitted],
    output: Option<&Fitted>,
) -> Result<(), String> {
    let all = || strict_tools.iter().copied().chain(output);
    let optional = all().map(|fitted| fitted.optional).sum();
    let unions = all().map(|fitted| fitted.unions).sum();
    for (count, limit, what) in [
        (strict_tools.len(), limits.tools, "strict tools"),
        (optional, limits.optional, "optional fields in its strict schemas"),
        (
            unions,
            limits.unions,
            "fields with a choice of types, such as `Option`, in its strict schemas",
        ),
    ] {
        if count > limit {
            return Err(format!(
                "the request would have {count} {what}, and the API takes {limit}; \
                 simplify the types, or remove `strict` from a tool"
            ));
        }
    }
    Ok(())
}
