//! The user's own terminal, which is put back as it was however the program ends.

use std::{
    collections::HashSet,
    io::{self, BufWriter, Stdout, Write},
};

use color_eyre::Result;
use crossterm::{
    clipboard::CopyToClipboard,
    cursor,
    event::{self, KeyboardEnhancementFlags as Keys},
    execute, queue, terminal,
};
use ratatui::{
    Terminal,
    backend::{Backend, CrosstermBackend},
    buffer::{Buffer, Cell},
    layout::Rect,
};

use super::{App, draw};
use crate::terminal::{Notice, Palette};

pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    pub palette: Option<Palette>,
    cursor_shape: u8,
    /// Rows that were painted past ratatui, whose idea of them is therefore stale.
    patched: HashSet<Rect>,
}

fn take_over() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    // A terminal without the kitty protocol ignores the request for it.
    let keys = event::PushKeyboardEnhancementFlags(Keys::DISAMBIGUATE_ESCAPE_CODES | Keys::REPORT_ALTERNATE_KEYS);
    execute!(
        io::stdout(),
        terminal::EnterAlternateScreen,
        event::EnableBracketedPaste,
        event::EnableFocusChange,
        event::EnableMouseCapture,
        keys
    )
}

pub fn leave_modes() {
    let _ = execute!(
        io::stdout(),
        terminal::EndSynchronizedUpdate,
        event::PopKeyboardEnhancementFlags,
        event::DisableMouseCapture,
        event::DisableFocusChange,
        event::DisableBracketedPaste,
        terminal::LeaveAlternateScreen,
        cursor::SetCursorStyle::DefaultUserShape,
        cursor::Show
    );
}

fn restore() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        leave_modes();
        let _ = terminal::disable_raw_mode();
    }
}

impl Screen {
    pub fn enter() -> Result<Self> {
        let channels = |color: terminal_colorsaurus::Color| [color.r, color.g, color.b];
        let colors = terminal_colorsaurus::color_palette(Default::default()).ok();
        let palette = colors
            .map(|colors| Palette { foreground: channels(colors.foreground), background: channels(colors.background) });
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // The other threads would go on drawing on the restored terminal.
            std::process::exit(101);
        }));
        let screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?,
            palette,
            cursor_shape: 0,
            patched: HashSet::new(),
        };
        take_over()?;
        Ok(screen)
    }

    pub fn area(&self) -> Result<Rect> {
        Ok(self.terminal.size()?.into())
    }

    /// Unless `whole`, only the panes have changed.
    pub fn draw(&mut self, app: &mut App, whole: bool) -> Result<()> {
        let out = self.terminal.backend_mut();
        for notice in app.notices.drain(..) {
            match notice {
                Notice::Bell => out.write_all(b"\x07")?,
                Notice::Copy(text) => queue!(out, CopyToClipboard::to_clipboard_from(text))?,
            }
        }
        let shape = app.typing_link().map_or(0, |link| link.look.cursor_shape);
        if std::mem::replace(&mut self.cursor_shape, shape) != shape {
            write!(out, "\x1b[{shape} q")?;
        }
        queue!(out, terminal::BeginSynchronizedUpdate)?;
        if whole {
            let drawn = self.terminal.draw(|frame| app.targets = draw::everything(frame, app))?.buffer;
            let copy = |area: Rect| Buffer { area, content: area.positions().map(|at| drawn[at].clone()).collect() };
            let stale: Vec<_> = self.patched.drain().map(|area| area.intersection(drawn.area)).map(copy).collect();
            if !stale.is_empty() {
                queue!(self.terminal.backend_mut(), cursor::SavePosition)?;
                stale.iter().try_for_each(|row| self.paint(row))?;
                queue!(self.terminal.backend_mut(), cursor::RestorePosition)?;
            }
        } else {
            let (rows, cursor) = draw::changed_rows(app);
            rows.iter().try_for_each(|row| self.paint(row))?;
            self.patched.extend(rows.iter().map(|row| row.area));
            match cursor {
                Some(at) => queue!(self.terminal.backend_mut(), cursor::MoveTo(at.x, at.y), cursor::Show)?,
                None => queue!(self.terminal.backend_mut(), cursor::Hide)?,
            }
        }
        Ok(execute!(self.terminal.backend_mut(), terminal::EndSynchronizedUpdate)?)
    }

    /// Every cell differs from one that no text has, and the diff knows what a wide character covers.
    fn paint(&mut self, row: &Buffer) -> io::Result<()> {
        let unknown = Buffer::filled(row.area, Cell::new("\u{fdd0}"));
        self.terminal.backend_mut().draw(unknown.diff_iter(row))
    }

    /// Returns when the shell brings the program back.
    pub fn suspend(&mut self) -> Result<()> {
        restore();
        signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGTSTP)?;
        take_over()?;
        self.cursor_shape = 0;
        Ok(self.terminal.resize(self.area()?)?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}
