//! What the rules are written with, since a constant has neither `format!` nor `for`.

/// Returns an objection made of text and numbers in brackets, unless `$holds`.
macro_rules! ensure {
    ($holds:expr, $($part:tt),+ $(,)?) => {
        if !$holds {
            let objection = $crate::agent::check::Objection::new();
            $(let objection = ensure!(@add objection, $part);)+
            return Err(objection);
        }
    };
    (@add $objection:ident, [$number:expr]) => { $objection.number($number as u64) };
    (@add $objection:ident, ($text:expr)) => { $objection.and($text) };
    (@add $objection:ident, $text:expr) => { $objection.and($text) };
}

/// A `for` loop over a slice, for constants.
macro_rules! each {
    ($item:ident in $slice:expr => $body:block) => {
        let mut rest: &[_] = $slice;
        while let [$item, tail @ ..] = rest {
            rest = tail;
            $body
        }
    };
}
