//! Programs that run outside any sandbox.

use sayso_sandbox::process::{ProcessTree, Program};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::world::PATIENCE;

#[tokio::test]
async fn dropping_a_tree_ends_children_in_other_sessions_and_daemons() {
    for start in ["sleep 300 &", "setsid env -i sleep 300 &", "(setsid sleep 300 &);"] {
        let line = format!("{start} echo; exec sleep 300");
        let program = Program { argv: ["sh", "-c", &line].map(Into::into).into(), ..Program::default() };
        let (tree, mut stdout, _stdin) = ProcessTree::spawn(&mut program.command().unwrap()).unwrap();
        stdout.read_u8().await.unwrap();
        drop(tree);
        // The pipe closes only when every process that inherited it is gone.
        assert_eq!(timeout(PATIENCE, stdout.read(&mut [0])).await.expect(start).unwrap(), 0);
    }
}

#[tokio::test]
async fn a_program_gets_none_of_the_gateways_variables_and_its_errors_are_kept() {
    let line = "echo ${CARGO_MANIFEST_DIR:-unset} >&2; exit 2";
    let program = Program { argv: ["sh", "-c", line].map(Into::into).into(), ..Program::default() };
    let (mut tree, ..) = ProcessTree::spawn(&mut program.command().unwrap()).unwrap();
    assert_eq!(tree.wait().await.unwrap().code(), Some(2));
    assert_eq!(tree.stderr_tail().await, "unset");
}

#[tokio::test]
async fn what_a_detached_program_left_running_lives_on() {
    let line = "exec 3<&0; { read word <&3; echo got-$word; } &";
    let program = Program { argv: ["sh", "-c", line].map(Into::into).into(), ..Program::default() };
    let (mut tree, mut stdout, mut stdin) = ProcessTree::spawn(&mut program.command().unwrap()).unwrap();
    tree.wait().await.unwrap();
    tree.detach().await;
    stdin.write_all(b"ping\n").await.unwrap();
    let mut answer = String::new();
    stdout.read_to_string(&mut answer).await.unwrap();
    assert_eq!(answer, "got-ping\n");
}
