from collections import Counter

import numpy as np
import pytest


class SyntheticModels:
    """Functions that look up simulated scores by question index, and count their requests."""

    def __init__(self, accuracies, question_count, seed=0):
        rng = np.random.default_rng(seed)
        self.scores = {
            name: (rng.random(question_count) < accuracy).astype(float)
            for name, accuracy in accuracies.items()
        }
        self.questions = range(question_count)
        self.request_counts = Counter()
        self.functions = {name: self.create_function(name) for name in accuracies}

    def create_function(self, name):
        def score_items(items):
            self.request_counts.update((name, item) for item in items)
            return self.scores[name][items]

        return score_items


@pytest.fixture
def create_models():
    return SyntheticModels
