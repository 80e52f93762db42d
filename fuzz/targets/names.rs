//! A host, branch or zone that is accepted has one spelling, and a schedule that is accepted next runs in the future.

#![no_main]

use sayso_core::command::CommandLine;
use sayso_core::host::HostName;
use sayso_core::proposal::BranchName;
use sayso_core::schedule::Schedule;
use sayso_core::time::parse_duration;
use sayso_core::zone::Zone;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(host) = text.parse::<HostName>() {
        let address = url::Url::parse(&format!("https://{host}/")).unwrap();
        assert_eq!(HostName::of(&address), Some(host));
    }
    if let Ok(branch) = text.parse::<BranchName>() {
        assert!(!branch.as_str().starts_with('-'));
        assert_eq!(branch.as_str().parse(), Ok(branch.clone()));
    }
    if let Ok(zone) = text.parse::<Zone>() {
        assert_eq!(zone.name().parse(), Ok(zone.clone()));
    }
    let now = "2027-03-28T00:30:00Z".parse().unwrap();
    if let Ok(schedule) = Schedule::new(text, "Europe/Paris", now) {
        assert!(schedule.next_after(now).unwrap() > now && !schedule.in_words().is_empty());
    }
    let _must_not_panic = (parse_duration(text), CommandLine::parse(text));
});
