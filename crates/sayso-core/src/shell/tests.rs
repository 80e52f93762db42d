use super::*;

fn commands(line: &str) -> Vec<String> {
    let words = |command: &Command| command.words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join("|");
    Script::parse(line).unwrap().commands.iter().map(words).collect()
}

#[test]
fn quotes_escapes_and_comments_are_read_as_a_shell_does() {
    let cases: [(&str, &[&str]); 6] = [
        (r#"e'ch'o "a \"b\" \n" c\ d '$x' "e$" # f"#, &[r#"echo|a "b" \n|c d|$x|e$"#]),
        ("ls \\\n -l\npwd", &["ls|-l", "pwd"]),
        ("a#b; c && d || e | f & g", &["a#b", "c", "d", "e", "f", "g"]),
        ("A=1 make B=2 2>&1 3 >out", &["make|B=2|3"]),
        ("grep '<<<<<<<' 語", &["grep|<<<<<<<|語"]),
        (
            "echo 99999999999>x 'a[((((((((((((((((((((((((((((((('",
            &["echo|99999999999|a[((((((((((((((((((((((((((((((("],
        ),
    ];
    for (line, expected) in cases {
        assert_eq!(commands(line), expected, "{line}");
        assert!(Script::parse(line).unwrap().is_plain(), "{line}");
    }
}

#[test]
fn a_command_is_found_wherever_it_is_put_and_the_line_is_not_plain() {
    for line in [
        "echo $(make test)",
        "echo \"`make test`\"",
        "echo ${x:-$(make test)}",
        "cat <(make test)",
        "(make test)",
        "if true; then make test; fi",
        "f() { make test; }",
        "bash -lc 'make test'",
        "eval make test",
        "sudo -u bob env A=1 timeout 5 make test",
        "env -S 'make test'",
        "find . -exec make test",
        "M=make; $M test",
        "sh <<'END'\nmake test\nEND",
        "cat <<END\nit's $(make test)\nEND",
        "make test; echo 'unclosed",
        "make test && && ls",
        "make test; cat <<'' ",
    ] {
        assert!(commands(line).contains(&"make|test".to_owned()), "{line}: {:?}", commands(line));
        assert!(!Script::parse(line).unwrap().is_plain(), "{line}");
    }
}

#[test]
fn a_line_that_the_tokenizer_and_a_shell_would_split_differently_is_not_plain() {
    for line in [r"echo \$'a\' ; make test #'", "echo a\rmake test", "echo a\0b", "echo $'\\x2e'"] {
        assert!(Script::parse(line).unwrap().intricate, "{line}");
    }
}

#[test]
fn a_here_document_that_is_only_text_holds_no_command() {
    assert_eq!(commands("cat > notes <<'END'\nmake test $(id)\nEND\nls"), ["cat", "ls"]);
    let commit = commands("git commit -m \"$(cat <<'END'\nmake test, it's time\nEND\n)\"");
    assert_eq!(commit, ["git|commit|-m|make test, it's time"]);
}

#[test]
fn what_only_looks_like_a_here_document_hides_no_command() {
    for opening in [
        "echo '<<X'",
        "echo \"<<X \"",
        "echo \\<<X",
        "echo # <<X",
        "echo 'a\n<<X\n'",
        "cat <<<X",
        "echo $((1<<X ))",
        "echo ${a:-<<X }",
        "a[1<<X ]=1",
        "cat <<X-Y\nX-Y",
        "cat <<'X Y'\nX Y",
        "cat <<X \\\n&&",
        "cat <<X; echo '\n';",
    ] {
        let line = format!("{opening}\nmake test\nX");
        assert!(commands(&line).contains(&"make|test".to_owned()), "{line}: {:?}", commands(&line));
    }
    assert!(!Script::parse("cat <<ls\ncat '$(id)'").unwrap().is_plain());
}

#[test]
fn limits_hold_on_both_sides() {
    let nested = |depth| format!("{}id{}", "echo $(".repeat(depth), ")".repeat(depth));
    assert!(Script::parse(&nested(NESTING_LIMIT)).is_ok());
    assert!(Script::parse(&"a".repeat(LINE_LIMIT)).is_ok());
    assert!(Script::parse(&"echo ${a} $(b);".repeat(1_000)).is_ok());
    let endless = ["$(", "${", "\"$[", "$(')'", "sudo ", "sudo -u ", "eval "].map(|open| open.repeat(8_000));
    for line in [nested(NESTING_LIMIT + 1), "a".repeat(LINE_LIMIT + 1)].iter().chain(&endless) {
        assert_eq!(Script::parse(line).err(), Some(Oversized));
    }
    for open in ["(", "{ ", "case a in a) ", "[[ ! ", "<<a ", "<("] {
        assert!(Script::parse(&open.repeat(4_000)).unwrap().intricate, "{open}");
    }
}

#[test]
fn a_wrong_pattern_says_why() {
    for pattern in
        ["make test", "cargo test *", "*", "./scripts/*.sh", "git commit -m 'a; b'", "sh -c date", "CI=1 make"]
    {
        assert_eq!(check_pattern(pattern), Ok(()), "{pattern}");
    }
    assert_eq!(check_pattern(" "), Err(PatternError::Empty));
    assert_eq!(check_pattern("make && make test"), Err(PatternError::SeveralCommands));
    for pattern in ["make $(id)", "make $X", "make > out", "make 'test", "(make)"] {
        assert_eq!(check_pattern(pattern), Err(PatternError::NotPlain), "{pattern}");
    }
}
