"""Summaries of the public leaderboards: all that is stored of them, so the book builds offline."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from analysis.data.results import Results
from analysis.files.checksums import compute_checksums
from analysis.paths import DATA
from analysis.publishing.prose import state_finding
from analysis.publishing.provenance import locate_code, trace_methods
from analysis.readers import load
from analysis.readers.pipeline import load_public
from analysis.readers.public import CHECKSUMS, LEADERBOARDS, build_url
from analysis.studies.known_answer import count_patterns, expand_patterns
from analysis.studies.patterns import COUNT_COLUMN, repeat_patterns, tabulate_patterns
from analysis.tables import validation
from analysis.tables.redraws import redraw
from analysis.tables.verbs import compare, rank

SEED = 0
DRAW_COUNT = 20_000
PAIR_FIELDS = ("a", "b", "gap", "low", "high", "a_only", "b_only", "p")


@dataclass(frozen=True)
class LeaderboardSummary:
    """One public leaderboard's tables and their provenance.

    Attributes:
        name: Its key in `LEADERBOARDS`.
        table: `Leaderboard.table`.
        curve: `Redraws.curve`.
        facts: Scalar results, such as the verdict and the test of the top two.
        inputs: The SHA-256 of each input, by path or URL.
        statistics: The `file:function` of each method behind "leaderboard", "clusters" (the
            columns `cluster_*`), "top_two" and "redraws".
        seed: The seed of the re-draws.
        patterns_path: The file of pattern counts, if the licence allows storing them.
    """

    name: str
    table: pd.DataFrame
    curve: pd.DataFrame
    facts: dict[str, Any]
    inputs: dict[str, str]
    statistics: dict[str, list[str]]
    seed: int
    patterns_path: Path | None = None

    @cached_property
    def results(self) -> Results | None:
        """The scores that `patterns_path` counts, without question ids or clusters."""
        if self.patterns_path is None:
            return None
        patterns = pd.read_csv(self.patterns_path)
        if COUNT_COLUMN in patterns:
            return repeat_patterns(patterns)
        _, population = expand_patterns(patterns)
        return population

    @property
    def upstream_inputs(self) -> dict[str, str]:
        return {name: sha256 for name, sha256 in self.inputs.items() if "://" in name}

    def get_provenance(self, table_name: str) -> dict[str, Any]:
        """Return the arguments of `Figure` for `table_name`, a key of `statistics`."""
        return {
            "inputs": self.inputs,
            "seed": self.seed if table_name == "redraws" else None,
            "statistics": self.statistics[table_name],
            "prepared_by": locate_code(summarize_leaderboard.__code__),
        }


def write_summaries(
    output_directory: Path, *, input_directory: Path | None = None, host: str | None = None
) -> None:
    """Summarize every public leaderboard. No per-question row is written.

    Args:
        output_directory: Receives one directory for each leaderboard.
        input_directory: A local copy of the public files; by default, they are downloaded.
        host: A mirror to download from.
    """
    results_by_name = {
        name: load_public(name, directory=input_directory, host=host)
        for name in tqdm(LEADERBOARDS, "Leaderboards")
    }
    results_by_name["mmlu-helm"] = _restore_helm_names(results_by_name["mmlu-helm"])
    sample_ids = validation.validate_results(load(DATA / "scores" / "laptop" / "letter")).questions
    aime = results_by_name["aime-2025"]
    patterns = {
        "mmlu-helm/patterns": count_patterns(results_by_name["mmlu-helm"], sample_ids),
        "aime-2025/patterns": tabulate_patterns(pd.DataFrame(aime.scores.T, columns=aime.models)),
    }
    save_tables(patterns, output_directory)
    priced = load_public("swebench-verified", directory=input_directory, host=host, cost="dollars")
    save_tables({"swebench-verified/costs": tabulate_costs(priced)}, output_directory)
    summaries = [summarize_leaderboard(name, results) for name, results in results_by_name.items()]
    for summary in summaries:
        directory = output_directory / summary.name
        save_tables({"leaderboard": summary.table, "redraws": summary.curve}, directory)
        metadata = {key: getattr(summary, key) for key in ("facts", "seed", "statistics", "inputs")}
        text = json.dumps(metadata, indent=1) + "\n"
        (directory / "summary.json").write_text(text, encoding="utf-8")


def _restore_helm_names(results: Results) -> Results:
    """HELM's ids have a slash after the organization, where its files have an underscore."""
    return Results(
        results.scores,
        [model.replace("_", "/", 1) for model in results.models],
        results.questions,
        clusters=results.clusters,
        side=results.side,
        source=replace(results.source, all_models=()),
    )


