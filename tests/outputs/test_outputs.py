"""Opens relmine's exports with rdflib, NetworkX and pandas, and its report in Chromium. Run by `make test-outputs`."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networkx
import pandas
import pytest
import rdflib
from playwright.sync_api import Page, expect, sync_playwright

RELMINE = os.environ.get("RELMINE", "target/debug/relmine")
HOSTILE = ['</script><script>document.title="x"</script>', "=1+1", 'O\'Neil "Q" \\ & <b>', "Zoë 😀\x0b"]
Json = dict[str, Any]


def triple(head: str, relation: str, tail: str) -> Json:
    sentence = f"😀 {head} met,\n{tail}."
    quote = {
        "source": "=a.csv:2",
        "sentence": sentence,
        "head_text": head,
        "tail_text": tail,
        "head_span": [12, 12 + len(head)],
        "tail_span": [9 + len(sentence) - len(tail), 9 + len(sentence)],
        "sentence_span": [10, 10 + len(sentence)],
        "columns": {"head": "@cmd", "url": "javascript:alert(1)"},
        "claim": f"{head} met {tail}.",
        "confidence": 0.5,
    }
    evidence = [quote | {"source": f"={head}:{line}"} for line in range(1 + (head == HOSTILE[0]))]
    names = {"head": head, "relation": relation, "tail": tail}
    return names | {"confidence": 0.5, "head_type": "PER", "tail_type": "PER", "evidence": evidence}


def write_run(folder: Path, triples: list[Json]) -> Path:
    """A folder that holds only findings, which is all that `export` and `report` need."""
    names = list(dict.fromkeys(row["relation"] for row in triples))
    common = {"statement": "{head} met {tail}", "aliases": ["<i>"], "origin": "user", "clusters": []}
    common |= {"head_types": ["PER"], "tail_types": ["PER"]}
    relations = [common | {"name": name, "size": sum(row["relation"] == name for row in triples)} for name in names]
    unnamed = {"cluster": 3, "pairs": 2, "types": ["PER", ""], "words": ["<u>"], "examples": triples[0]["evidence"]}
    findings = {"documents": 1, "pairs": 9, "clusters": 4, "relations": relations, "unnamed": [unnamed]}
    (folder / "findings.json").write_text(json.dumps(findings | {"triples": triples}))
    return folder


TRIPLES = [triple(head, '=met "<x>"', tail) for head, tail in zip(HOSTILE, HOSTILE[1:], strict=False)]
CLAIMS = {(row["head"], row["relation"], row["tail"]) for row in TRIPLES}


@pytest.fixture
def run(tmp_path: Path) -> Path:
    return write_run(tmp_path, TRIPLES)


def export(run: Path, form: str) -> Path:
    subprocess.run([RELMINE, "export", run, "--format", form, "--out", run / form], check=True)
    return run / form


def lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_json_lines_hold_everything(run: Path) -> None:
    assert lines(export(run, "jsonl")) == TRIPLES


def test_csv_has_a_row_for_each_triple_and_no_formula(run: Path) -> None:
    table = pandas.read_csv(export(run, "csv"), dtype=str, keep_default_na=False)
    assert not any(cell.startswith(("=", "@")) for cell in table.to_numpy().flat)
    assert list(table["head"]) == [HOSTILE[0], "'=1+1", HOSTILE[2]]
    assert list(table["source_head"]) == ["'@cmd"] * 3
    assert json.loads(table["more_evidence"][0]) == TRIPLES[0]["evidence"][1:]


@pytest.mark.parametrize("name", ["t.tsv", "t.csv.gz", "t.json", "t.jsonl.gz"])
def test_pandas_reads_the_format_that_the_extension_names(run: Path, name: str) -> None:
    path = run / name
    subprocess.run([RELMINE, "export", run, "--out", path], check=True)
    if "json" in name:
        table = pandas.read_json(path, lines="jsonl" in name)
    else:
        table = pandas.read_csv(path, sep="\t" if "tsv" in name else ",")
    assert list(table["head"].str.lstrip("'")) == HOSTILE[:3]


def test_rdflib_reads_the_turtle(run: Path) -> None:
    graph = rdflib.Graph().parse(export(run, "turtle"), format="turtle")
    query = """SELECT ?h ?r ?t ?sentence {
        ?s ?p ?o . ?s rdfs:label ?h . ?p rdfs:label ?r . ?o rdfs:label ?t .
        [] rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o ; relmine:evidence/relmine:sentence ?sentence }"""
    rows = [tuple(map(str, row)) for row in graph.query(query) if isinstance(row, tuple)]
    assert {row[:3] for row in rows} == CLAIMS
    assert sorted(row[3] for row in rows) == sorted(e["sentence"] for row in TRIPLES for e in row["evidence"])


def test_networkx_reads_the_graphml(run: Path) -> None:
    graph = networkx.read_graphml(export(run, "graphml"))
    label = {node: name.replace("\ufffd", "\x0b") for node, name in graph.nodes(data="label")}
    assert {(label[head], name, label[tail]) for head, tail, name in graph.edges(data="relation")} == CLAIMS
    assert [json.loads(edge[2]) for edge in graph.edges(data="evidence")] == [row["evidence"] for row in TRIPLES]


def test_neo4j_files_join_up(run: Path) -> None:
    folder = export(run, "neo4j")
    nodes = pandas.read_csv(folder / "nodes.csv", index_col="id:ID")
    edges = pandas.read_csv(folder / "relationships.csv")
    assert list(nodes["name"][edges[":END_ID"]]) == HOSTILE[1:]
    assert (set(nodes[":LABEL"]), set(edges[":TYPE"])) == ({"Entity;PER"}, {"MET_X"})
    assert len((folder / "relationships.csv").read_bytes().splitlines()) == 4


def test_opennre_positions_cut_out_the_mentions(run: Path) -> None:
    rows = lines(export(run, "opennre"))
    assert len(rows) == 4
    assert all(row["text"][slice(*row[end]["pos"])] == row[end]["name"] for row in rows for end in "ht")
    assert lines(run / "opennre_rel2id.json") == [{TRIPLES[0]["relation"]: 0}]


@pytest.fixture
def page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
        assert program, "install Chromium, or set CHROMIUM to its path"
        page = playwright.chromium.launch(executable_path=program).new_page(offline=True)
        faults: list[str] = []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: None if request.url.startswith("file:") else faults.append(request.url))
        yield page
        assert not faults


def open_report(page: Page, run: Path) -> None:
    subprocess.run([RELMINE, "report", run], check=True)
    began = time.perf_counter()
    page.goto((run / "report.html").as_uri())
    print(f"opened in {time.perf_counter() - began:.2f} s")


def test_the_report_shows_markup_as_text(page: Page, run: Path) -> None:
    open_report(page, run)
    page.locator("nav .row").first.click()
    expect(page.locator("h2")).to_have_text(TRIPLES[0]["relation"])
    assert page.locator("blockquote mark.head").all_text_contents() == HOSTILE[:3]
    assert page.locator("blockquote mark.tail").all_text_contents() == HOSTILE[1:]
    assert page.title().startswith("Relations in")
    assert page.locator("main b, main i, main script, a[href^=javascript]").count() == 0
    expect(page.locator("blockquote span[title=head]").first).to_have_text("@cmd")
    page.locator("nav .row").last.click()
    expect(page.locator("main")).to_contain_text("not exported")


def test_search_leads_to_a_graph_of_neighbours(page: Page, run: Path) -> None:
    open_report(page, run)
    page.fill("#search", "zoe")
    page.press("#search", "Enter")
    expect(page.locator("svg a")).to_have_count(1)
    page.locator("svg a circle").click()
    expect(page.locator("h2")).to_have_text(HOSTILE[2])
    expect(page.locator("svg a")).to_have_count(2)


def test_a_large_report_draws_only_what_is_on_show(page: Page, tmp_path: Path) -> None:
    triples = [triple(f"Person {n}", f"relation {n // 2000}", f"Hub {n % 3}") for n in range(100_000)]
    open_report(page, write_run(tmp_path, triples))
    began = time.perf_counter()
    page.fill("#search", "hub 1")
    page.press("#search", "Enter")
    expect(page.locator("main")).to_contain_text("33,333 triples")
    print(f"searched and drew a graph in {time.perf_counter() - began:.2f} s")
    assert page.locator("*").count() < 2000
