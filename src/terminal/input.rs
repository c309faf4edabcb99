//! Keys, pastes, the mouse and focus, as bytes in the form that the program asked for.

use serde::{Deserialize, Serialize};
use terminput::{Encoding, Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind, ScrollDirection};
use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use super::Terminal;

const WHEEL_ROWS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Key(KeyEvent),
    /// Sent as it is.
    Text(String),
    Paste(String),
    Mouse(MouseEvent),
    Focus(bool),
}

impl Terminal {
    pub fn encode(&self, input: &Input) -> Vec<u8> {
        match input {
            Input::Key(key) => self.encode_key(*key),
            Input::Text(text) => text.clone().into_bytes(),
            Input::Paste(text) => self.encode_paste(text).into_bytes(),
            Input::Mouse(mouse) => self.encode_mouse(*mouse),
            Input::Focus(gained) if self.adapter.modes.focus_events => {
                (if *gained { b"\x1b[I" } else { b"\x1b[O" }).into()
            }
            Input::Focus(_) => Vec::new(),
        }
    }

    fn encode_paste(&self, text: &str) -> String {
        // With an escape in it, a paste could end its own bracket and go on as keys.
        let text = text.replace("\r\n", "\r").replace('\n', "\r").replace('\x1b', "");
        if self.adapter.grid.screen().bracketed_paste() { format!("\x1b[200~{text}\x1b[201~") } else { text }
    }

    fn encode_key(&self, key: KeyEvent) -> Vec<u8> {
        let mut modifiers =
            key.modifiers & (KeyModifiers::SHIFT | KeyModifiers::ALT | KeyModifiers::CTRL | KeyModifiers::SUPER);
        let typed = match key.code {
            // A terminal without the kitty protocol has one byte for each of these pairs.
            KeyCode::Char(c @ '4'..='7') if modifiers.contains(KeyModifiers::CTRL) => {
                char::from(c as u8 - b'4' + b'\\')
            }
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::SHIFT) => c.to_uppercase().next().unwrap_or(c),
            KeyCode::Char(c) => c,
            KeyCode::Enter => '\r',
            KeyCode::Tab => '\t',
            KeyCode::Backspace => '\x7f',
            KeyCode::Esc => '\x1b',
            code => return self.encode_function_key(code, modifiers),
        };
        modifiers.set(KeyModifiers::SHIFT, typed.is_uppercase() || modifiers.contains(KeyModifiers::SHIFT));
        let is_text = !typed.is_control() && (modifiers - KeyModifiers::SHIFT).is_empty();
        // Terminals send a line feed for Ctrl+J, and many are set to send one for Shift+Enter. Every program reads it.
        let is_line_feed = typed == 'j' && modifiers == KeyModifiers::CTRL;
        let is_back_tab = typed == '\t' && modifiers == KeyModifiers::SHIFT;
        let chord = !is_text && !is_line_feed && !modifiers.is_empty();
        let number = modifiers.bits() + 1;
        let modifies = match self.adapter.modes.modify_other_keys {
            0 => false,
            1 => matches!(typed, '\r' | '\t') && modifiers != KeyModifiers::ALT,
            _ => true,
        };
        let text = match self.adapter.kitty_flags() != 0 {
            true if chord => format!("\x1b[{};{number}u", u32::from(typed.to_lowercase().next().unwrap_or(typed))),
            true if typed == '\x1b' => "\x1b[27u".to_owned(),
            _ if is_back_tab => "\x1b[Z".to_owned(),
            _ if chord && modifies => format!("\x1b[27;{number};{}~", u32::from(typed)),
            _ => legacy(typed, modifiers),
        };
        text.into_bytes()
    }

    fn encode_function_key(&self, code: KeyCode, modifiers: KeyModifiers) -> Vec<u8> {
        let mut bytes = xterm(&Event::Key(KeyEvent::new(code)));
        let Some(last) = bytes.pop() else { return bytes };
        if !modifiers.is_empty() {
            let key = if last == b'~' { String::from_utf8_lossy(&bytes[2..]) } else { "1".into() };
            bytes = format!("\x1b[{key};{}", modifiers.bits() + 1).into_bytes();
        } else if last != b'~' && self.adapter.grid.screen().application_cursor() && self.adapter.kitty_flags() == 0 {
            bytes = b"\x1bO".into();
        }
        bytes.push(last);
        bytes
    }

    fn encode_mouse(&self, mouse: MouseEvent) -> Vec<u8> {
        let screen = self.adapter.grid.screen();
        let wanted = match (screen.mouse_protocol_mode(), mouse.kind) {
            (MouseProtocolMode::None, MouseEventKind::Scroll(direction)) => return self.wheel_as_arrows(direction),
            (MouseProtocolMode::None, _) => false,
            (mode, MouseEventKind::Moved) => mode == MouseProtocolMode::AnyMotion,
            (mode, MouseEventKind::Drag(_)) => {
                matches!(mode, MouseProtocolMode::AnyMotion | MouseProtocolMode::ButtonMotion)
            }
            (mode, MouseEventKind::Up(_)) => mode != MouseProtocolMode::Press,
            _ => true,
        };
        let sgr = if wanted { xterm(&Event::Mouse(mouse)) } else { return Vec::new() };
        if screen.mouse_protocol_encoding() == MouseProtocolEncoding::Sgr {
            return sgr;
        }
        let button = sgr
            .iter()
            .skip(3)
            .take_while(|byte| byte.is_ascii_digit())
            .fold(0, |n, digit| n * 10 + u32::from(digit - b'0'));
        let release = if matches!(mouse.kind, MouseEventKind::Up(_)) { 3 } else { 0 };
        let numbers = [32 + (button | release), 33 + u32::from(mouse.column), 33 + u32::from(mouse.row)];
        let body: Option<Vec<u8>> = match screen.mouse_protocol_encoding() {
            MouseProtocolEncoding::Utf8 => {
                numbers.into_iter().map(char::from_u32).collect::<Option<String>>().map(Vec::from)
            }
            _ => numbers.into_iter().map(|number| u8::try_from(number).ok()).collect(),
        };
        body.map_or_default(|body| [b"\x1b[M".as_slice(), &body].concat())
    }

    /// The alternate screen has no history, so the wheel moves a pager or an editor as the arrow keys would.
    fn wheel_as_arrows(&self, direction: ScrollDirection) -> Vec<u8> {
        let scrolls = self.adapter.grid.screen().alternate_screen() && !self.adapter.modes.no_alternate_scroll;
        match direction {
            ScrollDirection::Up if scrolls => self.encode_key(KeyCode::Up.into()).repeat(WHEEL_ROWS),
            ScrollDirection::Down if scrolls => self.encode_key(KeyCode::Down.into()).repeat(WHEEL_ROWS),
            _ => Vec::new(),
        }
    }
}

fn legacy(typed: char, modifiers: KeyModifiers) -> String {
    let c = match typed {
        _ if !modifiers.contains(KeyModifiers::CTRL) => typed,
        ' ' | '2' => '\0',
        '/' | '-' => '\x1f',
        '?' | '8' => '\x7f',
        '\x7f' => '\x08',
        '@'..='_' | 'a'..='z' => char::from(typed as u8 & 0x1f),
        _ => typed,
    };
    if modifiers.contains(KeyModifiers::ALT) { format!("\x1b{c}") } else { c.to_string() }
}

/// Empty for a key that xterm has no sequence for.
fn xterm(event: &Event) -> Vec<u8> {
    let mut buffer = [0; 32];
    event.encode(&mut buffer, Encoding::Xterm).map_or_default(|length| buffer[..length].to_vec())
}
