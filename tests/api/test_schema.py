"""Generated requests, valid and not, find no server error."""

import asyncio
import sys

import pytest

from tests.support.lab import HeldModel


@pytest.mark.parametrize("side", ["people", "agents", "steps"])
async def test_schemathesis_finds_no_5xx(lab, user, tmp_path, side):
    thread = await user.thread("flue")
    proposal, job = await user.proposal(thread), await user.job(thread)
    lab.models.special["held"] = model = HeldModel()
    if side == "agents":
        await user.message(thread, "held")
        await model.called.wait()
        del lab.models.special["held"]
    # With real ids, the requests get past the lookups and into the routes.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [parameters]
        thread_id = "{thread}"
        proposal_id = "{proposal["id"]}"
        job_id = "{job["id"]}"
        outlast-thread = "{thread}"
        name = "{"run_turn" if side == "steps" else "record_draft"}"
        wait = 0
        follow = false
        """
    )
    token = {"people": user.token, "agents": lab.wiring.agents["flue"].token, "steps": lab.wiring.smithers.token}[side]
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{lab.wiring.api_url}/openapi.json"),
        *("--checks=not_a_server_error", "--seed=1", "--max-examples=8", "--phases=coverage,fuzzing"),
        *(["--exclude-tag=agents", "--exclude-tag=steps"] if side == "people" else [f"--include-tag={side}"]),
        "--generation-database=none",
        f"--header=Authorization: Bearer {token}",
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
    )
    report = (await process.communicate())[0].decode()
    model.go.set()
    await user.post(f"/threads/{thread}/cancel")

    assert process.returncode == 0, report
    assert " generated" in report
