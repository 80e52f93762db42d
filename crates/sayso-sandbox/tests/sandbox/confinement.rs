//! What a sandbox shows, and what it caps.

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::AsRawFd;

use sayso_sandbox::{Error, Limit, Limits, Settings};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::world::{PATIENCE, World, open, outside, refused, sh};

fn limited(limits: Limits) -> Settings {
    Settings { limits, ..Settings::default() }
}

#[tokio::test]
async fn nothing_of_the_host_or_of_another_conversation_is_in_reach() {
    let world = World::new();
    let (diary, server) = (world.write("diary.txt", "dear diary"), TcpListener::bind("127.0.0.1:0").unwrap());
    let project = world.project(Settings::default()).await;
    let alices = open(&project, "alice").await;
    sh(&alices, "touch draft /tmp/draft ~/draft").await;
    let bobs = open(&project, "bob").await;
    assert_eq!(sh(&bobs, "find . /tmp ~ -name draft; whoami; pwd").await, "agent\n/workspace");
    let connect = format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let read = format!("cat {}", diary.display());
    let writes = ["touch /new", "touch /dev/new", "touch /usr/new", "touch /etc/new"];
    refused(&bobs, &[&connect, &read, "unshare --user true", "printenv CARGO_MANIFEST_DIR"]).await;
    refused(&bobs, &writes).await;
    assert_eq!(sh(&bobs, "kill -KILL 1; echo alive").await, "alive");
}

#[tokio::test]
async fn a_descriptor_that_the_gateway_inherited_stays_outside() {
    let world = World::new();
    // A duplicate stays open across `exec`, as one from a wrapper script does.
    let diary = rustix::io::dup(File::open(world.write("diary.txt", "dear diary")).unwrap()).unwrap();
    let lease = world.lease(Settings::default()).await;
    let number = diary.as_raw_fd();
    refused(&lease, &[&format!("grep dear <&{number}"), &format!("grep dear /proc/1/fd/{number}")]).await;
}

#[tokio::test]
async fn a_start_that_is_cancelled_leaves_no_process() {
    let mut world = World::new();
    // This bubblewrap stops where the real one has forked, and its child does not yet die with it.
    world.write("script", &format!("#!/bin/sh\nexec >{:?}\n/bin/sleep 300 &\necho\nwait\n", world.path("fifo")));
    outside(&world.path(""), "mkfifo fifo; install -D script bin/bwrap");
    world.host.path = world.path("bin").into();
    let forked = async {
        let mut fifo = tokio::fs::File::open(world.path("fifo")).await.unwrap();
        fifo.read_u8().await.unwrap();
        fifo
    };
    let mut fifo = tokio::select! {
        _ = world.lease(Settings::default()) => panic!("the sandbox started"),
        fifo = forked => fifo,
    };
    // The pipe closes only when every process that inherited it is gone.
    assert_eq!(timeout(PATIENCE, fifo.read(&mut [0])).await.expect("a process is left").unwrap(), 0);
}

#[tokio::test]
async fn toolchains_and_extra_folders_are_shown_without_their_credentials() {
    let mut world = World::new();
    world.write("user/.cargo/bin/rustup", "#!/bin/sh\ncat $RUSTUP_HOME/settings.toml\n");
    world.write("user/.rustup/settings.toml", "stable\n");
    world.write("user/.nvm/versions/node/v24/bin/nodeling", "#!/bin/sh\necho v24\n");
    let data = world.write("data/table.csv", "1,2\n");
    let secrets =
        ["user/.cargo/credentials.toml", "user/.nvm/versions/node/v24/etc/npmrc", "data/.env", "data/sayso.toml"];
    let reads = secrets.map(|name| format!("cat {}", world.write(name, "token").display()));
    world.host.hidden = vec![world.path("data/sayso.toml")];
    let folders = [world.path("user/.cargo/bin"), world.path("user/.nvm/versions/node/v24/bin"), "/usr/bin".into()];
    world.host.path = std::env::join_paths(folders).unwrap();
    let vars = vec![("COLOUR".into(), "teal".into())];
    let project = world.project(Settings { read_only: vec![world.path("data")], vars, ..Settings::default() }).await;

    let names: Vec<_> = project.toolchains().iter().map(|toolchain| toolchain.name).collect();
    assert_eq!(names, ["cargo", "rustup", "nvm", "read_only"]);
    assert_eq!(project.check(&["nodeling", "no-such-tool"]).await.unwrap().missing, ["no-such-tool"]);
    let lease = open(&project, "alice").await;
    assert_eq!(
        sh(&lease, &format!("rustup; nodeling; cat {}; echo $COLOUR", data.display())).await,
        "stable\nv24\n1,2\nteal"
    );
    refused(&lease, &reads.each_ref().map(String::as_str)).await;
    refused(&lease, &["touch $RUSTUP_HOME/new", &format!("echo 3 > {}", data.display())]).await;
}

