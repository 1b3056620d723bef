//! The console's clock, as people write it.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::{Error, Result};

/// The console's clock holds two digits of the year.
const YEARS: std::ops::RangeInclusive<i16> = 2000..=2099;

/// Reads `now`, or a time in UTC such as `2003-02-11T03:00`, as seconds since 1970.
pub fn parse_clock(text: &str) -> Result<i64> {
    let in_utc = || text.parse::<DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time));
    let time =
        if text == "now" { Ok(Timestamp::now()) } else { text.parse().or_else(|_| in_utc()) };
    let time =
        time.map_err(|_| Error::of("write a time as 2003-02-11, 2003-02-11T03:00 or `now`"))?;
    if !YEARS.contains(&TimeZone::UTC.to_datetime(time).year()) {
        let (first, last) = YEARS.into_inner();
        return Err(Error::of(format!("the console's clock runs from {first} to {last}")));
    }
    Ok(time.as_second())
}
