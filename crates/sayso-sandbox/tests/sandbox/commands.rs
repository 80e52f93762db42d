//! Commands, files and long-lived programs in one sandbox.

use std::time::Duration;

use sayso_core::secret::Secret;
use sayso_sandbox::process::Program;
use sayso_sandbox::{Ending, Error, Isolation, Occurrences, Retention, Service, Settings, Speaker};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::world::{PATIENCE, World, id, open, refused, sh, speaker};

/// Answers each line on a named pipe, and logs to the output of the command that started it.
const SERVER: &str =
    "mkfifo /tmp/in /tmp/out; while read word < /tmp/in; do echo log; echo got-$word > /tmp/out; done &";
const CALL: &str = "echo ping > /tmp/in; cat /tmp/out";

#[tokio::test]
async fn a_server_lasts_across_commands_and_turns_until_the_speaker_changes() {
    let world = World::new();
    let project = world.project(Settings::default()).await;
    let alice = Speaker { env: vec![("TOKEN".into(), Secret::new("hers"))], ..speaker("alice") };
    let first = project.open(&id("team"), &alice, None).await.unwrap();
    sh(&first, &format!("echo kept > note; {SERVER}")).await;
    assert_eq!(sh(&first, CALL).await, "got-ping");
    let sandbox = first.sandbox().clone();
    first.finish().await.unwrap();

    let second = project.open(&id("team"), &alice, None).await.unwrap();
    assert_eq!(sh(&second, &format!("{CALL}; echo $TOKEN")).await, "got-ping\nhers");
    second.finish().await.unwrap();

    let bobs = project.open(&id("team"), &speaker("bob"), None).await.unwrap();
    assert!(matches!(sandbox.run("true", PATIENCE).await, Err(Error::Stopped)));
    assert_eq!(sh(&bobs, "cat note; ls /tmp; echo ${TOKEN:-none}").await, "kept\nnone");
}

#[tokio::test]
async fn long_output_keeps_its_head_its_tail_and_the_exit_code() {
    let world = World::new();
    let lease = world.lease(Settings::default()).await;
    let output = lease.sandbox().run("seq 200000; echo failed >&2; exit 3", PATIENCE).await.unwrap().to_string();
    assert!(output.starts_with("1\n2\n") && output.ends_with("200000\nfailed\n[exit code 3]"));
    assert!(output.contains("bytes left out") && output.len() < 31_000);
}

#[tokio::test]
async fn a_timeout_keeps_the_output_and_ends_only_that_command() {
    let world = World::new();
    let lease = world.lease(Settings::default()).await;
    sh(&lease, SERVER).await;
    let (line, limit) =
        ("exec 9> /tmp/lock; flock 9; setsid sleep 600 & echo begun; sleep 600", Duration::from_secs(3));
    let output = lease.sandbox().run(line, limit).await.unwrap();
    assert_eq!((&*output.text, output.ending), ("begun\n", Ending::TimedOut(limit)));
    assert_eq!(sh(&lease, &format!("flock /tmp/lock true; {CALL}")).await, "got-ping");
}

#[tokio::test]
async fn all_processes_can_be_ended_with_or_without_isolation() {
    for isolation in [Isolation::On, Isolation::Off] {
        let world = World::new();
        let lease = world.lease(Settings { isolation, ..Settings::default() }).await;
        sh(&lease, "exec 9> lock; flock 9; (setsid sleep 600 &)").await;
        refused(&lease, &["flock -n lock true"]).await;
        lease.sandbox().end_processes().await.unwrap();
        sh(&lease, "flock -n lock true").await;
    }
}

#[tokio::test]
async fn files_are_written_read_and_edited() {
    let world = World::new();
    let lease = world.lease(Settings::default()).await;
    let (sandbox, path) = (lease.sandbox(), "-new folder/$(prices).txt");
    sandbox.write_file(path, b"tea 3\r\noats 3\r\n").await.unwrap();
    let error = sandbox.edit_file(path, "3", "4", Occurrences::One).await.unwrap_err();
    assert!(error.to_string().contains("occurs 2 times"), "{error}");
    assert_eq!(sandbox.edit_file(path, "3", "4", Occurrences::All).await.unwrap(), 2);
    sandbox.edit_file(path, "tea 4\noats", "rye 5\nbran", Occurrences::One).await.unwrap();
    assert_eq!(sandbox.read_file(&format!("/workspace/{path}"), 100).await.unwrap(), b"rye 5\r\nbran 4\r\n");
    assert!(matches!(sandbox.read_file(path, 5).await, Err(Error::TooLarge { limit: 5 })));
    let error = sandbox.read_file("absent", 100).await.unwrap_err();
    assert_eq!(error.to_string(), "could not read absent: No such file or directory");
}

