//! A program in an allocation, as a stream of bytes to its input and from its output.

use std::os::unix::net::UnixStream;

use base64::{Engine, prelude::BASE64_STANDARD};
use color_eyre::Result;
use futures_util::{SinkExt, StreamExt};
use reqwest::{Method, Upgraded};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    time::timeout,
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, handshake::client::generate_key, protocol::Role},
};

use super::{Nomad, PATIENCE, runtime};
use crate::model::{Outage, Seat};

const CHUNK_BYTES: usize = 32 << 10;

impl Nomad {
    /// A program that writes to neither output for ten seconds is taken to be cut off, and the stream closes.
    pub fn exec(&self, seat: &Seat, command: &[&str]) -> Result<UnixStream> {
        let query = [("task", &*seat.task), ("tty", "false"), ("command", &json!(command).to_string())];
        let request = self.request(Method::GET, &format!("client/allocation/{}/exec", seat.allocation), &query);
        let request = request.header("Connection", "Upgrade").header("Upgrade", "websocket");
        let request = request.header("Sec-WebSocket-Version", "13").header("Sec-WebSocket-Key", generate_key());
        let runtime = runtime()?;
        let upgraded = runtime.block_on(async {
            let response = self.send(request).await?.ok_or_else(|| Outage::passing("the allocation is gone"))?;
            response.upgrade().await.map_err(|error| self.unreachable(error))
        })?;
        let (near, far) = UnixStream::pair()?;
        far.set_nonblocking(true)?;
        std::thread::spawn(move || runtime.block_on(carry(upgraded, far)).is_ok());
        Ok(near)
    }
}

async fn carry(upgraded: Upgraded, local: UnixStream) -> Result<()> {
    let (mut sink, mut frames) = WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await.split();
    let (mut reader, mut writer) = tokio::net::UnixStream::from_std(local)?.into_split();
    let up = async {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let frame = match timeout(PATIENCE, reader.read(&mut chunk)).await {
                Ok(Ok(0) | Err(_)) => break,
                Ok(Ok(count)) => json!({"stdin": {"data": BASE64_STANDARD.encode(&chunk[..count])}}),
                // Nomad's heartbeat, which keeps a load balancer from closing the line.
                Err(_) => json!({}),
            };
            sink.send(Message::text(frame.to_string())).await?;
        }
        sink.send(Message::text(json!({"stdin": {"close": true}}).to_string())).await?;
        Ok(sink.close().await?)
    };
    let down = async {
        while let Some(message) = timeout(PATIENCE, frames.next()).await? {
            let frame: Value = serde_json::from_slice(&message?.into_data()).unwrap_or_default();
            if let Some(data) = frame["stdout"]["data"].as_str() {
                writer.write_all(&BASE64_STANDARD.decode(data)?).await?;
            }
            if frame["stdout"]["close"] == true {
                break;
            }
        }
        Ok(())
    };
    tokio::select! { ended = up => ended, ended = down => ended }
}
