use std::time::{Duration, Instant};

use sayso_core::proposal::{BranchUpdate, FileKind};
use serde_json::{from_value, json};

use super::highlight::highlight_all;
use super::patch::{RowKind, Token};
use super::*;

fn page(number: u32) -> Position {
    from_value(json!({"page": number})).unwrap()
}

fn edit(path: &str, hunks: &str) -> String {
    format!("diff --git a/{path} b/{path}\nindex 1111111..2222222 100644\n--- a/{path}\n+++ b/{path}\n{hunks}")
}

fn addition(path: &str, lines: usize) -> String {
    edit(
        path,
        &(format!("@@ -0,0 +1,{lines} @@\n") + &(1..=lines).map(|line| format!("+line {line}\n")).collect::<String>()),
    )
}

fn proposal(diff: String, paths: &[&str], concerns: Vec<Concern>) -> Proposal {
    let file = |path: &&str| FileChange {
        path: (*path).to_owned(),
        renamed_from: None,
        before: Some(FileKind::Regular),
        after: Some(FileKind::Regular),
        lines: Some(LineCounts { added: 1, removed: 0 }),
    };
    Proposal {
        branch: from_value(json!("topic")).unwrap(),
        base: from_value(json!("main")).unwrap(),
        tip: from_value(json!("a".repeat(40))).unwrap(),
        previous: None,
        update: BranchUpdate::Creates,
        commits: Vec::new(),
        files: paths.iter().map(file).collect(),
        diff,
        concerns,
    }
}

fn files_of(diff: String) -> Vec<FileDiff> {
    overview(&proposal(diff, &[], Vec::new()), page(1)).files
}

fn rows(file: &FileDiff) -> &[Row] {
    let Content::Rows(rows) = &file.content else { panic!("{file:?} is not open") };
    rows
}

#[test]
fn risky_files_come_first_and_a_file_that_the_diff_lacks_is_still_listed() {
    let paths = ["a.txt", "AGENTS.md", "ci.yml", "unreached.txt"];
    let concerns = vec![Concern::AgentInstructions { path: "AGENTS.md".into() }, Concern::Ci { path: "ci.yml".into() }];
    let diff = paths[..3].iter().map(|path| addition(path, 1)).collect();
    let files = overview(&proposal(diff, &paths, concerns), page(1)).files;
    let listed: Vec<_> = files.iter().map(|file| (file.path.as_str(), file.risks.first().copied())).collect();
    let risky = [("ci.yml", Some(Risk::Ci)), ("AGENTS.md", Some(Risk::AgentInstructions))];
    assert_eq!(listed, [risky, [("a.txt", None), ("unreached.txt", None)]].concat());
    assert!(matches!(files[3].content, Content::Missing));
}

#[test]
fn rows_are_numbered_and_content_cannot_pass_for_a_header() {
    let hunks =
        "@@ -7,2 +7,3 @@ fn main()\n same\n--- a/x\n+diff --git a/x b/x\n+++ b/x\n\\ No newline at end of file\n";
    let files = files_of(edit("notes", hunks));
    let shown: Vec<_> =
        rows(&files[0]).iter().map(|row| (row.kind, row.old_number, row.new_number, &*row.text)).collect();
    let expected = [
        (RowKind::Note, None, None, "@@ -7,2 +7,3 @@ fn main()"),
        (RowKind::Context, Some(7), Some(7), "same"),
        (RowKind::Delete, Some(8), None, "-- a/x"),
        (RowKind::Insert, None, Some(8), "diff --git a/x b/x"),
        (RowKind::Insert, None, Some(9), "++ b/x"),
        (RowKind::Note, None, None, "\\ No newline at end of file"),
    ];
    assert_eq!((files.len(), shown), (1, expected.to_vec()));
}

