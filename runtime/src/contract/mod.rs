//! The checks that a [`Store`] has to pass, for the tests of one that you write.
//!
//! Each function takes a way to make an empty store, runs many checks with one each, and panics at the
//! first that fails. The test's output then ends with the name of that check.
//!
//! ```
//! use indelible::{FileStore, contract};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! # let folder = std::env::temp_dir().join(format!("indelible-contract-{}", std::process::id()));
//! let count = std::sync::atomic::AtomicU32::new(0);
//! let empty = async || {
//!     let number = count.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
//!     FileStore::new(folder.join(number.to_string()))
//! };
//! contract::required(empty).await;
//! # std::fs::remove_dir_all(folder).unwrap();
//! # }
//! ```

mod inbox;
mod leases;
mod marks;
mod queries;
mod records;
mod support;

use crate::journal::Store;

macro_rules! run {
    ($empty:ident: $($check:path,)*) => {$(
        println!("checking {}", stringify!($check));
        Box::pin($check(&$empty().await)).await;
    )*};
}

/// What every store must do: records, leases, and queries, for which the default will do.
pub async fn required<S: Store>(empty: impl AsyncFn() -> S) {
    run! { empty:
        records::a_session_that_does_not_exist_has_no_records,
        records::records_come_back_in_order_and_byte_for_byte,
        records::many_records_and_a_large_one_come_back_whole,
        records::a_repeated_append_stores_nothing_twice,
        records::a_gap_is_an_error_and_stores_nothing,
        records::reading_stops_at_the_first_error_of_the_visitor,
        records::a_deleted_session_starts_afresh,
        records::ids_that_differ_in_any_byte_are_different_sessions,
        records::an_unusable_id_is_refused,
        records::reading_on_gives_each_record_once,
        leases::a_lease_excludes_others_until_it_is_released,
        leases::one_of_many_simultaneous_openers_gets_the_lease,
        leases::a_second_opener_is_refused_before_any_request,
        leases::a_dropped_session_keeps_its_queued_changes_and_frees_its_lease,
        leases::an_approval_outlasts_the_session_that_asked_for_it,
        queries::each_status_finds_its_sessions,
        queries::conditions_narrow_a_query_and_pages_leave_nothing_out,
        queries::a_summary_is_the_same_whoever_has_written_the_records,
    }
}

/// For a store that implements [`Lease::mark`](crate::Lease::mark) and [`Store::read_from_mark`].
pub async fn marks<S: Store>(empty: impl AsyncFn() -> S) {
    run! { empty:
        marks::a_mark_is_where_reading_from_the_mark_begins,
        marks::input_that_was_turned_down_is_not_read_at_the_next_opening,
        marks::what_a_summary_has_replaced_is_not_read_at_the_next_opening,
    }
}

/// For a store that has an inbox, which a [`Remote`](crate::Remote) needs.
pub async fn inbox<S: Store>(empty: impl AsyncFn() -> S) {
    run! { empty:
        inbox::letters_wait_in_order_until_they_are_erased,
        inbox::the_bell_rings_for_a_letter_that_was_not_collected,
        inbox::a_message_makes_work_due_and_is_erased_once_it_has_had_its_effect,
    }
}
