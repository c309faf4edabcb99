//! Who is asking, and what they may ask.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    Human,
    /// Any descendant of a run.
    Worker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    Read,
    /// Add tickets, start, pause or redirect.
    Steer,
    /// Approve, reject, retry, stop, skip or mark done.
    Decide,
}

impl Caller {
    pub fn may(self, power: Power) -> bool {
        match (self, power) {
            (Self::Human, _) | (_, Power::Read) => true,
            (Self::Worker, Power::Steer | Power::Decide) => false,
        }
    }
}
