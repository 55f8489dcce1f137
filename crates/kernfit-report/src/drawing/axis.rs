//! A range of values, and the round ones in it that are worth a label.

use jiff::civil::{Date, date};
use jiff::{Timestamp, ToSpan};
use kernfit::text::{grouped, readable};

const DAY: f64 = 86_400.0;

#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Numbers,
    /// Whole numbers.
    Counts,
    Logarithmic,
    /// Days since 1970.
    Dates,
    /// One at each of 0, 1, 2 and so on.
    Labels(Vec<String>),
}

#[derive(Debug, Clone)]
pub struct Axis {
    pub title: String,
    pub low: f64,
    pub high: f64,
    pub ruling: Ruling,
}

/// The least and greatest of the finite `values`.
pub fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    for value in values.into_iter().filter(|value| value.is_finite()) {
        (low, high) = (low.min(value), high.max(value));
    }
    (low <= high).then_some((low, high))
}

impl Axis {
    /// An axis that holds `values` with a little room at each end.
    pub fn new(title: &str, ruling: Ruling, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = match &ruling {
            Ruling::Labels(labels) => (-0.5, labels.len().max(1) as f64 - 0.5),
            Ruling::Logarithmic => {
                let (low, high) = padded(values.into_iter().map(f64::ln));
                (low.exp(), high.exp())
            }
            _ => padded(values),
        };
        Self { title: title.to_owned(), low, high, ruling }
    }

    pub fn numbers(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(title, Ruling::Numbers, values)
    }

    /// Logarithmic if `values` are positive and span more than a factor of thirty.
    pub fn wide(title: &str, values: impl Iterator<Item = f64> + Clone) -> Self {
        let ruling = match extent(values.clone()) {
            Some((low, high)) if low > 0.0 && high > 30.0 * low => Ruling::Logarithmic,
            _ if values.clone().all(|value| value.fract() == 0.0) => Ruling::Counts,
            _ => Ruling::Numbers,
        };
        Self::new(title, ruling, values)
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        match self.ruling {
            Ruling::Logarithmic => (value.ln() - self.low.ln()) / (self.high.ln() - self.low.ln()),
            _ => (value - self.low) / (self.high - self.low),
        }
    }

    /// `count` values at equal steps from end to end.
    pub fn steps(&self, count: usize) -> Vec<f64> {
        (0..count)
            .map(|k| self.low + (self.high - self.low) * (k as f64 / (count - 1) as f64))
            .collect()
    }

    /// About `most` values or fewer, each with its label.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let mut ticks = match &self.ruling {
            Ruling::Numbers => self.round_numbers(most, 0.0),
            Ruling::Counts => self.round_numbers(most, 1.0),
            Ruling::Logarithmic => self.powers(most),
            Ruling::Dates => self.dates(most).unwrap_or_else(|| self.round_numbers(most, 0.0)),
            Ruling::Labels(labels) => {
                let all = labels.iter().enumerate().map(|(k, label)| (k as f64, label.clone()));
                all.step_by(labels.len().div_ceil(most).max(1)).collect()
            }
        };
        ticks.retain(|(value, _)| (-1e-9..=1.0 + 1e-9).contains(&self.share(*value)));
        ticks
    }

    fn multiples(&self, step: f64) -> impl Iterator<Item = f64> {
        let (first, high) = ((self.low / step).ceil(), self.high);
        (0..40).map(move |k| (first + f64::from(k)) * step).filter(move |&value| value <= high)
    }

    fn round_numbers(&self, most: usize, least_step: f64) -> Vec<(f64, String)> {
        let step = round_step((self.high - self.low) / most as f64).max(least_step);
        let size = self.low.abs().max(self.high.abs());
        self.multiples(step).map(|value| (value, number(value, step, size))).collect()
    }

    fn powers(&self, most: usize) -> Vec<(f64, String)> {
        let (first, last) =
            (self.low.log10().floor().max(-300.0) as i32, self.high.log10().min(300.0) as i32);
        let decades = (last - first + 1).max(1) as usize;
        let leads: &[f64] = if 2 * decades <= most { &[1.0, 3.0] } else { &[1.0] };
        let powers = (first..=last).step_by(decades.div_ceil(most));
        let values =
            powers.flat_map(|power| leads.iter().map(move |lead| lead * 10f64.powi(power)));
        values
            .map(|value| (value, readable(value).replace(".000e", "e").replace('-', "−")))
            .collect()
    }

    /// None beyond the calendar's range.
    fn dates(&self, most: usize) -> Option<Vec<(f64, String)>> {
        let moment = |days: f64| Timestamp::from_second((days * DAY).round() as i64).ok();
        let gap = (self.high - self.low) / most as f64;
        let minutes = [1.0, 5.0, 15.0, 60.0, 180.0, 360.0, 720.0].map(|minutes| minutes / 1440.0);
        if let Some(step) =
            minutes.into_iter().chain([1.0, 2.0, 7.0, 14.0]).find(|&step| step >= gap)
        {
            let form = if step < 1.0 { "%b %-d %H:%M" } else { "%Y-%m-%d" };
            return self
                .multiples(step)
                .map(|day| Some((day, moment(day)?.strftime(form).to_string())))
                .collect();
        }
        let months = [1, 2, 3, 6].into_iter().find(|&months| 30.4 * f64::from(months) >= gap);
        let years = round_step(gap / 365.25).clamp(1.0, 5000.0) as i16;
        let year = date(1970, 1, 1)
            .checked_add(jiff::Span::new().try_days(self.low as i64).ok()?)
            .ok()?
            .year();
        let start = Date::new(year - year.rem_euclid(years), 1, 1).ok()?;
        let form = if months.is_some() { "%b %Y" } else { "%Y" };
        let tick = |day: Date| {
            (
                day.duration_since(date(1970, 1, 1)).as_secs_f64() / DAY,
                day.strftime(form).to_string(),
            )
        };
        let step = months.unwrap_or(12 * i32::from(years)).months();
        Some(start.series(step).take(most + 14).map(tick).collect())
    }
}

