//! The Gregorian calendar.

/// Whether February has 29 days in this year.
pub fn is_leap_year(year: u32) -> bool {
    year % 4 == 0 && year % 100 != 0
}

pub fn days_in_year(year: u32) -> u32 {
    if is_leap_year(year) { 366 } else { 365 }
}

#[test]
fn every_fourth_year_is_longer() {
    assert_eq!(days_in_year(2023), 365);
    assert_eq!(days_in_year(2024), 366);
}

#[test]
fn only_every_fourth_century_is_longer() {
    assert_eq!(days_in_year(1900), 365);
    assert_eq!(days_in_year(2000), 366);
}
