"""The same synthetic task for lm-eval and for Inspect, and models that use the mock server."""

import json
import threading
import zipfile
from contextlib import ExitStack, contextmanager

import pytest

from analysis.racing import inspect_task, lm_eval_task
from tests.lm_eval_tasks import write_task
from tests.racing.mock_server import API_KEY, MockServer, build_documents

INSPECT_TASK = """
from inspect_ai import Epochs, Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, match, mean, model_graded_qa, scorer
print("A task's own output must not reach the race's standard output.")
{definitions}

@task
def numbers():
    samples = [Sample(row["question"], target=row["answer"]) for row in {documents}]
    return Task(dataset=samples, {arguments})
"""


@pytest.fixture(name="server")
def run_server(tmp_path, monkeypatch):
    """The mock server. Inspect's own traces and caches go under `tmp_path`."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    monkeypatch.chdir(tmp_path)
    server = MockServer()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.is_closing.set()
    server.shutdown()
    server.server_close()


class Tool:
    def __init__(self, directory, server):
        self.directory = directory
        self.server = server
        self.output_directory = directory / "out"

    @contextmanager
    def open_evaluator(self, task, model, tool_options={}, **arguments):  # noqa: B006
        _, (evaluator,) = self.module.create_evaluators(
            str(task),
            [model],
            self.output_directory,
            seed=0,
            tool_options=self.options | tool_options,
            **arguments,
        )
        with ExitStack() as stack:
            evaluator.open(stack)
            yield evaluator

    def list_ids(self, question_indices):
        return [str(index + self.first_id) for index in question_indices]


class LmEval(Tool):
    module = lm_eval_task
    flag = "--lm-eval"
    system_option = "system_instruction=Be brief."
    first_id = 0
    options = {"include_defaults": False}  # noqa: RUF012

    def write_task(self, question_count, name="numbers", first_index=0, **config):
        defaults = {
            "output_type": "generate_until",
            "doc_to_text": "question",
            "doc_to_target": "answer",
            "generation_kwargs": {"until": ["\n"]},
        }
        documents = build_documents(first_index + question_count)[first_index:]
        return write_task(self.directory / "tasks", name, documents, **defaults | config)

    def format_model(self, model, attempt_count=1, concurrency=1, timeout=60):
        return (
            f"local-chat-completions:model={model},base_url={self.server.url}/chat/completions,"
            f"api_key={API_KEY},max_retries={attempt_count},num_concurrent={concurrency},"
            f"timeout={timeout}"
        )


class Inspect(Tool):
    module = inspect_task
    flag = "--inspect"
    system_option = "system_message=Be brief."
    first_id = 1
    options = {}  # noqa: RUF012

    def write_task(self, question_count, arguments="scorer=match()", definitions=""):
        path = self.directory / "numbers_task.py"
        documents = json.dumps(build_documents(question_count))
        source = INSPECT_TASK.format(
            documents=documents, arguments=arguments, definitions=definitions
        )
        path.write_text(source)
        return path.name

    def format_model(self, model, attempt_count=1, concurrency=1, timeout=60):
        return (
            f"openai-api/mock/{model},name={model},base_url={self.server.url},api_key={API_KEY},"
            f"max_retries={attempt_count - 1},max_connections={concurrency},"
            f"attempt_timeout={timeout}"
        )


def list_files_with_key(directory):
    """Return the files under `directory` that hold `API_KEY`, also inside a zip archive."""

    def read_content(path):
        if not zipfile.is_zipfile(path):
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    paths = [path for path in directory.rglob("*") if path.is_file()]
    assert paths
    return [path for path in paths if API_KEY.encode() in read_content(path)]
