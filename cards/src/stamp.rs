//! Dates on a card.

use bytemuck::{Pod, Zeroable};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// Second, minute, hour, day and month in bytes 1 to 5, then the year; in Japan's time.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Stamp(pub [u8; 8]);

const JAPAN: Offset = Offset::constant(9);

impl Stamp {
    pub fn now() -> Self {
        Self::from_civil(JAPAN.to_datetime(Timestamp::now()))
    }

    /// `None` if the bytes are no date.
    pub fn timestamp(self) -> Option<Timestamp> {
        JAPAN.to_timestamp(self.civil()?).ok()
    }

    /// PCSX2's folder cards count a stamp's seconds since 1970 as if it were in UTC.
    pub(crate) fn from_pcsx2(seconds: i64) -> Self {
        let time = Timestamp::from_second(seconds).unwrap_or_default();
        Self::from_civil(Offset::UTC.to_datetime(time))
    }

    pub(crate) fn to_pcsx2(self) -> i64 {
        let time = self.civil().and_then(|civil| Offset::UTC.to_timestamp(civil).ok());
        time.unwrap_or_default().as_second()
    }

    fn from_civil(time: DateTime) -> Self {
        let [low, high] = time.year().to_le_bytes();
        let [second, minute, hour, day, month] =
            [time.second(), time.minute(), time.hour(), time.day(), time.month()].map(|n| n as u8);
        Self([0, second, minute, hour, day, month, low, high])
    }

    fn civil(self) -> Option<DateTime> {
        let [_, second, minute, hour, day, month, ..] = self.0.map(|byte| byte as i8);
        let year = i16::from_le_bytes([self.0[6], self.0[7]]);
        DateTime::new(year, month, day, hour, minute, second, 0).ok()
    }
}
