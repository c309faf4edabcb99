//! The API socket: one request and one reply for each connection.

use std::time::Duration;

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
    sync::oneshot,
};

use super::{Mail, Mailbox};
use crate::{
    api::{Envelope, Failure, Reply},
    model::{Caller, Power},
    pane::caller_of,
    system::{Home, wire},
};

pub async fn accept(listener: UnixListener, home: Home, mailbox: Mailbox) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(converse(stream, home.clone(), mailbox.clone()))),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse(mut stream: UnixStream, home: Home, mailbox: Mailbox) -> std::io::Result<()> {
    let pid = stream.peer_cred()?.pid();
    let (input, mut output) = stream.split();
    let (mut input, mut line) = (BufReader::new(input.take(wire::MAX_MESSAGE_BYTES as u64)), Vec::new());
    input.read_until(b'\n', &mut line).await?;
    let reply: Reply = match serde_json::from_slice::<Envelope>(&line) {
        Ok(envelope) => {
            // Anyone may read, so a reader's descent is not looked up.
            let pid = pid.filter(|_| envelope.request.power() != Power::Read);
            // The couriers and Telegram are threads of this process.
            let descent = |pid: u32| if pid == std::process::id() { Caller::Human } else { caller_of(&home, pid) };
            let caller = pid.map_or(Caller::Worker, |pid| descent(pid as u32)).restrained(envelope.restraint);
            let (reply, answer) = oneshot::channel();
            let _ = mailbox.send(Mail::Request { envelope, caller, reply });
            tokio::select! {
                answer = answer => answer.unwrap_or(Err(Failure::Stopping)),
                _ = input.read_u8() => return Ok(()),
            }
        }
        Err(error) => Err(Failure::Refused(format!(
            "the daemon cannot read the request ({error}). If swarmdeck was upgraded, run `swarmdeck daemon stop` and try again"
        ))),
    };
    output.write_all(&wire::encode(&reply)?).await
}
