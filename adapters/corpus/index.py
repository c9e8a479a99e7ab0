"""Ranks a corpus's passages for a question with BM25, and decides when none of them answers it."""

import math
from collections.abc import Iterable

import tantivy

from adapters.corpus.passages import passages, quote, sentences
from adapters.corpus.question import boosts, topic
from adapters.corpus.terms import is_unspaced, terms
from domain.corpus import Document, Passage

# A ceiling, not an allocation. Below it one thread writes one segment, where ties go to the earlier passage.
_WRITER_BYTES = 2_000_000_000
# Counted as if the corpus had this many more passages: in a tiny one, every word would look common.
_PRIOR_PASSAGES = 20
# The share of a question's topic that a passage must hold.
_MIN_SHARE = 0.25
_MIN_SHARE_OF_BEST_SCORE = 0.3
# Many n-grams straddle two words, so missing one says less than missing a word does.
_MISSING_GRAM_WEIGHT = 0.5
_JUDGED_PASSAGES = 3


class Bm25Index:
    """Held in memory and never changed once built, so any number of threads may search it."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._passages = [
            (document.name, passage)
            for document in sorted(documents, key=lambda document: (document.name, document.text))
            for passage in passages(document.text)
        ]
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        builder.add_integer_field("position", stored=True)
        self._schema = builder.build()
        index = tantivy.Index(self._schema)
        index.config_reader(reload_policy="manual")
        with index.writer(heap_size=_WRITER_BYTES, num_threads=1) as writer:
            for position, (_, passage) in enumerate(self._passages):
                writer.add_document(tantivy.Document(terms=" ".join(terms(passage)), position=position))
        index.reload()
        self._searcher = index.searcher()

    def search(self, question: str, limit: int) -> list[Passage]:
        """The passages that bear on the question, best first; none if the corpus does not cover it."""
        asked = boosts(question)
        ranked = self._ranked(asked, max(limit, _JUDGED_PASSAGES))
        if limit < 1 or not self._covered(question, [text for _, text in ranked[:_JUDGED_PASSAGES]]):
            return []
        weights = {term: boost * self._rarity(term) for term, boost in asked.items()}
        return [Passage(source=source, quote=quote(text, weights)) for source, text in ranked[:limit]]

    def _ranked(self, asked: dict[str, float], limit: int) -> list[tuple[str, str]]:
        clauses = [(tantivy.Occur.Should, self._query(term, boost)) for term, boost in sorted(asked.items())]
        hits = self._searcher.search(tantivy.Query.boolean_query(clauses), limit).hits
        return [
            self._passages[self._searcher.doc(address)["position"][0]]
            for score, address in hits
            if score >= _MIN_SHARE_OF_BEST_SCORE * hits[0][0]
        ]

    def _query(self, term: str, boost: float) -> tantivy.Query:
        return tantivy.Query.boost_query(tantivy.Query.term_query(self._schema, "terms", term, "freq"), boost)

    def _covered(self, question: str, best: list[str]) -> bool:
        # One sentence is enough, as the others may be background or say how to answer.
        topics = [topic(sentence) for sentence in sentences(question)]
        held = [set(terms(passage)) for passage in best]
        return any(self._share(wanted, found) >= _MIN_SHARE for wanted in topics for found in held)

    def _share(self, wanted: set[str], found: set[str]) -> float:
        present = math.fsum(self._rarity(term) for term in wanted & found)
        missing = math.fsum(
            self._rarity(term) * (_MISSING_GRAM_WEIGHT if is_unspaced(term) else 1) for term in wanted - found
        )
        return present / (present + missing) if present else 0.0

    def _rarity(self, term: str) -> float:
        holding = self._searcher.doc_freq("terms", term)
        return math.log((len(self._passages) + _PRIOR_PASSAGES) / (holding + 1))
