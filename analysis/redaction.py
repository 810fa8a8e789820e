"""Removing keys and tokens from text and settings, before they are stored or printed."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from traceback import format_exception
from typing import Any

PLACEHOLDER = "[redacted]"
MIN_SECRET_LENGTH = 8  # a shorter value, such as "none" or "1", also occurs in ordinary text
# The last word of a name. `max_tokens` and `tokenizer` do not match.
_SECRET_WORD = r"(?:(?:api|access|secret)?key|token|secret|passw(?:or)?d|credentials?|cookie"
_SECRET_WORD += r"|auth|authorization|sig|signature)"
_SECRET_NAME = re.compile(rf"(?:.*[_.-])?(?:{_SECRET_WORD}|headers?)", re.IGNORECASE)
_SPECIAL_TOKEN_NAME = re.compile(r".*(?:bos|eos|pad|unk|stop|end|start)_token", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    rf"""(?<![\w.-])(?P<name>(?:[\w.-]{{0,60}}[_.-])?{_SECRET_WORD})["']?\s?[=:]\s?["']?"""
    r"""(?:(?:Bearer|Basic)\s)?(?P<secret>[^\s,;&"'\\}]+)""",
    re.IGNORECASE,
)
_SECRET_PATTERNS = (
    re.compile(r"://(?P<secret>[^\s/@]+)(?=@)"),  # a URL's user and password
    re.compile(r"\bBearer\s(?P<secret>[\w.~+/=-]{8,})"),
    re.compile(r"\b(?P<secret>(?:sk-|hf_|gsk_|xai-|ghp_|AIza)[\w-]{16,})"),
)


def is_secret_name(name: str) -> bool:
    """Return whether an argument or environment variable called `name` holds a credential.

    >>> [is_secret_name(name) for name in ("api_key", "HF_TOKEN", "max_tokens", "eos_token")]
    [True, True, False, False]
    """
    return bool(_SECRET_NAME.fullmatch(name)) and not _SPECIAL_TOKEN_NAME.fullmatch(name)


def find_secrets(settings: Any = None) -> set[str]:
    """Return the credentials in `settings`, at any depth, and in the environment."""
    environment = {name: value for name, value in os.environ.items() if is_secret_name(name)}
    secrets = _iterate_secrets([settings, environment], is_secret=False)
    return {secret for secret in secrets if len(secret) >= MIN_SECRET_LENGTH}


def _iterate_secrets(value: Any, is_secret: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _iterate_secrets(item, is_secret or is_secret_name(str(name)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _iterate_secrets(item, is_secret)
    elif isinstance(value, str):
        yield from (match["secret"] for match in _match_secrets(value))
        if is_secret:
            yield value


def _match_secrets(text: str) -> Iterator[re.Match[str]]:
    yield from (match for match in _ASSIGNMENT.finditer(text) if is_secret_name(match["name"]))
    for pattern in _SECRET_PATTERNS:
        yield from pattern.finditer(text)


def replace_secrets(text: str, secrets: Iterable[str]) -> str:
    """Return `text` without exactly these `secrets`. It suits logs, whose other text must stay."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, PLACEHOLDER)
    return text


def redact_text(text: str, secrets: Iterable[str] = ()) -> str:
    """Return `text` without `secrets`, or anything else that has the form of a credential.

    >>> redact_text("model=a,api_key=abc,base_url=https://me:pw@example.com")
    'model=a,api_key=[redacted],base_url=https://[redacted]@example.com'
    """
    end_index = 0
    parts = []
    for start, end in sorted(match.span("secret") for match in _match_secrets(text)):
        if start >= end_index:
            parts += [text[end_index:start], PLACEHOLDER]
        end_index = max(end_index, end)
    return replace_secrets("".join([*parts, text[end_index:]]), secrets)


def get_safe_cause(error: BaseException, secrets: Iterable[str]) -> BaseException | None:
    """Return `error` to raise from, or None if a message in its chain has any of `secrets`."""
    text = "".join(format_exception(error))
    return error if replace_secrets(text, secrets) == text else None


def redact_settings(value: Any, secrets: Iterable[str] = ()) -> Any:
    """Return `value` as JSON types, without credentials, so that a new key changes nothing.

    >>> redact_settings({"arguments": {"api_key": "abc", "max_tokens": 5}})
    {'arguments': {'max_tokens': 5}}
    """
    if isinstance(value, Mapping):
        return {
            str(name): redact_settings(item, secrets)
            for name, item in value.items()
            if not is_secret_name(str(name))
        }
    if isinstance(value, list | tuple):
        return [redact_settings(item, secrets) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    return redact_text(str(value), secrets)
