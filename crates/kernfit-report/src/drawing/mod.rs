//! Charts of plain numbers, as SVG and PNG. Nothing here knows of models.
//!
//! | File | Job |
//! |---|---|
//! | `paint`, `font` | Colours in each theme; the measures and outlines of letters |
//! | `picture` | A list of shapes, which is all that the two formats share |
//! | `svg`, `png`, `format` | The formats. Users' text is escaped in `svg` |
//! | `axis`, `field` | Ranges and their ticks; contours and densities |
//! | `panel` | A pair of axes and the marks between them |

pub mod axis;
pub mod field;
mod font;
pub mod format;
pub mod paint;
pub mod panel;
pub mod picture;
mod png;
mod svg;
