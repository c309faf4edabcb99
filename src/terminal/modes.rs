//! The state that vt100 does not keep.

/// Of the kitty keyboard protocol, only "disambiguate escape codes" is offered, so only it is ever reported.
pub const KITTY_SUPPORTED: u16 = 1;

#[derive(Clone, Debug, Default)]
pub struct Modes {
    pub no_autowrap: bool,
    pub insert: bool,
    pub origin: bool,
    pub focus_events: bool,
    pub no_alternate_scroll: bool,
    pub synchronizing: bool,
    pub has_synchronized: bool,
    pub has_switched_screen: bool,
    pub modify_other_keys: u16,
    pub cursor_shape: u8,
    pub charsets: Charsets,
    pub saved_charsets: Charsets,
    /// None while they stand at every eighth column.
    pub tab_stops: Option<std::collections::BTreeSet<u16>>,
    /// For the main screen and the alternate one.
    pub kitty: [Vec<u16>; 2],
    /// The first and last row that scroll, for each screen.
    pub region: [Option<(u16, u16)>; 2],
    /// False only when the background is surely the default.
    pub may_have_background: bool,
}

impl Modes {
    #[inline(always)]
    pub fn prints_as_is(&self) -> bool {
        !(self.no_autowrap | self.insert | self.charsets.drawing[0] | self.charsets.drawing[1])
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Charsets {
    /// Whether G0 and G1 are DEC's line drawing set.
    pub drawing: [bool; 2],
    pub shifted: bool,
}

impl Charsets {
    pub fn translate(self, c: char) -> char {
        const FROM_BACKTICK: &str = "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
        if !self.drawing[usize::from(self.shifted)] || !('`'..='~').contains(&c) {
            return c;
        }
        FROM_BACKTICK.chars().nth(c as usize - '`' as usize).unwrap_or(c)
    }
}
