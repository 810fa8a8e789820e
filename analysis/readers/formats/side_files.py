"""What each tool writes beside its results, known by names alone so that none of it is opened."""

import re
from collections.abc import Callable, Set
from pathlib import Path

from analysis.files.scores import RACE_LOGS

SWEBENCH_TASK = re.compile(r"[\w.-]+__[\w.-]+-\d+")
TERMINAL_BENCH_TRIAL = re.compile(r".+\.\d+-of-\d+(\..+)?")
HELM_SUMMARIES = {"schema", "summary", "costs", "runs", "run_specs", "runs_to_run_suites"}
HELM_SUMMARIES |= {"groups", "groups_metadata"}


def find_side_files(directory: Path, names: Set[str]) -> set[str]:
    """Return those of a directory's files and subdirectories that are a tool's side files.

    >>> sorted(find_side_files(Path("x"), {"result.json", "trial.log", "agent"}))
    ['agent', 'trial.log']
    """
    return {name for find in _FINDERS for name in find(directory, names) & names}


def _find_in_harbor(directory: Path, names: Set[str]) -> Set[str]:
    if "result.json" in names and ("trial.log" in names or names >= {"agent", "verifier"}):
        return names - {"result.json"}
    if names >= {"trial.log", "config.json"}:  # all that shows an unfinished trial
        return names - {"config.json"}
    return {"lock.json"} if names >= {"config.json", "result.json"} else set()


def _find_in_terminal_bench(directory: Path, names: Set[str]) -> Set[str]:
    is_trial = TERMINAL_BENCH_TRIAL.fullmatch(directory.name)
    has_layout = names & {"panes", "sessions", "agent-logs"}
    return names - {"results.json"} if is_trial and has_layout else set()


def _find_in_swebench(directory: Path, names: Set[str]) -> Set[str]:
    if SWEBENCH_TASK.fullmatch(directory.name) and names & {"run_instance.log", "test_output.txt"}:
        return names - {"report.json"}
    if directory.parent.name == "run_evaluation":
        return {"run.json"}
    if "run_evaluation" in names:
        return {"build_images"}
    is_scored = names & {"results", "per_instance_details.json"}
    if is_scored and names & {"metadata.yaml", "metadata.yml"}:  # a leaderboard submission
        return {"all_preds.jsonl", "preds.json", "trajs"}
    return set()


def _find_in_helm(directory: Path, names: Set[str]) -> Set[str]:
    if names >= {"runs", "scenarios", "scenario_instances"}:
        return {"scenarios", "scenario_instances", "releases"}
    if names & {"eval_cache", "run_specs.json"}:  # a suite
        return {"eval_cache", "groups", *(f"{stem}.json" for stem in HELM_SUMMARIES)}
    return set()


def _find_in_race(directory: Path, names: Set[str]) -> Set[str]:
    has_scores = RACE_LOGS in names and any(name.endswith(".csv") for name in names)
    return {RACE_LOGS} if has_scores else set()


def _find_in_olmes(directory: Path, names: Set[str]) -> Set[str]:
    suffix = "-predictions.jsonl"
    return {f"{n.removesuffix(suffix)}-requests.jsonl" for n in names if n.endswith(suffix)}


_FINDERS: tuple[Callable[[Path, Set[str]], Set[str]], ...] = (
    _find_in_harbor,
    _find_in_terminal_bench,
    _find_in_swebench,
    _find_in_helm,
    _find_in_olmes,
    _find_in_race,
)
