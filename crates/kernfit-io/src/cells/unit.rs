//! Signs and units that may stand beside a number. The list is closed, since other letters may
//! change the value, as in 5k, or make the cell a code, as in 12B.

use serde::{Deserialize, Serialize};

#[rustfmt::skip]
const SIGNS: [&str; 72] = [
    "$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪", "₫", "฿", "₱", "₦", "R$", "US$", "A$", "C$",
    "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "INR", "CNY", "kr", "kr.", "zł", "Kč",
    "%", "‰", "°", "°C", "°F", "kg", "g", "mg", "lb", "lbs", "oz", "km", "m", "cm", "mm", "µm",
    "mi", "ft", "in", "m²", "m2", "km²", "sqft", "sq ft", "m³", "l", "L", "ml", "km/h", "m/s", "mph",
    "s", "ms", "min", "h", "days", "months", "years", "kW", "kWh", "hPa", "ppm",
];
/// So many of the signs, from the first, are currencies.
const CURRENCIES: usize = 30;

/// A set of signs and units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Units(u128);

impl Units {
    pub const NONE: Self = Self(0);

    pub fn of(text: &[u8]) -> Option<Self> {
        SIGNS.iter().position(|sign| sign.as_bytes() == text).map(|index| Self(1 << index))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Whether a number means the same without these: 5 is $5, but 0.05 may be 5%.
    pub fn are_optional(self) -> bool {
        self.0 >> CURRENCIES == 0
    }

    /// What the whole is in this unit, if it is one of shares.
    pub fn whole(self) -> Option<f64> {
        match self.spelling()? {
            "%" => Some(100.0),
            "‰" => Some(1000.0),
            _ => None,
        }
    }

    /// One of these, if there is any.
    pub fn first(self) -> Self {
        Self(self.0 & self.0.wrapping_neg())
    }

    pub fn spelling(self) -> Option<&'static str> {
        SIGNS.get(self.0.trailing_zeros() as usize).copied()
    }
}
