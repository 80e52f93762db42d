//! How `run` rules match the lines that agents really write.

use super::*;

fn under_prohibition(pattern: &str) -> Scenario {
    Scenario::member().deny(run(pattern)).allow(run("*"))
}

#[test]
fn a_prohibition_is_a_prefix_and_binds_even_if_it_was_stored_with_a_slip() {
    for (pattern, line) in [
        ("rm", "rm -r src"),
        ("make test", "make test all"),
        ("rm *.", "rm build.log"),
        ("\"rm *\".", "rm build.log"),
        ("Make Deploy!", "make deploy"),
        ("make –keep-going *", "make --keep-going all"),
        ("rm * for three days", "rm build.log"),
        ("rm * 7 days", "rm build.log"),
        ("rm * until March 1", "rm build.log"),
        ("rm * till 2027-03-01", "rm build.log"),
        ("rm * for 7d!", "rm build.log"),
        ("git tag, please", "git tag v1"),
    ] {
        assert_eq!(under_prohibition(pattern).runs(line), Verdict::Refuse(DenyReason::Rule(id("0"))), "{pattern}");
    }
}

#[test]
fn the_forbidden_words_in_another_form_raise_a_card() {
    for (pattern, line) in [
        ("git reset *", "git -C . reset --hard"),
        ("git reset --hard", "git reset HEAD~1 --hard"),
        ("rm -rf *", "rm -f -R src"),
        ("rm -rf *", "rm --recursive --force src"),
        ("rm –rf *", "rm -rf src"),
        ("git clean --force", "git clean -df"),
        ("rm src", "rm -r ./src/"),
        ("/bin/rm * .", "rm build.log"),
        ("make deploy .", "make deploy"),
        ("pip install *", "pip3 -q install left-pad"),
    ] {
        let causes = match under_prohibition(pattern).runs(line) {
            Verdict::Hold(reason) => reason.causes,
            Verdict::Refuse(DenyReason::Rule(rule)) => vec![Cause::Resembles(rule)],
            verdict => panic!("{pattern}: {line}: {verdict:?}"),
        };
        assert!(causes.contains(&Cause::Resembles(id("0"))), "{pattern}: {line}: {causes:?}");
    }
    for (pattern, line) in
        [("rm", "rmdir a"), ("rm -rf *", "rm -f a"), ("git add .", "git add a"), ("git reset", "git log")]
    {
        assert_eq!(under_prohibition(pattern).runs(line), allowed_by(&["1"]), "{pattern}: {line}");
    }
}

fn commit(body: &str) -> String {
    format!("git commit -m \"$(cat <<'EOF'\n{body}\nEOF\n)\"")
}

#[test]
fn harmless_redirections_and_quoted_here_documents_are_plain() {
    let scenario = Scenario::member().allow(run("git commit *")).deny(run("make *"));
    for line in [
        "git commit 2>&1".to_owned(),
        "git commit 2>/dev/null".to_owned(),
        "git commit >/dev/null 2>&1".to_owned(),
        "git commit &>/dev/null".to_owned(),
        commit("Fix `parse()` (at last): it's \"done\"\n\nmake test; $(id) costs $5"),
        commit("1) one\n2) two"),
        format!("{} 2>&1 && {}", commit("one"), commit("two")),
    ] {
        assert_eq!(scenario.runs(&line), allowed_by(&["0"]), "{line}");
    }
}

#[test]
fn what_only_resembles_those_forms_is_not_granted() {
    let scenario = Scenario::member().allow(run("git commit *"));
    for line in [
        "git commit 2>log".to_owned(),
        "git commit >&log".to_owned(),
        "git commit &>/dev/null touch a".to_owned(),
        commit("$(touch a)").replace("'EOF'", "EOF"),
        commit("a").replace("(cat", "(sh"),
        commit("a").replace("'EOF'", "'EOF' | sh"),
        commit("a").replace("\n)", "\ntouch a\n)"),
        commit("a").replace('"', ""),
        commit("EOF)\"; touch a; echo \"$(cat <<'EOF'"),
        commit(")\"; touch a; echo \"$("),
        commit("a") + "; touch a",
        commit("a") + "#; touch a",
        commit("a").replace("-m ", "-m \"$(touch a)\" "),
    ] {
        assert!(matches!(scenario.runs(&line), Verdict::Hold(_)), "{line}");
    }
}

#[test]
fn a_card_says_how_a_grant_missed_and_offers_the_one_that_is_lacking() {
    let scenario = Scenario::member().allow(run("npm test"));
    for (line, mismatch, suggestion) in [
        ("npm test -- --watch", Some(Mismatch::Arguments), Some("npm test *")),
        ("CI=1 npm test", Some(Mismatch::Assignment), Some("CI=1 npm test")),
        ("npm test > log", Some(Mismatch::Redirection), None),
        ("(npm test)", Some(Mismatch::NotPlain), None),
        ("npm test 2>&1 | tail -20", Some(Mismatch::OtherCommand { program: "tail".into() }), Some("tail -20")),
        ("npm ci", None, Some("npm ci *")),
    ] {
        let reason = scenario.held(&shell(line));
        assert_eq!(reason.near_miss, mismatch.map(|mismatch| NearMiss { rule: id("0"), mismatch }), "{line}");
        assert_eq!(reason.suggestion, suggestion.map(run), "{line}");
    }
}
