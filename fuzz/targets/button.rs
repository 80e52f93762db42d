//! Button data that is accepted reads back, from its own spelling, as the same press.

#![no_main]

use sayso_core::approval::ButtonData;

libfuzzer_sys::fuzz_target!(|data: &str| {
    if let Ok(press) = data.parse::<ButtonData>() {
        assert_eq!(press.to_string().parse(), Ok(press));
    }
});
