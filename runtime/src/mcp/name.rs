//! Tool names that the API takes. MCP also allows dots and 128 characters, and servers go further.

const MAX_LENGTH: usize = 64;

/// The name under which the model knows the tool `name`.
///
/// Stored sessions find their tools by it, so it depends on nothing else and must never change.
/// The hash keeps `a.b` from taking the place of an `a_b` that is listed later.
pub(super) fn for_api(prefix: &str, name: &str) -> String {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let whole = format!("{prefix}{name}");
    if (1..=MAX_LENGTH).contains(&whole.len()) && whole.chars().all(is_legal) {
        return whole;
    }
    let hash = format!("_{:08x}", fnv1a(&whole));
    let legal = whole.chars().map(|c| if is_legal(c) { c } else { '_' });
    legal.take(MAX_LENGTH - hash.len()).chain(hash.chars()).collect()
}

/// The standard library's hashers may differ between releases.
fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
