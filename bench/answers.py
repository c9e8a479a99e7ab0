"""How often a reply holds the gold answer: `uv run python -m bench.answers FILE [QUESTIONS]`.

FILE is in SQuAD's format, as XQuAD's files are. Each paragraph becomes a document.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.harness import fresh_home, outlast


def main(file: str, count: str = "100") -> None:
    paragraphs = [p for article in json.loads(Path(file).read_bytes())["data"] for p in article["paragraphs"]]
    questions = random.Random(0).sample([question for p in paragraphs for question in p["qas"]], int(count))
    with fresh_home(), tempfile.TemporaryDirectory() as corpus, ThreadPoolExecutor(2) as pool:
        for number, paragraph in enumerate(paragraphs):
            Path(corpus, f"{number:04}.txt").write_text(paragraph["context"], encoding="utf-8")
        outlast("up", "--detach")

        def ask(question: dict[str, Any]) -> Any:
            return json.loads(outlast("compare", "--corpus", corpus, "--json", "--", question["question"]))["sides"]

        right: Counter[str] = Counter()
        longest = 0
        for question, sides in zip(questions, pool.map(ask, questions), strict=True):
            for side in sides:
                right[side["agent"]] += any(answer["text"] in side["text"] for answer in question["answers"])
                longest = max(longest, len(side["text"]))
    print(f"Replies with the gold answer, of {count}: {dict(right)}. The longest has {longest} characters.")


if __name__ == "__main__":
    main(*sys.argv[1:])
