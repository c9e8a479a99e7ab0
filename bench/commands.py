"""Times whole commands, as a user waits for them: `uv run python -m bench.commands`."""

from bench.harness import fresh_home, outlast, report, seconds

COMPARE = ("compare", "How do idempotency keys prevent duplicate payments?")
SAMPLES = 7


def main() -> None:
    with fresh_home():
        outlast(*COMPARE)
        report("--help", [seconds("--help") for _ in range(SAMPLES)], "target 0.3 s")
        report("compare, from a stopped stack", [seconds(*COMPARE) for _ in range(SAMPLES)], "target 6 s")
        report("runs, from a stopped stack", [seconds("runs") for _ in range(SAMPLES)])
        outlast("up", "--detach")
        report("compare, on a running stack", [seconds(*COMPARE) for _ in range(SAMPLES)], "target 2 s")
        report("runs, on a running stack", [seconds("runs") for _ in range(SAMPLES)])


if __name__ == "__main__":
    main()