#[tokio::test]
async fn file_tools_follow_no_link_out_and_hang_on_no_pipe() {
    let world = World::new();
    let diary = world.write("diary.txt", "dear diary");
    let lease = world.lease(Settings::default()).await;
    sh(&lease, &format!("ln -s {} link; mkfifo pipe", diary.display())).await;
    for path in ["link", "pipe", ".", "/proc/1/fd/0", "/proc/1/environ"] {
        assert!(matches!(lease.sandbox().read_file(path, 100).await, Err(Error::File(_))), "{path}");
        assert!(lease.sandbox().write_file(path, b"spoilt").await.is_err(), "{path}");
    }
    assert_eq!(world.read("diary.txt"), "dear diary");
}

#[tokio::test]
async fn an_agent_from_outside_the_system_runs_with_piped_streams() {
    let world = World::new();
    let agent = world.write("tools/agent", "#!/bin/sh\nread line; echo $GREETING $line; echo oops >&2; exit 4\n");
    let argv = vec![agent.to_str().unwrap().to_owned()];
    let lease = world.lease(Settings { program: argv.clone(), ..Settings::default() }).await;
    let program = Program { argv, env: vec![("GREETING".into(), Secret::new("hello"))], vars: Vec::new() };
    let (mut process, mut stdout, mut stdin) = lease.sandbox().spawn(&program).await.unwrap();
    stdin.write_all(b"there\n").await.unwrap();
    let mut answer = String::new();
    stdout.read_to_string(&mut answer).await.unwrap();
    assert_eq!((&*answer, process.wait().await.unwrap().code), ("hello there\n", 4));
    assert_eq!(process.stderr_tail().await, "oops");
    let absent = Program { argv: vec!["no-such-agent".into()], ..Program::default() };
    assert!(matches!(lease.sandbox().spawn(&absent).await, Err(Error::Spawn { .. })));
}

#[tokio::test]
async fn the_gateway_answers_on_the_loopback_but_not_what_came_between_turns() {
    let world = World::new();
    let lease = world.lease(Settings::default()).await;
    let port = lease.sandbox().address(Service::Http).unwrap().port();
    assert_eq!(sh(&lease, "echo $https_proxy").await, format!("http://127.0.0.1:{port}"));
    sh(&lease, &format!("echo early > /dev/tcp/127.0.0.1/{port}")).await;
    let listeners = lease.sandbox().listeners().unwrap();
    sh(&lease, &format!("echo timely > /dev/tcp/127.0.0.1/{port}")).await;
    let mut received = String::new();
    listeners.http.accept().await.unwrap().0.read_to_string(&mut received).await.unwrap();
    assert_eq!(received, "timely\n");
}

#[tokio::test]
async fn attachments_are_read_only_for_one_conversation_and_last_until_retention() {
    let world = World::new();
    let sandboxes = world.sandboxes();
    let project = sandboxes.project(Settings::default()).await.unwrap();
    let lease = open(&project, "alice").await;
    let path = project.attach(&id("alice"), "../../crash report.log", b"panic".into()).await.unwrap();
    assert!(path.starts_with("/attachments") && path.ends_with("_.._crash_report.log"), "{path:?}");
    let read = format!("cat {}", path.display());
    refused(&lease, &[&format!("echo spoilt > {}", path.display())]).await;
    refused(&open(&project, "bob").await, &[&read]).await;
    drop(lease);
    sandboxes.sweep(Retention::default()).await.unwrap();
    assert_eq!(sh(&open(&project, "alice").await, &read).await, "panic");
    sandboxes.sweep(Retention { attachments: Duration::ZERO, ..Retention::default() }).await.unwrap();
    refused(&open(&project, "alice").await, &[&read]).await;
}

#[tokio::test]
async fn removing_a_conversation_deletes_its_home_and_files() {
    let world = World::new();
    let sandboxes = world.sandboxes();
    let project = sandboxes.project(Settings::default()).await.unwrap();
    sh(&open(&project, "alice").await, "touch ~/transcript note").await;
    sandboxes.remove(&id("alice")).await.unwrap();
    assert_eq!(sh(&open(&project, "alice").await, "find ~ . -type f").await, "");
}
