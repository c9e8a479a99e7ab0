"""Tells the words that say what a question is about from those that only make it a question."""

from collections import Counter, defaultdict
from functools import cache

import regex
import stopwordsiso

from adapters.corpus.terms import is_unspaced, roots, word_terms, words

# Stop lists also hold words such as "first" and "state", which can decide between two passages.
_STOP_WORD_BOOST = 0.4


def boosts(question: str) -> dict[str, float]:
    """Every term of the question, with how much it counts towards a passage's rank."""
    asked = words(question)
    return {
        **{term: _STOP_WORD_BOOST for word in asked for term in word_terms(word)},
        **{term: 1.0 for word in _content(asked) for term in word_terms(word)},
    }


def topic(question: str) -> set[str]:
    """The roots of the question's content words."""
    return {root for word in _content(words(question)) for root in roots(word)}


def is_english(question: str) -> bool:
    return "en" in _languages(words(question))


def _languages(asked: list[str]) -> set[str]:
    """The languages whose stop lists hold the most of these words."""
    listed = _languages_by_stop_word()
    votes = Counter(language for word in set(asked) for language in listed.get(word, ()))
    most = max(votes.values(), default=0)
    return {language for language, count in votes.items() if count == most}


def _content(asked: list[str]) -> list[str]:
    # One language's stop word is another's subject ("war", "die"), so only the best-fitting lists apply.
    languages = _languages(asked)
    listed = _languages_by_stop_word()
    content: list[str] = []
    for word in asked:
        if is_unspaced(word):
            content.extend(filter(None, _unspaced_stop_words().split(word)))
        elif languages.isdisjoint(listed.get(word, ())):
            content.append(word)
    # Every word of "What is fire?" is on the list. The longest, or else the last, is the likeliest subject.
    return content or sorted(asked, key=len)[-1:]


@cache
def _languages_by_stop_word() -> dict[str, set[str]]:
    languages = defaultdict(set)
    for language in stopwordsiso.langs():
        for entry in stopwordsiso.stopwords(language):
            if len(parts := words(entry)) == 1:
                languages[parts[0]].add(language)
    return dict(languages)


@cache
def _unspaced_stop_words() -> regex.Pattern[str]:
    # Hiragana spells Japanese grammar. Other single characters are as often part of a content word.
    listed = [word for word in _languages_by_stop_word() if is_unspaced(word) and len(word) > 1]
    return regex.compile(r"\L<listed>|[\p{Hiragana}的是了吗呢谁哪]", listed=listed)
