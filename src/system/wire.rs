//! The framing of both protocols: one JSON value to a line.

use std::{
    io::{self, BufRead, Read, Write},
    os::unix::net::UnixStream,
};

use serde::{Serialize, de::DeserializeOwned};

pub const MAX_MESSAGE_BYTES: usize = 128 << 20;

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub fn write(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all(&encode(message)?)
}

pub fn read<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    from.take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line)?;
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    serde_json::from_slice(&line).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// The client's end of a connection.
pub struct Connection(io::BufReader<UnixStream>);

impl Connection {
    pub fn open(path: &std::path::Path) -> io::Result<Self> {
        Ok(Self(io::BufReader::new(super::socket::connect(path)?)))
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        write(self.stream(), message)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        read(&mut self.0)
    }

    pub fn stream(&self) -> &UnixStream {
        self.0.get_ref()
    }
}
