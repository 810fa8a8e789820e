import json

from analysis import upset
from analysis.files.checksums import compute_checksums
from analysis.paths import DATA
from analysis.publishing.provenance import METHODS, VERBS, trace_methods
from analysis.publishing.sphinx.listings import find_function_excerpt
from analysis.stats.intervals import compute_wilson_interval

ABC_SHA256 = (
    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180-2's example
)


def test_checksum_paths_are_relative_to_the_common_directory(tmp_path):
    files = [tmp_path / "logs" / run / "scores.csv" for run in "ab"]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text("abc")
    assert compute_checksums(files) == {"a/scores.csv": ABC_SHA256, "b/scores.csv": ABC_SHA256}
    assert compute_checksums(files[:1], tmp_path) == {"logs/a/scores.csv": ABC_SHA256}


def test_only_methods_called_inside_the_block_are_traced():
    with trace_methods() as locations:
        compute_wilson_interval(3, 10)
    upset(100, 0.7, 0.73)
    assert "analysis/stats/intervals.py:compute_wilson_interval" in locations
    assert {name.partition(":")[0] for name in locations} == {"analysis/stats/intervals.py"}


def test_every_named_method_exists():
    locations = [*METHODS, *VERBS]
    expected = [location.split(":")[1] for location in locations]
    assert [find_function_excerpt(location).name for location in locations] == expected


def test_stored_summaries_name_only_existing_methods():
    locations = {
        location
        for path in (DATA / "public").glob("*/summary.json")
        for part in json.loads(path.read_bytes())["statistics"].values()
        for location in part
    }
    assert locations and locations <= {*METHODS, *VERBS}