def save_tables(tables: dict[str, pd.DataFrame], directory: Path, digits: int = 8) -> None:
    """Write each of `tables` to `directory` as NAME.csv, with `digits` significant digits."""
    for name, table in tables.items():
        path = directory / f"{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=False, float_format=f"%.{digits}g", lineterminator="\n")


def summarize_leaderboard(name: str, results: Results) -> LeaderboardSummary:
    """Rank and resample `results`, the scores of the public leaderboard `name`."""
    statistics: dict[str, list[str]] = {}
    with trace_methods() as statistics["leaderboard"]:
        rank(Results(results.scores, results.models)).table  # noqa: B018 - runs the methods
    with trace_methods() as statistics["clusters"]:
        leaderboard = rank(results)
        table = leaderboard.table.copy()
    with trace_methods() as statistics["top_two"]:
        top_two = compare(results, *table["model"][:2])
    with trace_methods() as statistics["redraws"]:
        redraws = redraw(results, draws=DRAW_COUNT, seed=SEED)
    if results.clusters:
        macro_table = rank(results, average="subjects").table.set_index("model")
        table["subject_score"] = table["model"].map(macro_table["score"])
    adjacent_pairs = leaderboard.pairs.set_index(["a", "b"]).loc[list(pairwise(table["model"]))]
    facts = {
        **asdict(LEADERBOARDS[name]),
        "questions": leaderboard.questions,
        "clusters": leaderboard.clusters,
        "top_two": {key: getattr(top_two, key) for key in PAIR_FIELDS},
        "neighbours_apart": int((adjacent_pairs["p"] < 0.05).sum()),
        "could_be_best": len(leaderboard.could_be_best),
        "verdict": state_finding(leaderboard),
        "draws": redraws.draws,
    }
    input_hashes = set(compute_checksums(results.source.files).values())
    inputs = {file: sha256 for file, sha256 in CHECKSUMS.items() if sha256 in input_hashes}
    return LeaderboardSummary(name, table, redraws.curve, facts, inputs, statistics, SEED)


def tabulate_costs(results: Results) -> pd.DataFrame:
    """Return each model's score and mean cost in `results`, with their intervals."""
    columns = ["model", "score", "low", "high", "cost", "cost_low", "cost_high", "pareto_optimal"]
    return rank(results).table[columns]


def read_summary(name: str, root: Path) -> LeaderboardSummary:
    """Read the summary `name` from `data/public` under `root`.

    Its inputs are its own files, followed by the URLs of the public files behind them.
    """
    directory = root / "data" / "public" / name
    table_path = directory / "leaderboard.csv"
    curve_path = directory / "redraws.csv"
    metadata_path = directory / "summary.json"
    metadata = json.loads(metadata_path.read_bytes())
    local_inputs = compute_checksums(directory.iterdir(), root)
    upstream_inputs = {build_url(file): sha256 for file, sha256 in metadata["inputs"].items()}
    metadata["inputs"] = local_inputs | upstream_inputs
    metadata["patterns_path"] = next(directory.glob("patterns.csv"), None)
    return LeaderboardSummary(name, pd.read_csv(table_path), pd.read_csv(curve_path), **metadata)
