//! The messages between the gateway and the launcher.
//!
//! The launcher's standard input is a control socket. The gateway writes a [`Config`] to it, and gets the listening
//! sockets back. For each [`Request`] it then passes a new socket, followed by the three standard streams of any
//! program to start. The request and its replies are lines of JSON on that socket, and closing it ends the program.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::UnixStream;

use crate::limits::{Limit, Limits};

const LONGEST_LINE: u64 = 16 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Config {
    /// The caps, or none if the launcher runs outside bubblewrap.
    pub(crate) limits: Option<Limits>,
    /// Files to write before any program starts.
    pub(crate) files: Vec<(PathBuf, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Spawn { argv: Vec<String>, env: Vec<(String, String)> },
    EndAll(Option<Limit>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    Failed(String),
    Exited(Exit),
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// As in a shell, a signal gives 128 plus its number.
    pub code: i32,
    /// The cap that the sandbox met while the process ran.
    pub exceeded: Option<Limit>,
}

/// A socket that carries lines of JSON.
#[derive(Debug)]
pub(crate) struct Channel {
    stream: BufReader<UnixStream>,
    line: Vec<u8>,
}

impl Channel {
    pub(crate) fn new(socket: impl Into<OwnedFd>) -> io::Result<Self> {
        let socket = std::os::unix::net::UnixStream::from(socket.into());
        socket.set_nonblocking(true)?;
        Ok(Self { stream: BufReader::new(UnixStream::from_std(socket)?), line: Vec::new() })
    }

    pub(crate) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.stream.write_all(&line).await
    }

    /// Reads one message. Cancelling this loses nothing.
    pub(crate) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        (&mut self.stream).take(LONGEST_LINE).read_until(b'\n', &mut self.line).await?;
        Ok(serde_json::from_slice(&std::mem::take(&mut self.line))?)
    }

    pub(crate) fn into_socket(self) -> UnixStream {
        self.stream.into_inner()
    }
}

/// Passes up to four descriptors.
pub(crate) async fn send_descriptors(socket: &UnixStream, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let send = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        ancillary.push(SendAncillaryMessage::ScmRights(descriptors));
        Ok(sendmsg(socket, &[IoSlice::new(&[0])], &mut ancillary, SendFlags::empty())?)
    };
    socket.async_io(Interest::WRITABLE, send).await.map(drop)
}

/// Receives the descriptors of one message, or none when the socket has closed.
pub(crate) async fn receive_descriptors(socket: &UnixStream) -> io::Result<Vec<OwnedFd>> {
    let receive = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
        let mut ancillary = RecvAncillaryBuffer::new(&mut space);
        #[cfg(target_os = "linux")]
        let flags = RecvFlags::CMSG_CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = RecvFlags::empty();
        recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut ancillary, flags)?;
        let mut descriptors = Vec::new();
        for message in ancillary.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                descriptors.extend(received);
            }
        }
        descriptors.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
        Ok(descriptors)
    };
    socket.async_io(Interest::READABLE, receive).await
}