#[test]
fn paths_are_read_from_every_kind_of_header() {
    let diff = [
        "diff --git a/old/a b/new/a\nsimilarity index 100%\nrename from old/a\nrename to new/a\n",
        "diff --git a/logo.png b/logo.png\nindex 1111111..2222222 100644\nBinary files a/logo.png and b/logo.png differ\n",
        "diff --git a/run me b/run me\nold mode 100644\nnew mode 100755\n",
        "diff --git a/x y b/x y\ndeleted file mode 100644\nindex 1111111..0000000\n--- a/x y\t\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n",
        "diff --git \"a/\\303\\251\\342\\200\\256\" \"b/\\303\\251\\342\\200\\256\"\nnew file mode 100644\nindex 0000000..e69de29\n",
    ];
    let paths: Vec<_> = files_of(diff.concat()).into_iter().map(|file| file.path).collect();
    assert_eq!(paths, ["new/a", "logo.png", "run me", "x y", "é⟨U+202E⟩"]);
}

#[test]
fn a_hunk_that_is_cut_short_or_miscounted_loses_no_line() {
    for hunks in ["@@ -0,0 +1,9 @@\n+one\n+tw", "@@ -0,0 +1 @@\n+one\n+tw\n"] {
        let files = files_of(edit("cut", hunks));
        assert_eq!(rows(&files[0]).iter().skip(1).map(|row| &*row.text).collect::<Vec<_>>(), ["one", "tw"]);
    }
}

#[test]
fn a_huge_file_is_folded_and_its_own_pages_hold_every_character() {
    let long_line = "é".repeat(700_000);
    let diff = [addition("long", 2_500), edit("wide", &format!("@@ -0,0 +1 @@\n+{long_line}\n")), addition("small", 3)];
    let proposal = proposal(diff.concat(), &[], Vec::new());
    let contents: Vec<_> = overview(&proposal, page(1)).files.into_iter().map(|file| file.content).collect();
    assert!(matches!(
        contents[..],
        [Content::Folded { number: 0, .. }, Content::Folded { number: 1, .. }, Content::Rows(_)]
    ));
    let inserted = |number| -> Vec<String> {
        let pages = (1..).map_while(|at| single_file(&proposal, number, page(at)));
        let all = pages.flat_map(|page| rows(&page.files[0]).to_vec());
        all.filter(|row| row.kind == RowKind::Insert).map(|row| row.text).collect()
    };
    assert_eq!(inserted(0), (1..=2_500).map(|line| format!("line {line}")).collect::<Vec<_>>());
    assert!(inserted(1).concat() == long_line);
}

#[test]
fn many_files_are_paged_and_a_page_opens_a_bounded_number_of_lines() {
    let proposal = proposal((0..130).map(|file| addition(&format!("f{file}"), 99)).collect(), &[], Vec::new());
    let (first, second) = (overview(&proposal, page(1)), overview(&proposal, page(2)));
    assert_eq!((first.files.len(), first.has_more, second.files.len(), second.has_more), (100, true, 30, false));
    assert_eq!(first.files.iter().filter(|file| matches!(file.content, Content::Rows(_))).count(), 20);
}

#[test]
fn syntax_and_changed_words_are_marked_until_the_deadline() {
    let highlighted = |deadline| {
        let mut files = files_of(edit("prices.json", "@@ -1 +1 @@\n-[\"thé\", 300, true]\n+[\"thé\", 450, true]\n"));
        highlight_all(&mut files, deadline);
        rows(&files[0])[2].pieces()
    };
    let pieces = highlighted(Instant::now() + Duration::from_secs(3_600));
    let marked = pieces.iter().filter_map(|(style, text)| Some((style.token?, style.is_changed, text.as_str())));
    let expected =
        [(Token::String, false, "\"thé\""), (Token::Constant, true, "450"), (Token::Constant, false, "true")];
    assert_eq!(marked.collect::<Vec<_>>(), expected);
    assert_eq!(highlighted(Instant::now()), [(Default::default(), "[\"thé\", 450, true]".to_owned())]);
}

#[test]
fn a_deleted_line_is_compared_with_the_inserted_one_that_resembles_it() {
    let mut files = files_of(edit(
        "notes",
        "@@ -1 +1,2 @@\n-        return price\n+        rate = 1\n+        return price * rate\n",
    ));
    highlight_all(&mut files, Instant::now() + Duration::from_secs(3_600));
    let changed =
        |row: &Row| row.pieces().into_iter().filter(|(style, _)| style.is_changed).map(|(_, text)| text).collect();
    assert_eq!(rows(&files[0]).iter().map(changed).collect::<Vec<String>>(), ["", "", "", " * rate"]);
}
