//! Columns of text.

use std::fmt;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::one_line;
use super::style::{PLAIN, STRONG};

const GAP: usize = 2;
/// With less room than this for the last column, wrapping it reads worse than a long line.
const MIN_WRAPPED: usize = 24;

/// Rows in aligned columns. On a terminal the last column wraps within itself.
pub(crate) struct Table {
    rows: Vec<Vec<Cell>>,
    indent: usize,
    width: Option<usize>,
}

pub(crate) struct Cell {
    text: String,
    style: Style,
    right: bool,
}

impl Cell {
    pub(crate) fn styled(style: Style, text: impl ToString) -> Self {
        Self {
            text: one_line(&text.to_string()),
            style,
            right: false,
        }
    }

    pub(crate) fn plain(text: impl ToString) -> Self {
        Self::styled(PLAIN, text)
    }

    /// Aligns its whole column to the right, as for numbers.
    pub(crate) fn right(self) -> Self {
        Self {
            right: true,
            ..self
        }
    }
}

impl Table {
    /// `headings` may be empty.
    pub(crate) fn new(headings: &[&str]) -> Self {
        let headings: Vec<_> = headings
            .iter()
            .map(|heading| Cell::styled(STRONG, heading))
            .collect();
        let width =
            terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
        Self {
            rows: [headings]
                .into_iter()
                .filter(|row| !row.is_empty())
                .collect(),
            indent: 0,
            width,
        }
    }

    /// Running text, wrapped to the terminal.
    pub(crate) fn paragraphs(text: &str) -> Self {
        let rows = text.trim_end().lines().map(|line| vec![Cell::plain(line)]);
        Self {
            rows: rows.collect(),
            ..Self::new(&[])
        }
    }

    pub(crate) fn indented(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let column = |index| {
            self.rows
                .iter()
                .filter_map(move |row: &Vec<Cell>| row.get(index))
        };
        let layout: Vec<(usize, bool)> = (0..count)
            .map(|index| {
                (
                    column(index)
                        .map(|cell| cell.text.width())
                        .max()
                        .unwrap_or(0),
                    column(index).any(|cell| cell.right),
                )
            })
            .collect();
        let last_start = self.indent
            + layout
                .iter()
                .rev()
                .skip(1)
                .map(|(width, _)| width + GAP)
                .sum::<usize>();
        let room = self
            .width
            .map(|width| width.saturating_sub(last_start))
            .filter(|room| *room >= MIN_WRAPPED);

        for row in &self.rows {
            // Owed until there is text to follow it, so that no line ends in spaces.
            let mut space = self.indent;
            for (index, (Cell { text, style, .. }, &(width, right))) in
                row.iter().zip(&layout).enumerate()
            {
                let slack = width.saturating_sub(text.width());
                space += if right { slack } else { 0 };
                if !text.is_empty() {
                    let lines = wrap(
                        text,
                        room.filter(|_| index + 1 == count).unwrap_or(usize::MAX),
                    );
                    write!(
                        f,
                        "{:space$}{style}{}{style:#}",
                        "",
                        lines.join(&format!("\n{:last_start$}", ""))
                    )?;
                    space = 0;
                }
                space += GAP + if right { 0 } else { slack };
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// Breaks between words only, so that an id can still be copied.
fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0;
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if used + 1 + word.width() <= room => {
                line.extend([" ", word]);
                used += 1 + word.width();
            }
            _ => {
                lines.push(word.to_owned());
                used = word.width();
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_by_width_on_screen_and_the_last_wraps() {
        let mut table = Table {
            width: Some(36),
            ..Table::new(&[])
        };
        table.row([
            Cell::plain("給与"),
            Cell::plain(5).right(),
            Cell::plain("one two three four five six seven"),
        ]);
        table.row([Cell::plain("a\nb"), Cell::plain(100), Cell::plain("")]);
        assert_eq!(
            table.to_string(),
            "給与    5  one two three four five\n           six seven\na\\nb  100\n"
        );
    }
}
