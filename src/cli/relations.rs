use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::output::{check_extension, is_stdout};
use super::{Machine, print};
use crate::discover::{self, Folder, REPORT_FILE, REVIEW_FILE};
use crate::progress::count;
use crate::relations::{Findings, Unnamed};
use crate::store::{self, Lock};

/// Apply your edits to RUN/relations.yaml and list the relations, or cut the clusters again
#[derive(Args)]
#[command(after_help = "Examples:\n  relmine relations runs/articles\n  relmine relations runs/articles --clusters 40")]
pub struct Relations {
    run: PathBuf,
    /// Cut the run's pairs into this many clusters, without embedding them again
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    clusters: Option<u32>,
    /// Also look for statements that fit the new clusters, which takes a few seconds for each
    #[arg(long, requires = "clusters")]
    propose: bool,
    /// Print each relation, with its best examples, and each unnamed cluster as JSON
    #[arg(long)]
    json: bool,
}

/// Draw RUN/report.html again, with your edits to RUN/relations.yaml
#[derive(Args)]
#[command(after_help = "Example:\n  relmine report runs/articles")]
pub struct Report {
    run: PathBuf,
    /// [default: RUN/report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Relations {
    pub fn run(self, machine: Machine) -> Result<()> {
        let folder = Folder::open(self.run)?;
        if let Some(clusters) = self.clusters {
            discover::recut(&folder, clusters as usize, self.propose, machine.compute()?)?;
        }
        let mut findings = if folder.is_discovery() {
            discover::findings(&folder, || machine.compute())?
        } else {
            discover::describe(&folder)?
        };
        if !self.json {
            return summarise(&folder, &findings, usize::MAX);
        }
        findings.inline_columns(|_| true);
        let relations = findings.by_relation().map(|(relation, triples)| {
            let mut relation = json!(relation);
            relation["examples"] = json!(triples[..triples.len().min(3)]);
            relation
        });
        let (relations, Findings { pairs, clusters, unnamed, .. }) = (Vec::from_iter(relations), &findings);
        print::json(&json!({"pairs": pairs, "clusters": clusters, "relations": relations, "unnamed": unnamed}))
    }
}

impl Report {
    pub fn run(self, machine: Machine) -> Result<()> {
        let default_path = self.run.join(REPORT_FILE);
        let path = self.out.unwrap_or_else(|| default_path.clone());
        let folder = Folder::open(self.run)?;
        let is_default = store::resolve_path(&path)? == store::resolve_path(&default_path)?;
        if !is_default {
            folder.check_output(&path)?;
            check_extension(&path, &["html", "htm"])?;
        }
        let page = folder.render_report(&discover::findings(&folder, || machine.compute())?)?;
        if is_default {
            let _lock = Lock::acquire(&folder.0)?;
            store::write_bytes(&default_path, page)?;
        } else {
            print::to(Some(&path), |out| Ok(out.write_all(page.as_bytes())?))?;
        }
        if !is_stdout(&path) {
            say!("{}", path.display());
        }
        Ok(())
    }
}

/// The largest relations with an example of each, then what to do next.
pub fn summarise(folder: &Folder, findings: &Findings, most: usize) -> Result<()> {
    let Findings { relations, unnamed, triples, pairs, clusters, .. } = findings;
    let run = print::quoted(&folder.0);
    print::to(None, |out| {
        // Most pairs in raw text are unrelated, so their clusters are shown only on request.
        if (most == usize::MAX || folder.is_marked()) && !unnamed.is_empty() {
            writeln!(out, "Unnamed clusters, whose pairs are not exported:")?;
            unnamed.iter().take(most).try_for_each(|group| write_unnamed(group, out))?;
        }
        if !folder.is_discovery() {
            writeln!(
                out,
                "\nPairs: {}. Clusters: {clusters}. To name and verify them, run `relmine discover` on the corpus.",
                count(*pairs)
            )?;
            return Ok(());
        }
        let sizes = format!("Verified triples: {}. Relations: {}", count(triples.len()), count(relations.len()));
        writeln!(out, "\n{sizes}. Pairs: {}. Clusters: {clusters}, {} unnamed.\n", count(*pairs), unnamed.len())?;
        let width =
            relations.iter().take(most).map(|relation| plain(&relation.name, 30).chars().count()).max().unwrap_or(0);
        for (relation, own) in findings.by_relation().take(most) {
            let example = plain(&relation.statement.about(&own[0].head, &own[0].tail), 100 - width);
            writeln!(out, "{:>7}  {:width$}  {example}", count(relation.size), plain(&relation.name, 30))?;
        }
        match relations.len().saturating_sub(most) {
            _ if relations.is_empty() => {
                writeln!(out, "No statement was verified. Add documents, or write one in the review file.")?
            }
            0 => {}
            more => writeln!(out, "{:7}  and {more} more", "")?,
        }
        writeln!(out, "\nRead:    {}", folder.0.join(REPORT_FILE).display())?;
        writeln!(out, "Review:  edit {}, then: relmine relations {run}", folder.0.join(REVIEW_FILE).display())?;
        Ok(writeln!(out, "Export:  relmine export {run} --format csv --out triples.csv")?)
    })
}

fn write_unnamed(
    Unnamed { cluster, pairs, words, examples, .. }: &Unnamed,
    out: &mut dyn Write,
) -> std::io::Result<()> {
    let example =
        examples.first().map(|quote| format!("{} / {}", quote.head_text, quote.tail_text)).unwrap_or_default();
    writeln!(
        out,
        "{:>7}  cluster {cluster:<3}  {:50}  {}",
        count(*pairs),
        plain(&words.join(", "), 50),
        plain(&example, 44)
    )
}

/// Users' text, cut short and with nothing that a terminal would obey.
fn plain(text: &str, most: usize) -> String {
    let mut shown: Vec<char> = text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(most + 1).collect();
    if shown.len() > most {
        shown.splice(most - 1.., ['…']);
    }
    shown.into_iter().collect()
}
