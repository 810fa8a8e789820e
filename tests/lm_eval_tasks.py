"""Writing lm-eval tasks over local documents."""

import json


def write_task(directory, name, documents, **config):
    """Write a task and its documents in `directory`, and return the path of its YAML file."""
    directory.mkdir(parents=True, exist_ok=True)
    data_path = directory / f"{name}.jsonl"
    data_path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    source = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {
            "data_files": {"test": str(data_path)},
            "cache_dir": str(directory / "cache"),
        },
        "test_split": "test",
        "fewshot_split": "test",
    }
    task_path = directory / f"{name}.yaml"
    task_path.write_text(json.dumps(source | config))
    return task_path
