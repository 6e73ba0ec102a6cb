//! A table of text, for a terminal, Markdown or LaTeX.

use std::fmt::Write;

use serde::Serialize;

const LINE_WIDTH: usize = 118;

/// The first column holds names, and the others figures.
#[derive(Clone, Default, Serialize)]
pub struct Table {
    pub title: String,
    /// Headings that span the last columns, each with its number of columns.
    pub groups: Vec<(String, usize)>,
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The rows that have a rule above them.
    pub rules: Vec<usize>,
    pub notes: Vec<String>,
}

impl Table {
    pub fn new(
        headings: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self {
            headings: headings.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().collect(),
            ..Self::default()
        }
    }

    /// How many columns stand before the first group.
    fn ungrouped(&self) -> usize {
        self.headings.len() - self.groups.iter().map(|group| group.1).sum::<usize>()
    }

    pub fn text(&self) -> String {
        let width =
            |column: usize| self.rows.iter().chain([&self.headings]).map(|row| row[column].chars().count()).max();
        let widths: Vec<_> = (0..self.headings.len()).filter_map(width).collect();
        let span = |widths: &[usize]| widths.iter().map(|width| width + 2).sum::<usize>();
        let rule = "─".repeat(span(&widths) - 2);
        let line = |row: &[String]| {
            let cell = |(column, (cell, &width))| {
                if column == 0 { format!("{cell:width$}") } else { format!("{cell:>width$}") }
            };
            Vec::from_iter(row.iter().zip(&widths).enumerate().map(cell)).join("  ")
        };
        let mut lines = Vec::new();
        if !self.title.is_empty() {
            lines.extend([self.title.clone(), String::new()]);
        }
        if !self.groups.is_empty() {
            let (before, mut rest) = widths.split_at(self.ungrouped());
            let titles = self
                .groups
                .iter()
                .map(|(title, columns)| format!("{title:^0$}", span(rest.split_off(..*columns).unwrap_or_default())));
            lines.push(" ".repeat(span(before)) + &titles.collect::<String>());
        }
        lines.extend([line(&self.headings), rule.clone()]);
        for (number, row) in self.rows.iter().enumerate() {
            lines.extend(self.rules.contains(&number).then(|| rule.clone()).into_iter().chain([line(row)]));
        }
        lines.extend((!self.notes.is_empty()).then(String::new));
        lines.extend(self.notes.iter().map(|note| wrap(note)));
        lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    pub fn markdown(&self) -> String {
        let escape = |text: &str| {
            text.replace('\n', " ").replace('<', "&lt;").replace('|', "\\|").replace('*', "\\*").replace("](", "]\\(")
        };
        let line =
            |row: &[String]| format!("| {} |\n", Vec::from_iter(row.iter().map(|cell| escape(cell))).join(" | "));
        // Markdown has no spanning cells, so a group's title goes on its first column.
        let (mut headings, mut column) = (self.headings.clone(), self.ungrouped());
        for (title, columns) in &self.groups {
            headings[column] = format!("{title}: {}", headings[column]);
            column += columns;
        }
        let mut text =
            format!("**{}**\n\n{}|---|{}\n", escape(&self.title), line(&headings), "--:|".repeat(headings.len() - 1));
        text.extend(self.rows.iter().map(|row| line(row)));
        text.push('\n');
        text.extend(self.notes.iter().map(|note| format!("- {}\n", escape(note))));
        text
    }

    /// Needs the booktabs and graphicx packages.
    pub fn latex(&self) -> String {
        let line = |row: &[String]| Vec::from_iter(row.iter().map(|cell| latex(cell))).join(" & ") + " \\\\\n";
        let mut text = String::from("% Needs \\usepackage{booktabs,graphicx}\n\\begin{table*}\n\\centering\n");
        let columns = "r".repeat(self.headings.len() - 1);
        let _ = write!(
            text,
            "\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n\\begin{{tabular}}{{l{columns}}}\n\\toprule\n"
        );
        if !self.groups.is_empty() {
            let spans = self
                .groups
                .iter()
                .map(|(title, columns)| format!("\\multicolumn{{{columns}}}{{c}}{{{}}}", latex(title)));
            let _ = writeln!(text, "{}{} \\\\", "& ".repeat(self.ungrouped()), Vec::from_iter(spans).join(" & "));
        }
        text += &(line(&self.headings) + "\\midrule\n");
        for (number, row) in self.rows.iter().enumerate() {
            text.extend([if self.rules.contains(&number) { "\\midrule\n" } else { "" }, &line(row)]);
        }
        let caption = latex(&format!("{}. {}", self.title, self.notes.join(" ")));
        text + &format!("\\bottomrule\n\\end{{tabular}}}}\n\\caption{{{}}}\n\\end{{table*}}\n", caption.trim_end())
    }
}

/// A note as an item of a list.
pub fn wrap(note: &str) -> String {
    let (mut text, mut column) = (String::from("-"), 1);
    for word in note.split_whitespace() {
        if column + 1 + word.chars().count() > LINE_WIDTH {
            text.push_str("\n ");
            column = 1;
        }
        text.extend([" ", word]);
        column += 1 + word.chars().count();
    }
    text
}

fn latex(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' | '^' => format!("\\{letter}{{}}"),
        '<' | '>' | '|' => format!("${letter}$"),
        '[' | ']' => format!("{{{letter}}}"),
        '³' => "$^3$".to_owned(),
        '±' => "$\\pm$".to_owned(),
        '‡' => "$\\ddagger$".to_owned(),
        '–' => "--".to_owned(),
        '`' => String::new(),
        '\n' => " ".to_owned(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text() {
        let table = Table::new(["Model", "B³"], [vec![r"a|b <i> 50% \input{x}".to_owned(), "1 ± 2".to_owned()]]);
        assert!(table.markdown().contains(r"| a\|b &lt;i> 50% \input{x} | 1 ± 2 |"));
        assert!(table.latex().contains(r"a$|$b $<$i$>$ 50\% \textbackslash{}input\{x\} & 1 $\pm$ 2 \\"));
    }
}
