//! What is to be said, apart from the medium. Users' text is escaped here and nowhere else.

use crate::words::printable;
use askama::Template;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};

/// A title, followed by facts, tables and paragraphs.
#[derive(Debug, Clone, Template)]
#[template(path = "page.html")]
pub struct Page {
    title: String,
    blocks: Vec<Block>,
}

#[derive(Debug, Clone)]
enum Block {
    /// Rows of a label and its text.
    Facts(Vec<Vec<String>>),
    /// The first `labels` columns hold words, and the others figures.
    Figures {
        header: Vec<String>,
        rows: Vec<Vec<String>>,
        labels: usize,
    },
    Paragraph(String),
}

impl Page {
    /// A page with nothing but its title.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    /// Adds a list of labels, each with its text.
    #[must_use]
    pub fn facts(mut self, facts: impl IntoIterator<Item = (String, String)>) -> Self {
        let rows: Vec<_> = facts.into_iter().map(|(label, text)| vec![label, text]).collect();
        self.blocks.extend((!rows.is_empty()).then_some(Block::Facts(rows)));
        self
    }

    /// Adds a table whose first `labels` columns hold words, and the others figures. Columns with
    /// nothing in them are left out, and so is a table without rows.
    #[must_use]
    pub fn figures(mut self, header: &[&str], labels: usize, rows: Vec<Vec<String>>) -> Self {
        let filled = |j: &usize| rows.iter().any(|row| !row[*j].is_empty());
        let kept: Vec<usize> = (0..header.len()).filter(filled).collect();
        self.blocks.extend((!kept.is_empty()).then(|| Block::Figures {
            header: kept.iter().map(|&j| header[j].to_owned()).collect(),
            rows: rows.iter().map(|row| kept.iter().map(|&j| row[j].clone()).collect()).collect(),
            labels: kept.partition_point(|&j| j < labels),
        }));
        self
    }

    /// Adds paragraphs.
    #[must_use]
    pub fn paragraphs(mut self, paragraphs: impl IntoIterator<Item = String>) -> Self {
        self.blocks.extend(paragraphs.into_iter().map(Block::Paragraph));
        self
    }

    /// Adds remarks, each labelled as a note.
    #[must_use]
    pub fn notes(self, notes: impl IntoIterator<Item = String>) -> Self {
        self.facts(notes.into_iter().map(|note| ("Note".to_owned(), note)))
    }

    /// Plain text that is safe to print, with prose wrapped at `width` characters.
    pub fn to_text(&self, width: u16) -> String {
        let blocks = self.blocks.iter().map(|block| block.to_text(width));
        let parts: Vec<String> = std::iter::once(printable(&self.title)).chain(blocks).collect();
        parts.join("\n\n") + "\n"
    }

    /// A fragment of HTML that takes its colours and font from the notebook around it.
    pub fn to_html(&self) -> String {
        self.to_string()
    }
}

impl Block {
    fn to_text(&self, width: u16) -> String {
        let safe = |row: &Vec<String>| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>();
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        match self {
            Self::Facts(rows) => table.add_rows(rows.iter().map(safe)),
            Self::Figures { header, rows, .. } => {
                table.add_row(safe(header)).add_rows(rows.iter().map(safe))
            }
            Self::Paragraph(text) => table.add_row([printable(text)]),
        };
        if let Self::Figures { labels, .. } = self {
            let figures = table.column_iter_mut().skip(*labels);
            figures.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        } else {
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
        }
        for column in table.column_iter_mut() {
            column.set_padding((2, 0));
        }
        table.trim_fmt()
    }
}
