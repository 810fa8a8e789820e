"""What a table's names say: each role's, in order of preference, and those that are no score."""

import re
from collections.abc import Sequence
from functools import lru_cache

from analysis.data.metric_names import get_named_direction, split_words

_ROLES = {
    "model": "model modelname modelid modelnameorpath models system systemname llm agent "
    "checkpoint submission provider agentname llmname",
    "question": "questionid exampleid itemid instanceid problemid taskid docid promptid qid "
    "testid caseid testcaseid queryid datasetitemid questionidx problemidx questionindex "
    "questionnumber questionno qnum qno question example item instance problem testcase questions "
    "q id uid sampleid prompt query input userinput questiontext inputs testname case "
    "test scenario instruction request row rowid rownumber idx index no nr n° number #",
    "score": "score correct iscorrect pass1 pass@1 passed pass resolved isresolved solved success "
    "accuracy acc exactmatch em correctness result outcome value reward grade f1 metricvalue "
    "issolved ispassed issuccess",
    "cluster": "cluster clusterid subject category topic domain subtask subset group repo",
    "run": "template templateid prompttemplate promptvariant run runid runname seed rerun",
    "sample": "sample repeat epoch trial attempt repetition rep replicate sampleidx sampleindex "
    "sampleid trialid repeatid repetitionnumber rollout iteration",
    "task": "benchmark benchmarkid benchmarkname dataset datasetname evalset "
    "testset testsuite evalsuite task taskname",
    "metric": "metric metricname scorename scorer evaluator",
    "filter": "filter",
}
ROLES = {role: names.split() for role, names in _ROLES.items()}
_ROLE_BY_NAME = {name: role for role, names in reversed(ROLES.items()) for name in names}

# Columns that may say only which row this is.
ROW_NUMBERS = {"id", "rowid", "rownumber", "idx", "index", "no", "nr", "n°", "number", "#"}
# Columns that may hold a question's wording.
QUESTION_TEXTS = ["question", "questiontext", "problem", "query", "input", "inputs", "userinput"]
QUESTION_TEXTS += ["text", "instruction", "prompt", "request"]
# Columns that name the models if nothing else does, unless they only number the runs.
SETUPS = {"run", "runid", "runname", "variant", "method", "experiment", "experimentname", "config"}
SETUPS |= {"variable", "version", "modelversion", "promptversion", "engine", "deployment", "arm"}
SETUPS |= {"datasetrunname", "sessionname"}
# Sample columns that a training loop also writes, for its checkpoints.
TRAINING_STEPS = {"epoch", "iteration"}
# Names that say only "the score", and so are the same metric in two files.
PLAIN_SCORES = {"score", "correct", "iscorrect", "passed", "pass", "result", "value"}
_TOTAL = r"(grand |sub)?totals?|sum|mean|average|avg\.?|overall|all"
_SUMMARY_SUFFIX = r"( (scores?|correct|accuracy|questions))? ?(\(%\)|%)?:?"
TOTAL = re.compile(rf"({_TOTAL}){_SUMMARY_SUFFIX}", re.I)
SUMMARY = re.compile(
    rf"({_TOTAL}|accuracy|score|correct|percent(age)?|%|(pass|success) rate|median|mode|rank"
    r"|min(imum)?|max(imum)?|range|n|count|out of|possible|var(iance)?|s\.?d\.?|s\.?e\.?m?"
    r"|(st|std|standard)\.?[ _]?(dev|deviation|err|error)?\.?|(\d\d% )?ci"
    rf"|notes?|comments?|remarks?|source){_SUMMARY_SUFFIX}",
    re.I,
)
# The next five patterns match the result of `split_words`.
ANSWER_KEY = re.compile(
    r"(true |gold |correct |reference |expected )?(label|answer|class|choice)|gold|key|target"
    r"|reference|expected|y true|truth|ground ?truth|actual"
)
PREDICTION = re.compile(r"(y |model )?(pred|prediction|predicted( \w+)?)|model answer")
MODEL_OUTPUT = re.compile(
    r"(.* )?(answers?|preds?|predictions?|responses?|outputs?|completions?|generation|reason(ing)?"
    r"|explanation|rationale|comments?|notes?)"
)
ANY_ID = re.compile(r"(?!(.* )?(run|trace|span|request|session|event|job|user|project) id)\w.* id")
FAILURE_FLAG = re.compile(
    r"(is |has )?((judge\w*|grad\w+|scor\w+|eval\w*|pars\w+|api) "
    r"(fail\w*|error\w*|timeout|timed out|invalid|skipped)( \w+)?"
    r"|error(ed| message| type| msg)?|exception|timeout|timed out|invalid|skipped|crashed)"
)
FAILED_STATUS = re.compile(r"(\w+[ _])?(error(ed)?|time[d _]*out|crashed|cancell?ed|skipped)", re.I)
IDENTIFIER = re.compile(
    r"(.*[ _.-])?(id|idx|index|number|num|no)|unnamed.*|__index_level.*|level_\d|key|row labels",
    re.I,
)
DESCRIPTION = re.compile(
    rf"{IDENTIFIER.pattern}|(.*[ _])?(answer|label|pred|prediction)s?|.*tokens|references?"
    r"|(has|is|num)_.*|gold|target|expected.*"
    r"|y_true|ground.?truth|split|difficulty|level|year|date|timestamp|weight|length|temperature"
    r"|top_p|confidence|reviewed|checked|verified|done|flag(ged)?|diff(erence)?|delta|gap"
    r"|response|output|completion|reason(ing)?|explanation|(retrieved_|reference_)?contexts?"
    r"|correct.choice|(max|possible).(score|points)|threshold|step|created|tstamp|\w+_at|\w+_count|n_\w+",
    re.I,
)
# A table with one of these holds one model's work, so its other numbers are metrics.
ONE_MODEL = re.compile(
    r"response|actual.output|completion|faithfulness|(answer|context)[ _]\w+|precision|recall"
    r"|relevanc[ey]|coherence|fluency|groundedness|helpfulness|bleu|chrf|meteor|bert.?score"
    r"|rouge.?(\d|l|lsum)?|mrr|ndcg(@\d+)?|reciprocal.rank",
    re.I,
)
PERCENT = re.compile(r"%|(?<![a-z])(percent(age)?|pct)(?![a-z])", re.I)


