//! Colours by their part in a chart.

/// The background that a picture is drawn for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Theme {
    /// An SVG follows its viewer's setting, and a PNG is light.
    #[default]
    Auto,
    /// Dark on white.
    Light,
    /// Light on near-black.
    Dark,
}

impl Theme {
    /// The names that the themes are parsed from.
    pub const NAMES: [&str; 3] = ["auto", "light", "dark"];
}

impl std::str::FromStr for Theme {
    type Err = kernfit::Error;

    fn from_str(name: &str) -> kernfit::Result<Self> {
        match name {
            "auto" => Ok(Self::Auto),
            "light" => Ok(Self::Light),
            "dark" => Ok(Self::Dark),
            _ => Err(kernfit::Error::parameter(format!("`theme` cannot be {name:?}"))
                .with_help(format!("give one of {}", kernfit::text::quoted_list(Self::NAMES)))),
        }
    }
}

/// A colour as 0xRRGGBB, on a light background and on a dark one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Paint(pub u32, pub u32);

/// Okabe and Ito's hues, which stay apart under the common kinds of colour blindness.
const SERIES: [Paint; 7] = [
    Paint(0x0072b2, 0x56b4e9),
    Paint(0xd55e00, 0xf0913a),
    Paint(0x009e73, 0x2fcf9f),
    Paint(0xcc79a7, 0xe39bc4),
    Paint(0xe69f00, 0xf0e442),
    Paint(0x56b4e9, 0x2f7fc0),
    Paint(0x222222, 0xf2f2f2),
];

/// Stops along viridis, whose lightness rises evenly.
const RAMP: [u32; 6] = [0x440154, 0x414487, 0x2a788e, 0x22a884, 0x7ad151, 0xfde725];

impl Paint {
    pub const PAPER: Self = Self(0xffffff, 0x171a1f);
    pub const INK: Self = Self(0x1c2128, 0xe8ebef);
    pub const MUTED: Self = Self(0x59636e, 0xa3adb8);
    pub const GRID: Self = Self(0xe6e9ed, 0x2c323a);
    pub const ROWS: Self = Self(0x4b5563, 0xb4bdc8);
    pub const WHITE: Self = Self(0xffffff, 0xffffff);

    /// How many series have a colour of their own.
    pub const DISTINCT: usize = SERIES.len();

    pub fn series(index: usize) -> Self {
        SERIES.get(index).copied().unwrap_or(Self(0x9aa1a9, 0x757d87))
    }

    /// The colour for `share`, from 0 to 1, of a range.
    pub fn ramp(share: f64) -> Self {
        let place = share.clamp(0.0, 1.0) * (RAMP.len() - 1) as f64;
        let stop = (place as usize).min(RAMP.len() - 2);
        let colour = mix(RAMP[stop], RAMP[stop + 1], place - stop as f64);
        Self(colour, colour)
    }

    /// An opaque wash of this colour over the paper.
    pub fn tint(self, strength: f64) -> Self {
        Self(mix(Self::PAPER.0, self.0, strength), mix(Self::PAPER.1, self.1, strength))
    }

    pub fn on(self, theme: Theme) -> u32 {
        if theme == Theme::Dark { self.1 } else { self.0 }
    }
}

fn mix(from: u32, to: u32, share: f64) -> u32 {
    let (from, to) = (from.to_be_bytes().map(f64::from), to.to_be_bytes().map(f64::from));
    u32::from_be_bytes(std::array::from_fn(|k| (from[k] + share * (to[k] - from[k])).round() as u8))
}