fn padded(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let (low, high) = extent(values).unwrap_or((0.0, 1.0));
    let room = match high - low {
        span if span > 1e-13 * high.abs().max(low.abs()) => 0.04 * span,
        _ if high == 0.0 => 1.0,
        _ => 0.1 * high.abs(),
    };
    (low - room, high + room)
}

/// The least of 1, 2 and 5 times a power of ten that is at least `gap`.
fn round_step(gap: f64) -> f64 {
    let power = 10f64.powf(gap.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|lead| lead * power)
        .into_iter()
        .find(|&step| step >= gap)
        .unwrap_or(10.0 * power)
}

/// `value` with the digits that tell it from its neighbours at `step`, on an axis that reaches `size`.
fn number(value: f64, step: f64, size: f64) -> String {
    let power = |value: f64| (value.abs().log10() + 1e-9).floor();
    let digits = if value == 0.0 {
        "0".to_owned()
    } else if !(1e-4..1e10).contains(&size) {
        format!("{:.*e}", (power(value) - power(step)).max(0.0) as usize, value)
    } else if step >= 1.0 && size >= 1e4 {
        format!("{}{}", if value < 0.0 { "-" } else { "" }, grouped(value.abs().round() as usize))
    } else {
        format!("{:.*}", (-power(step)).max(0.0) as usize, value)
    };
    digits.replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(ruling: Ruling, low: f64, high: f64) -> Vec<String> {
        Axis::new("", ruling, [low, high]).ticks(5).into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(Ruling::Numbers, -0.1, 0.2), ["−0.1", "0", "0.1", "0.2"]);
        assert_eq!(labels(Ruling::Numbers, 2e5, 4.5e5), ["200,000", "300,000", "400,000"]);
        assert_eq!(labels(Ruling::Logarithmic, 0.02, 200.0), ["0.1", "1", "10", "100"]);
        assert_eq!(labels(Ruling::Dates, 10_957.0, 12_053.0), ["2000", "2001", "2002", "2003"]);
    }

    #[test]
    fn labels_differ_at_any_scale_and_offset() {
        for (low, span) in [(0.0, 1e-200), (1e15, 1e3), (1e9, 0.01), (-3e200, 1e200), (7.0, 0.0)] {
            let mut labels = labels(Ruling::Numbers, low, low + span);
            let count = labels.len();
            labels.dedup();
            assert!(count >= 2 && labels.len() == count, "{low} + {span}: {labels:?}");
        }
    }
}
