"""Finding a model's files, on the Hugging Face hub or in a directory, and their revision."""

from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download
from tqdm import tqdm

from analysis.errors import InputError
from analysis.files.checksums import compute_sha256
from analysis.scoring.hub_errors import translate_hub_errors
from analysis.scoring.model_lists import get_model_name
from analysis.scoring.questions import hash_json

CONFIG_PATTERNS = ["*.json", "*.txt", "*.model"]
SAFETENSORS_PATTERN, PICKLE_PATTERN = "model*.safetensors", "pytorch_model*.bin"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = ["adapter_model.safetensors", "adapter_model.bin"]
WEIGHT_PATTERNS = [SAFETENSORS_PATTERN, PICKLE_PATTERN, *ADAPTER_WEIGHTS]
# The configuration files that affect scores. Trainers and runs write others beside them.
HASHED_CONFIG_PATTERNS = [
    "config.json",
    "*.index.json",
    "*.model",
    "vocab.*",
    "merges.txt",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    ADAPTER_CONFIG,
]


@dataclass(frozen=True)
class ModelSource:
    """A model at one exact revision.

    Attributes:
        name: The model's name in the results.
        revision: A hub commit, or the hash of the directory's files that affect scores.
        directory: The files. For a hub model, only config.json until `download_weights` is called.
        legacy_revision: The hash of all the directory's configuration and weight files, which
            stored runs of format version 1 may have as their revision.
    """

    name: str
    revision: str
    directory: Path
    hub_id: str | None = None
    cache_directory: str | Path | None = None
    legacy_revision: str | None = None

    def migrate_revision(self, stored_revision: str | None) -> str:
        """Return the revision for a run's identity: the stored one, if it is `legacy_revision`."""
        if stored_revision and stored_revision == self.legacy_revision:
            return stored_revision
        return self.revision

    def download_weights(self) -> None:
        if self.hub_id is None:
            return
        for pattern in (SAFETENSORS_PATTERN, PICKLE_PATTERN):
            with translate_hub_errors(self.hub_id):
                snapshot_download(
                    self.hub_id,
                    revision=self.revision,
                    cache_dir=self.cache_directory,
                    allow_patterns=[*CONFIG_PATTERNS, *ADAPTER_WEIGHTS, pattern],
                    ignore_patterns=["*/*"],
                    tqdm_class=_TextProgressBar,
                )
            if any(self.directory.glob(pattern)):
                return


def locate_model(
    model: str,
    revision: str | None = None,
    *,
    cache_directory: str | Path | None = None,
    name: str | None = None,
) -> ModelSource:
    """Find `model`, a directory or a hub id. `name` overrides its name in the results."""
    directory = Path(model).expanduser()
    name = name or get_model_name(model)
    if directory.is_dir():
        if not (directory / "config.json").is_file():
            raise InputError(f"{directory} has no config.json, so it is not a transformers model.")
        if revision:
            raise InputError(f"`revision` is for hub models, and {directory} is a directory.")
        file_hashes = _hash_model_files(directory)
        revision = f"sha256:{hash_json(_select_revision_files(file_hashes))}"
        legacy_revision = f"sha256:{hash_json(file_hashes)}"
        return ModelSource(name, revision, directory, legacy_revision=legacy_revision)
    with translate_hub_errors(model):
        config_path = hf_hub_download(
            model,
            "config.json",
            revision=revision,
            cache_dir=cache_directory,
            tqdm_class=_TextProgressBar,
        )
    snapshot = Path(config_path).parent
    return ModelSource(name, snapshot.name, snapshot, model, cache_directory)


class _TextProgressBar(tqdm):
    """A progress bar that appears after 2 seconds. An outer notebook cannot forward a widget."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.pop("name", None)
        super().__init__(*args, **options | {"delay": 2, "mininterval": 2, "position": 0})

    def refresh(self, *args: Any, **options: Any) -> None:
        if self.format_dict["elapsed"] >= 2:  # the hub redraws its bars whatever their delay
            super().refresh(*args, **options)


def hash_model_directory(directory: Path) -> str:
    """Return a hash of the files in `directory` that affect a model's scores."""
    return hash_json(_select_revision_files(_hash_model_files(directory)))


def _hash_model_files(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of every configuration and weight file, by file name."""
    return {
        path.name: compute_sha256(path)
        for pattern in (*CONFIG_PATTERNS, *WEIGHT_PATTERNS)
        for path in sorted(directory.glob(pattern))
    }


def _select_revision_files(file_hashes: dict[str, str]) -> dict[str, str]:
    patterns = (*HASHED_CONFIG_PATTERNS, *WEIGHT_PATTERNS)
    return {
        name: sha256
        for name, sha256 in file_hashes.items()
        if any(fnmatch(name, pattern) for pattern in patterns)
    }
