//! Shortening a result. What matters in a log or a listing is mostly at one of its ends.

/// Cuts the middle out of `texts`, taken as one, so that at most `limit` bytes of them remain, and
/// says so in its place. False if they are short enough.
pub(super) fn middle(texts: Vec<&mut String>, limit: usize) -> bool {
    let total: usize = texts.iter().map(|text| text.len()).sum();
    if total <= limit {
        return false;
    }
    let (from, to) = (limit.div_ceil(2), total - limit / 2);
    let mut start = 0;
    let gaps = texts.into_iter().map(|text| {
        let own = |offset: usize| offset.saturating_sub(start);
        let gap = text.floor_char_boundary(own(from))..text.ceil_char_boundary(own(to));
        start += text.len();
        (text, gap)
    });
    let gaps: Vec<_> = gaps.filter(|(_, gap)| !gap.is_empty()).collect();
    let left_out: usize = gaps.iter().map(|(_, gap)| gap.len()).sum();
    let mut note =
        format!("\n[The result was cut: {left_out} of {total} bytes are left out here.]\n");
    for (text, gap) in gaps {
        text.replace_range(gap, &std::mem::take(&mut note));
    }
    true
}
