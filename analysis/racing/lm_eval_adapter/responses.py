"""An lm-eval model that stores each response as it arrives, and never requests one twice.

lm-eval's own cache would request sampled responses again, and gives all repeats of a prompt one.
"""

import asyncio
import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from lm_eval.api.model import hash_args

from analysis.racing.evaluator import EvaluatorError
from analysis.racing.tool_output import append_record, recover_records, replace_nested_secrets
from analysis.readers.batch import number_occurrences

REQUEST_TYPES = ("loglikelihood", "loglikelihood_rolling", "generate_until")


class JournaledModel:
    """A proxy for `lm`. Each line of the file at `path` is `[request hash, response]`."""

    def __init__(self, lm: Any, path: Path, secrets: Collection[str]) -> None:
        self._lm = lm
        self._path = path
        self._secrets = secrets
        self._responses: dict[str, list[Any]] = defaultdict(list)
        for request_hash, response in recover_records(path):
            self._responses[request_hash].append(response)
        lm.set_cache_hook(self)

    def __getattr__(self, name: str) -> Any:
        if name in REQUEST_TYPES:
            return partial(self._get_responses, name)
        return getattr(self._lm, name)

    def add_partial(self, request_type: str, arguments: Any, response: Any) -> None:
        """Store one response. This is the cache hook, which a model calls as each one arrives."""
        self._store_response(hash_args(request_type, arguments), response)

    def _get_responses(self, request_type: str, instances: Sequence[Any]) -> list[Any]:
        # A task with `repeats` lists one instance several times, and each needs its own response.
        request_hashes = [hash_args(request_type, instance.args) for instance in instances]
        keys = list(zip(request_hashes, number_occurrences(map(id, instances)), strict=True))
        pending = {
            key: instance
            for key, instance in zip(keys, instances, strict=True)
            if not self._has_response(*key)
        }
        send_requests = partial(getattr(self._lm, request_type), list(pending.values()))
        responses = _call_outside_event_loop(send_requests) if pending else []
        for (request_hash, repeat_index), response in zip(pending, responses, strict=True):
            if not self._has_response(request_hash, repeat_index):  # not every model calls the hook
                self._store_response(request_hash, response)
        return [self._responses[request_hash][repeat_index] for request_hash, repeat_index in keys]

    def _has_response(self, request_hash: str, repeat_index: int) -> bool:
        return repeat_index < len(self._responses[request_hash])

    def _store_response(self, request_hash: str, response: Any) -> None:
        response = json.loads(json.dumps(response, default=methodcaller("item")))  # NumPy scalars
        value = response[0] if isinstance(response, list) else response
        if value is None or (isinstance(value, float) and math.isnan(value)):
            # lm-eval would score it: among NaN log-likelihoods, the first option wins.
            raise EvaluatorError(f"The model's response to a request was {value}.")
        # Once redacted, a response could get another score, so a resume requests it again.
        if replace_nested_secrets(response, self._secrets) == response:
            append_record(self._path, [request_hash, response], ())
        self._responses[request_hash].append(response)


def _call_outside_event_loop[T](function: Callable[[], T]) -> T:
    """Return `function()`, from a worker thread if this one runs an event loop, as a notebook does.

    lm-eval sends concurrent requests with `asyncio.run`, which fails in such a thread. After an
    interrupt, the worker's requests finish and are stored before the exception propagates.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(function).result()
    return function()
