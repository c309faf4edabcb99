//! What a proxy answers by itself, and what it passes to the far host.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    sync::{Arc, mpsc},
    time::Duration,
};

use color_eyre::Result;

use super::{Far, Proxy, RETRY, lock};
use crate::{
    model::{Delivery, Outage, Vitals},
    pane::{Description, Frame, Reply, Request, Size, VERSION, journal},
    system::wire,
};

/// It is less than a client's own patience.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(20);
const ENDED: &str = "the pane has ended";
const CUT_OFF: &str = "The node is out of reach. Its agent may still be at work, and this reconnects by itself.";

impl<F: Far> Proxy<F> {
    pub(super) fn serve(self: Arc<Self>, client: UnixStream) -> io::Result<()> {
        let (mut requests, mut host) = (BufReader::new(&client), None);
        wire::write(&client, &Reply::Hello { version: VERSION })?;
        while let Ok(request) = wire::read(&mut requests) {
            let reply = match request {
                Request::Environment => Reply::Environment(self.environment.clone()),
                Request::Follow { after } => {
                    self.add_follower(&client, after)?;
                    continue;
                }
                Request::Deliver { .. } => self.clone().deliver(request),
                Request::Transcript { settled } => {
                    let _ = self.started.get().map(|()| self.glance(settled));
                    let (log, _, screen) = &*lock(&self.log);
                    Reply::Transcript { logged: log.len(), rest: screen.clone() }
                }
                Request::Vitals => (self.started.get().and_then(|()| self.ask(&request).ok()))
                    .unwrap_or(Reply::Vitals(Vitals { cut_off: true, ..Vitals::default() })),
                Request::Describe => match self.ask(&request) {
                    // The far one's number means another process here.
                    Ok(Reply::Description(it)) => {
                        Reply::Description(Description { foreground_pid: std::process::id(), ..it })
                    }
                    other => other.unwrap_or(Reply::Refused(CUT_OFF.into())),
                },
                // The connection closes with this process, once the last of the work is here.
                Request::End => loop {
                    let _ = (self.ending.set(()), self.ask(&request));
                    std::thread::sleep(RETRY);
                },
                request => {
                    host = host.or_else(|| self.pass_on(&client).ok());
                    let Some(host) = &host else { return self.apologise(&client, &request) };
                    wire::write(host, &request)?;
                    continue;
                }
            };
            wire::write(&client, &reply)?;
        }
        host.map_or(Ok(()), |host| host.shutdown(Shutdown::Both))
    }

    fn add_follower(&self, client: &UnixStream, after: u64) -> io::Result<()> {
        let (_, followers) = &mut *lock(&self.journal);
        client.set_write_timeout(Some(DELIVERY_PATIENCE))?;
        let mut entries = journal::read(self.pane.folder(), after).into_iter();
        entries.try_for_each(|entry| wire::write(client, &Reply::Entry(entry)))?;
        client.try_clone().map(|client| followers.push(client))
    }

    fn ask(&self, request: &Request) -> Result<Reply> {
        self.started.wait();
        let mut line = self.far.connect()?;
        let cut = |error: io::Error| Outage::passing(error.to_string());
        wire::write(line.get_ref(), request).map_err(cut)?;
        loop {
            match wire::read(&mut line).map_err(cut)? {
                Reply::Hello { .. } => {}
                reply => return Ok(reply),
            }
        }
    }

    /// The files go first, since a message may be about them. The host takes an id once, so it is safe to try again.
    fn deliver(self: Arc<Self>, request: Request) -> Reply {
        let (sender, fate) = mpsc::channel();
        std::thread::spawn(move || {
            let (_turn, _) = (lock(&self.outbox), self.started.wait());
            let send = || match self.ending.get() {
                Some(()) => Ok(Reply::Refused(ENDED.into())),
                None => self.far.sync(false).and_then(|()| self.ask(&request)),
            };
            sender.send(self.persist(send)).is_ok()
        });
        match fate.recv_timeout(DELIVERY_PATIENCE) {
            Ok(reply) => reply.unwrap_or(Reply::Refused(ENDED.into())),
            Err(_) => Reply::Delivery(Delivery::Queued),
        }
    }

    /// Connects to the host, whose replies go to the client until one of the two leaves.
    fn pass_on(&self, client: &UnixStream) -> Result<UnixStream> {
        self.started.wait();
        let (mut line, mut client) = (self.far.connect()?, client.try_clone()?);
        let host = line.get_ref().try_clone()?;
        std::thread::spawn(move || {
            let mut reply = Vec::new();
            while line.read_until(b'\n', &mut reply).is_ok()
                && reply.ends_with(b"\n")
                && client.write_all(&reply).is_ok()
            {
                reply.clear();
            }
            client.shutdown(Shutdown::Both).is_ok()
        });
        Ok(host)
    }

    /// A viewer is told why it sees nothing, and is dropped when the line is back, so that it connects anew.
    fn apologise(&self, client: &UnixStream, request: &Request) -> io::Result<()> {
        if !matches!(request, Request::NextFrame | Request::Fit { .. }) {
            return wire::write(client, &Reply::Refused(CUT_OFF.into()));
        }
        while self.far.connect().is_err_and(|error| error.is::<Outage>()) {
            let rows = (0..).zip(CUT_OFF.split_inclusive(". ").map(String::from)).collect();
            let frame = Frame { size: Size::DEFAULT, look: Default::default(), rows, notices: Vec::new() };
            wire::write(client, &Reply::Frame(frame))?;
            std::thread::sleep(RETRY);
        }
        // The pane has ended, and this process is about to.
        std::thread::sleep(RETRY / 4);
        Ok(())
    }
}
