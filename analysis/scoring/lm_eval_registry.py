"""Making the model `whichmodel` known to lm-evaluation-harness, without importing torch."""

from importlib.util import find_spec

from analysis.errors import InputError

MODEL_NAME = "whichmodel"
MODEL_CLASS = "analysis.scoring.lm_eval_model:EngineLM"


def register_engine() -> None:
    """Register the model lazily. lm-eval 0.4.13 does not read the entry point that also does."""
    if not find_spec("lm_eval"):
        raise InputError('This needs the `lm-eval` extra: pip install ".[lm-eval,scoring]"')
    import lm_eval.models  # noqa: F401 (lm-eval imports this itself only if the registry is empty)
    from lm_eval.api.registry import model_registry

    if MODEL_NAME not in model_registry:
        model_registry.register(MODEL_NAME, target=MODEL_CLASS)
