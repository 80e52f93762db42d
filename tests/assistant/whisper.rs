//! A spoken request, through whisper.cpp's own server and a real model. `.ci/real-whisper` runs this.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::*;
use crate::standins::{Say, Transcript, Upload};

const SPOKEN: &str = "Please book the large meeting room for Tuesday morning.";
/// A busy machine with no vector instructions takes a minute.
const PATIENCE: Duration = Duration::from_secs(300);

/// Returns the words as Ogg Opus, which is what phones record.
async fn speak(words: &str) -> Vec<u8> {
    let line = r#"espeak-ng -v en-us -s 140 --stdout "$0" | opusenc --quiet --ignorelength - -"#;
    let output = Command::new("sh").args(["-c", line, words]).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Starts the server, and makes it the world's transcriber.
async fn start_server(world: &World) -> Child {
    let folder = PathBuf::from(std::env::var("SAYSO_TEST_WHISPER").unwrap());
    let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let mut command = Command::new(folder.join("server/bin/whisper-server"));
    command.arg("--model").arg(folder.join("model.bin")).args(["--port", &address.port().to_string()]);
    command.args(["--convert", "--inference-path", "/v1/audio/transcriptions"]);
    // The model then hears ten seconds and not thirty, which is three times quicker.
    command.args(["--audio-ctx", "512", "--threads", "1"]);
    command.current_dir(world.folder()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    let mut server = command.spawn().unwrap();
    while TcpStream::connect(address).await.is_err() {
        assert_eq!(server.try_wait().unwrap(), None, "the server did not start");
        sleep(Duration::from_millis(100)).await;
    }
    world.set("transcription.base_url", format!("http://{address}/v1"));
    server
}

#[tokio::test]
#[ignore = "needs a Whisper model: run .ci/real-whisper"]
async fn a_spoken_request_is_words_on_its_card() {
    let world = World::on(Platform::Telegram).await;
    let _server = start_server(&world).await;
    let Cast { owner, alice, .. } = world.start().await;
    let voice = Upload { name: "voice.ogg", media_type: "audio/ogg", bytes: speak(SPOKEN).await };
    alice.sends(alice.dm, Say { files: vec![voice], ..Say::default() }).await;
    let has_posted = |transcript: &Transcript| !transcript.posts.is_empty();
    timeout(PATIENCE, owner.dm.standin.transcript().until_ever(has_posted)).await.unwrap();

    let card = owner.card("voice note").await;
    // The recording itself is sent beside the card.
    owner.hears("OggS").await;
    println!("Spoken: {SPOKEN}\nThe card:\n{}", card.text);
    assert_holds(&card.text.to_lowercase(), "meeting room for tuesday morning");
    assert!(world.agent.prompts().is_empty());
    owner.taps(&card, "Approve").await;
    alice.hears("done").await;
    assert_holds(&last_prompt(&world).newest().to_lowercase(), "meeting room for tuesday morning");
}