@lru_cache(maxsize=2**16)
def fold_name(name: str) -> str:
    """Return a column's name without case, spacing, punctuation or a percent mark."""
    return re.sub(r"[\s_.:*()\[\]-]", "", PERCENT.sub("", name)).lower()


def get_default_role(name: str) -> str | None:
    """Return the role that a column of this name has by default."""
    return _ROLE_BY_NAME.get(fold_name(name))


@lru_cache(maxsize=2**12)
def get_nested_role(path: str) -> str | None:
    """Return "model" or "question" if a dotted path ends in such a name. A judge's is neither.

    >>> [get_nested_role(p) for p in ("inputs.model", "example.id", "judge.model", "user.id")]
    ['model', 'question', None, None]
    """
    *parents, leaf = path.removesuffix(".value").split(".")
    if not parents or re.search(r"(?i)judge|grad|scor|eval|output|token|usage", ".".join(parents)):
        return None
    if fold_name(leaf) in ROW_NUMBERS:
        is_question = leaf == "id" and (
            get_default_role(parents[-1]) == "question" or parents[-1] == "dataset"
        )
        return "question" if is_question else None
    if fold_name(leaf) in ("model", "modelname", "modelid"):
        return "model"
    return "question" if get_default_role(leaf) == "question" else None


def get_label_role(name: str) -> str | None:
    """Return a role by which a header row is recognized. A data cell can be a word like `pass`."""
    role = get_default_role(name)
    return role if role in ("model", "question", "cluster") else None


def is_score_name(name: str) -> bool:
    """Whether `name` is that of a score, or of a well-known metric for which higher is better."""
    if get_default_role(name) == "score":
        return True
    return get_named_direction(name) == "higher" and not DESCRIPTION.fullmatch(name)


def describes_question(name: str) -> bool:
    """Whether `name` is like `difficulty` or `label`, as opposed to an id or an index."""
    is_description = matches_words(ANSWER_KEY, name) or DESCRIPTION.fullmatch(name)
    return bool(is_description and not IDENTIFIER.fullmatch(name))


def is_metric_name(name: str) -> bool:
    """Whether `name` is that of any well-known metric, a cost included."""
    return get_named_direction(name) is not None


def matches_words(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch(split_words(name)))


def find_series_prefix(labels: Sequence[str]) -> str | None:
    """Return the `q` of q1, q2, q3, or None if the labels are no series."""
    prefixes = {
        label.rstrip("0123456789") if label[-1].isdigit() else None for label in labels if label
    }
    return prefixes.pop() if len(prefixes) == 1 else None
