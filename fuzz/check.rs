#![no_main]

// Whatever a capture holds, it is refused or reported on.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut checker = indelible_sim::Checker::default();
    let _ = checker.read("capture", bytes);
    assert!(!checker.report().is_empty());
    serde_json::from_str::<serde_json::Value>(&checker.report_json()).unwrap();
});
