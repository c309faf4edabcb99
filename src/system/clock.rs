//! Times of day.

use std::time::Duration;

use jiff::{Timestamp, tz::TimeZone};

use crate::model::{Event, TimeOfDay};

/// The first time after `after` that the clock shows `07:00`, `7am` or `3:05 pm`.
pub fn next(time_of_day: &str, after: Timestamp, zone: TimeZone) -> Option<Timestamp> {
    TimeOfDay::try_from(time_of_day.to_owned()).ok()?.after(after, &zone)
}

pub fn next_midnight(now: Timestamp) -> Timestamp {
    next("00:00", now, TimeZone::system()).unwrap_or(now + Duration::from_hours(24))
}

/// Notices that the machine has slept or its clock was set: the wall clock moves then, and the monotonic one does not.
pub struct SleepWatch(Timestamp, std::time::Instant);

impl Default for SleepWatch {
    fn default() -> Self {
        Self(Timestamp::now(), std::time::Instant::now())
    }
}

impl SleepWatch {
    pub fn jump(&mut self) -> Option<Event> {
        let Self(wall, awake) = std::mem::take(self);
        let gap = self.0.duration_since(wall + (self.1 - awake));
        let event = if gap.is_negative() { Event::ClockSetBack } else { Event::Slept(gap.unsigned_abs()) };
        (gap.unsigned_abs() > Duration::from_secs(2)).then_some(event)
    }
}
