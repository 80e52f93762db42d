//! Running shell commands, for the agent and for the gateway's own steps.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;
use tokio::time::{sleep, timeout};

use super::{Sandbox, exit};
use crate::error::{Error, Result};
use crate::output::{Ending, HeadAndTail, Output};
use crate::process::Program;

/// How long one of the gateway's own steps may take. Copying a large checkout is the slowest.
const STEP_TIMEOUT: Duration = Duration::from_secs(1800);
/// The most that a pipe can hold, unless root has raised the system's limit.
const PIPE_BYTES: u64 = 1 << 20;

impl Sandbox {
    /// Runs a bash command line in the workspace, with nothing to read.
    ///
    /// What it leaves in the background keeps running. A timeout, or dropping the future, kills what it started.
    pub async fn run(&self, line: &str, limit: Duration) -> Result<Output> {
        let (reader, writer) = io::pipe()?;
        let streams = [null()?, writer.try_clone()?.into(), writer.into()];
        let mut channel = self.launch(["bash", "-c", "--", line].map(Into::into).into(), Vec::new(), streams).await?;
        let mut reader = Receiver::from_owned_fd(reader.into())?;
        let (mut kept, mut chunk) = (HeadAndTail::default(), Vec::with_capacity(1 << 16));
        let (mut deadline, mut is_open) = (std::pin::pin!(sleep(limit)), true);
        let (ending, exceeded) = loop {
            tokio::select! {
                read = reader.read_buf(&mut chunk), if is_open => {
                    is_open = read? > 0;
                    kept.push(&chunk);
                    chunk.clear();
                }
                exit = exit(&mut channel) => break exit.map(|exit| (Ending::Exited(exit.code), exit.exceeded))?,
                () = &mut deadline => break (Ending::TimedOut(limit), None),
            }
        };
        drop(channel);
        let rest = File::from(reader.into_nonblocking_fd()?);
        let drained = (&rest).take(PIPE_BYTES).read_to_end(&mut chunk);
        kept.push(&chunk);
        let has_writers =
            drained.map_or_else(|error| error.kind() == ErrorKind::WouldBlock, |n| n as u64 == PIPE_BYTES);
        if has_writers && let Err(error) = self.discard(rest).await {
            tracing::debug!(%error, "could not drain the output of a background process");
        }
        Ok(Output { text: kept.into_text(), ending, exceeded })
    }

    /// Hands a pipe to a reader inside, so that a server that still writes to it neither blocks nor dies.
    async fn discard(&self, pipe: File) -> Result<()> {
        rustix::io::ioctl_fionbio(&pipe, false).map_err(io::Error::from)?;
        let argv = ["/bin/sh", "-c", "exec 3<&0; cat <&3 &"].map(Into::into).into();
        exit(&mut self.launch(argv, Vec::new(), [pipe.into(), null()?, null()?]).await?).await.map(drop)
    }

    /// Runs one of the gateway's own scripts, and returns its standard output, of at most `limit` bytes.
    ///
    /// `step` completes "could not". Values reach the script as variables, so that none is ever parsed as code.
    pub(crate) async fn script(
        &self,
        step: &'static str,
        script: &str,
        values: &[(&str, &str)],
        input: &[u8],
        limit: usize,
    ) -> Result<Vec<u8>> {
        let vars = values.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
        let program = Program { argv: ["/bin/sh", "-euc", script].map(Into::into).into(), vars, env: Vec::new() };
        let (mut process, stdout, mut stdin) = self.spawn(&program).await?;
        let write = async move {
            let _shown_by_the_exit_code = stdin.write_all(input).await;
            Ok(())
        };
        let read = async {
            let mut output = Vec::new();
            stdout.take((limit as u64).saturating_add(1)).read_to_end(&mut output).await?;
            if output.len() > limit { Err(Error::TooLarge { limit }) } else { Ok(output) }
        };
        let finished = timeout(STEP_TIMEOUT, async { tokio::try_join!(write, read, process.wait()) }).await;
        let ((), output, exit) = finished.map_err(|_| Error::Step { step, output: "it took too long".into() })??;
        match exit.exceeded {
            _ if exit.code == 0 => Ok(output),
            Some(limit) => Err(Error::Step { step, output: limit.to_string() }),
            None => Err(Error::Step { step, output: process.stderr_tail().await }),
        }
    }
}

fn null() -> io::Result<OwnedFd> {
    Ok(OpenOptions::new().read(true).write(true).open("/dev/null")?.into())
}
