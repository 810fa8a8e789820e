"""Helpers for tests of the three lines."""

MAX_WORD_COUNT = 60


def count_words(lines, names=()):
    """Return the number of words in `lines`, not counting `names` or bare punctuation."""
    text = " ".join(lines)
    for name in sorted(names, key=len, reverse=True):
        text = text.replace(name, "")
    return sum(any(character.isalnum() for character in word) for word in text.split())