#[tokio::test]
async fn known_tools_among_the_users_own_scripts_are_shown_alone() {
    let mut world = World::new();
    world.write("user/.local/bin/uv", "#!/bin/sh\necho uv\n");
    let script = world.write("user/.local/bin/deploy", "#!/bin/sh\necho token\n");
    let library = world.write("user/.local/share/pipx/poetry/lib/name", "poetry\n");
    world.write("user/.local/share/pipx/poetry/pyvenv.cfg", "home = /usr/bin\n");
    let poetry = world.write("user/.local/share/pipx/poetry/bin/poetry", &format!("#!/bin/sh\ncat {library:?}\n"));
    std::os::unix::fs::symlink(poetry, world.path("user/.local/bin/poetry")).unwrap();
    world.host.path = std::env::join_paths([world.path("user/.local/bin"), "/usr/bin".into()]).unwrap();

    let project = world.project(Settings::default()).await;
    let lease = open(&project, "alice").await;
    assert_eq!(sh(&lease, "uv; poetry").await, "uv\npoetry");
    refused(&lease, &[&format!("cat {}", script.display())]).await;
}

#[tokio::test]
async fn a_broken_or_missing_bubblewrap_names_its_fix() {
    let mut world = World::new();
    world.host.path = world.path("bin").into();
    let error = world.project(Settings::default()).await.check(&[]).await.unwrap_err();
    assert!(error.to_string().contains("Install bubblewrap"), "{error}");
    world.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n");
    let error = world.project(Settings::default()).await.check(&[]).await.unwrap_err();
    assert!(
        matches!(&error, Error::Unavailable { cause, fix } if cause.contains("uid map") && fix.contains("AppArmor"))
    );
}

#[tokio::test]
async fn too_many_processes_are_ended_and_harm_no_other_conversation() {
    let world = World::new();
    let project = world.project(limited(Limits { processes: 20, ..Limits::default() })).await;
    let (alices, bobs) = (open(&project, "alice").await, open(&project, "bob").await);
    sh(&bobs, "exec 9> lock; flock 9; sleep 600 &").await;
    let output = alices.sandbox().run("for n in $(seq 60); do sleep 600 & done; wait", PATIENCE).await.unwrap();
    assert_eq!(output.exceeded, Some(Limit::Processes), "{output}");
    assert_eq!(sh(&alices, "echo usable").await, "usable");
    refused(&bobs, &["flock -n lock true"]).await;
}

#[tokio::test]
async fn the_largest_process_is_ended_when_memory_runs_out() {
    let world = World::new();
    let lease = world.lease(limited(Limits { memory: 30 << 20, ..Limits::default() })).await;
    // Nothing reads the pipe, so `dd` holds on to its buffer.
    let line = "mkfifo pipe; exec 9<> pipe; dd if=/dev/zero of=pipe bs=60M count=1; echo survived";
    let output = lease.sandbox().run(line, PATIENCE).await.unwrap();
    assert!(output.exceeded == Some(Limit::Memory) && output.text.contains("survived"), "{output}");
}

#[tokio::test]
async fn temporary_folders_and_the_disk_are_capped_and_can_be_tidied() {
    let world = World::new();
    let lease = world.lease(limited(Limits { temporary: 1 << 20, disk: 8 << 20, ..Limits::default() })).await;
    let fills = ["/tmp/big", "/var/tmp/big", "/dev/shm/big"].map(|path| format!("head -c 2M /dev/zero > {path}"));
    refused(&lease, &fills.each_ref().map(String::as_str)).await;
    refused(&lease, &["truncate -s 9M sparse"]).await;
    let line = "for n in $(seq 200); do head -c 2M /dev/urandom > part-$n; sleep 0.1; done";
    let output = lease.sandbox().run(line, PATIENCE).await.unwrap();
    assert_eq!(output.exceeded, Some(Limit::Disk), "{output}");
    sh(&lease, "rm part-*").await;
}
