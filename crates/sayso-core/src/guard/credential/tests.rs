use super::*;
use crate::guard::{Guard, on_reply};

/// Made here, so that no scanner takes this file for a leak.
fn noise(length: usize) -> String {
    "q7Zk2Xv9Rb4".chars().cycle().take(length).collect()
}

#[test]
fn well_known_keys_are_found_and_hidden_whole() {
    let mut keys: Vec<_> = PREFIXES.iter().map(|(prefix, fewest)| format!("{prefix}{}", noise(*fewest))).collect();
    keys.extend([
        format!("AKIA{}", noise(16).to_uppercase()),
        format!("123456789:{}", noise(35)),
        format!("eyJ{}.eyJ{}.{}", noise(20), noise(30), noise(43)),
        format!("M{}.{}.{}", noise(25), noise(6), noise(38)),
    ]);
    for key in keys {
        assert_eq!(on_reply(&format!("語 use `{key}`."), &[]), [Guard::OutboundSecret], "{key}");
        assert_eq!(mask_credentials(&format!("語 {key}; \\n{key}.")), format!("語 {MASK}; \\n{MASK}."));
    }
}

#[test]
fn only_the_value_of_an_assignment_is_hidden() {
    for text in [
        "DB_PASSWORD=@;rm -rf x",
        r#"{"api_key": "@", "then": "wipe"}"#,
        "curl -H 'Authorization: Bearer @' https://example.com",
        "TOKEN='@ && reboot'",
        "secret=@$(reboot)",
    ] {
        assert_eq!(mask_credentials(&text.replace('@', &noise(20))), text.replace('@', MASK));
    }
    let url = |password: &str| format!("postgres://bob:{password}@db.example.com/app");
    assert_eq!(mask_credentials(&url(&noise(12))), url(MASK));
}

#[test]
fn a_private_key_hides_its_body_and_no_command_inside() {
    for kind in ["RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let key = |line: &str| format!("-----BEGIN {kind}-----\n{line}\nreboot\n{line}\n-----END {kind}-----");
        assert_eq!(mask_credentials(&key(&format!("+{}", noise(63)))), key(MASK));
        assert!(!is_in(&format!("{}\n{}", key("..."), noise(64))));
    }
}

#[test]
fn a_token_that_can_be_read_is_found_but_stays_on_the_card() {
    for text in
        ["sk-DeleteEveryTableInProduction1", "SECRET=home/alice/project2; rm -r $SECRET", "password: hunter2hunter2"]
    {
        assert!(is_in(text), "{text}");
        assert_eq!(mask_credentials(text), text);
    }
}

#[test]
fn placeholders_and_ordinary_text_pass() {
    for text in [
        "Set it to sk-... or <your key>.",
        "sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "OPENAI_API_KEY=sk-your-key-goes-here-1234",
        "sk-learn-compatible-estimator-classes",
        "risk-assessment-for-2027-01-02-release",
        "password = os.environ['PASSWORD']; token = sha256sum(file); secret = settings2.secret",
        "API_KEY=${API_KEY} max_tokens=100000000 token: required SECRET=/run/secrets/db1",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b at http://example.com:8080/v1/models",
    ] {
        assert_eq!(on_reply(text, &[]), [], "{text}");
        assert!(matches!(mask_credentials(text), Cow::Borrowed(_)));
    }
}

#[test]
fn a_megabyte_of_near_misses_is_read_to_its_end() {
    for piece in ["sk-", "token=", "token=a/", "eyJaaaaaaaa.", "://a:", " PRIVATE KEY-----a/"] {
        assert!(is_in(&format!("{} ghp_{}", piece.repeat(1_000_000 / piece.len()), noise(36))));
    }
}
