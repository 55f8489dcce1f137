//! Pages for a terminal and a notebook.

use kernfit_report::Page;
use pyo3::prelude::*;

/// A page as text and as HTML.
pub type Rendered = (String, String);

pub fn render(page: &Page) -> Rendered {
    (page.to_text(88), page.to_html())
}

/// Cells that are already text, laid out as text and as HTML. The first `labels` columns hold words.
#[pyfunction]
pub fn lay_out(
    title: String,
    header: Vec<String>,
    labels: usize,
    rows: Vec<Vec<String>>,
    notes: Vec<String>,
) -> Rendered {
    let header: Vec<&str> = header.iter().map(String::as_str).collect();
    render(&Page::new(title).figures(&header, labels, rows).notes(notes))
}
