//! What the host does for each request.

use jiff::Timestamp;
use mio::Token;
use terminput::{KeyCode, KeyEvent};

use super::Host;
use crate::{
    model::Vitals,
    pane::{Capture, Description, Manner, Reply, Request, journal},
    terminal::Input,
};

/// Shorter text from a script may be a command or a menu's keys, and is always typed.
const LONGEST_TYPED: usize = 24;

impl Host {
    pub(super) fn serve_client(&mut self, token: Token) {
        for request in self.clients.requests(token) {
            let reply = match request {
                Ok(request) => self.handle(token, request),
                Err(error) => {
                    Some(Reply::Refused(format!("this pane's host is older and does not know the request: {error}")))
                }
            };
            if let Some((client, reply)) = self.clients.get(token).zip(reply) {
                client.send(&reply);
            }
        }
        self.fit();
    }

    fn fit(&mut self) {
        if let Some(size) = self.clients.wanted_size().filter(|size| size.bounded() != self.terminal.size()) {
            self.terminal.resize(size);
            self.program.resize(size);
            self.clients.mark_stale();
            let _ = self.log.append(self.terminal.take_log().as_bytes());
        }
    }

    fn handle(&mut self, token: Token, request: Request) -> Option<Reply> {
        let client = self.clients.get(token)?;
        let terminal = &mut self.terminal;
        match request {
            Request::Script(_) | Request::Deliver { .. } if self.spec.manner == Manner::Closed => {
                return Some(Reply::Refused("this pane runs a check, which takes no input".into()));
            }
            Request::NextFrame => client.want_frame(),
            Request::Fit { size, palette } => {
                client.fit = Some(size);
                palette.into_iter().for_each(|palette| terminal.set_palette(palette));
            }
            Request::Type(input) => self.person_typed(token, &input),
            Request::Script(inputs) => return Some(self.script(&inputs)),
            Request::Environment => return Some(Reply::Environment(crate::system::environment())),
            Request::Deliver { id, text, now } => {
                let answer = self.accept_message(id, &text, now);
                self.clients.get(token)?.sent = answer.is_none().then_some(id);
                return answer.map(Reply::Delivery);
            }
            Request::Hook(hook) => {
                self.hook_fired(hook);
                return Some(Reply::Done);
            }
            Request::Follow { after } => {
                client.follows = true;
                journal::read(self.pane.folder(), after)
                    .into_iter()
                    .for_each(|entry| client.send(&Reply::Entry(entry)));
            }
            Request::Capture { history } => {
                return Some(Reply::Capture(Capture { history: terminal.history(history), screen: terminal.screen() }));
            }
            Request::Transcript { settled } => {
                return Some(Reply::Transcript { logged: self.log.len(), rest: terminal.unlogged(settled) });
            }
            Request::Describe => return Some(Reply::Description(self.describe())),
            Request::Vitals => return Some(Reply::Vitals(self.vitals())),
            Request::End => self.asked_to_end = true,
        }
        None
    }

    fn person_typed(&mut self, token: Token, input: &Input) {
        if self.spec.manner == Manner::Closed {
            return;
        }
        if !matches!(input, Input::Focus(_) | Input::Mouse(_)) {
            (self.last_key, self.clients.leader) = (Some(std::time::Instant::now()), Some(token));
            self.fit();
        }
        self.track_draft(input);
        self.keyboard.push(self.terminal.encode(input));
        self.clients.get(token).into_iter().for_each(|client| client.expect_echo());
    }

    fn script(&mut self, inputs: &[Input]) -> Reply {
        for input in inputs {
            if *input == Input::Key(KeyEvent::new(KeyCode::Enter)) && self.terminal.looks_like_agent() {
                self.keyboard.pause();
            }
            // An agent works through long typed text so slowly that it can take a later Enter for a part of it.
            let at_its_prompt = self.terminal.looks_like_agent()
                && self.terminal.program_state().is_some_and(|state| !state.is_blocked());
            let bytes = match input {
                Input::Text(text)
                    if at_its_prompt && text.len() > LONGEST_TYPED && !text.contains(char::is_control) =>
                {
                    self.terminal.encode(&Input::Paste(text.clone()))
                }
                input => self.terminal.encode(input),
            };
            if !self.keyboard.push(bytes) {
                return Reply::Refused("the program is not reading its input, and 16 MiB of it is waiting".into());
            }
            if matches!(input, Input::Text(_) | Input::Paste(_)) && self.terminal.looks_like_agent() {
                self.keyboard.expect_drawing();
            }
        }
        Reply::Done
    }

    fn describe(&self) -> Description {
        Description {
            size: self.terminal.size(),
            look: self.terminal.look(),
            title: self.terminal.title().to_owned(),
            viewers: self.clients.viewer_count(),
            tty: self.program.tty().to_owned(),
            foreground_pid: self.program.foreground_pid(),
            last_output: Timestamp::now() - self.last_output.elapsed(),
            history_limit: self.spec.history_lines,
        }
    }

    fn vitals(&self) -> Vitals {
        let mut members = self.program.members(&self.home, &self.spec.label.key);
        let mut quiet_for = self.last_output.elapsed();
        // A spinner is no progress. A hook is, a line in the transcript is, and so is a process that the work has started.
        if let Some((first_turn, last_hook)) = self.courier.first_turn.zip(self.courier.last_hook) {
            members.retain(|member| member.age <= first_turn.elapsed());
            let written =
                self.courier.transcript.as_ref().and_then(|path| path.metadata().ok()?.modified().ok()?.elapsed().ok());
            quiet_for = members.iter().map(|member| member.age).chain(written).fold(last_hook.elapsed(), std::cmp::min);
        }
        Vitals {
            quiet_for,
            typed_ago: self.last_key.map(|at| at.elapsed()),
            cpu: members.iter().map(|member| member.cpu).sum(),
            screen: Capture { history: Vec::new(), screen: self.terminal.screen() }.last_rows(20),
            cut_off: false,
        }
    }
}
