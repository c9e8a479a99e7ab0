"""Who may see the pages."""

import re

import httpx
import pytest

from api.pages import conversations, runs


@pytest.fixture
async def visitor(lab):
    async with httpx.AsyncClient(base_url=lab.wiring.api_url, trust_env=False) as client:
        yield client


@pytest.fixture
async def signed_in(lab, visitor):
    await visitor.get("/sign-in", params={"ticket": await lab.store.sessions.new_ticket()})
    return visitor


async def test_every_page_needs_a_session_and_no_bearer_token_is_one(visitor, user):
    routes = [*conversations.router.routes, *runs.router.routes]

    for route in routes:
        for method in route.methods:
            path, headers = re.sub("{.*?}", "x", route.path), {"authorization": f"Bearer {user.token}"}
            assert (await visitor.request(method, path, headers=headers)).status_code == 401, path
    assert len(routes) > 15


async def test_a_link_signs_in_once_and_is_not_itself_a_session(lab, visitor):
    ticket = await lab.store.sessions.new_ticket()
    assert not await lab.store.sessions.is_open(ticket)

    cookie = (await visitor.get("/sign-in", params={"ticket": ticket})).headers["set-cookie"]

    assert "HttpOnly" in cookie
    assert ticket not in cookie
    assert (await visitor.get("/runs")).status_code == 200
    assert (await visitor.get("/v1/threads")).status_code == 401
    visitor.cookies.clear()
    assert (await visitor.get("/sign-in", params={"ticket": ticket})).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
        {"host": "elsewhere.invalid"},
    ],
)
async def test_another_origin_or_a_foreign_host_is_refused(signed_in, headers):
    form = {"key": "k", "text": "hi"}

    assert (await signed_in.post("/direct/flue", data=form, headers=headers)).status_code == 403
    assert (await signed_in.get("/runs", headers=headers)).status_code == 403


async def test_a_form_that_is_sent_twice_sends_one_message(lab, signed_in):
    places = {
        (await signed_in.post("/direct/flue", data={"key": "twice", "text": "hi"})).headers["location"] for _ in "12"
    }

    (place,) = places
    assert len(await lab.store.turns.transcript(re.search(r"thread_\w+", place)[0])) == 1


async def test_the_owner_does_not_see_or_decide_what_is_another_users(signed_in, user):
    thread = await user.thread("flue")
    proposal = await user.proposal(thread)
    own = (await signed_in.post("/direct/flue", data={"key": "own", "text": "hi"})).headers["location"]
    approval = {"action": "approve", "key": proposal["id"], "checksum": proposal["checksum"]}

    for path in (f"/direct/flue/{thread}", f"/child-job/{thread}", f"/inspect/{thread}"):
        assert (await signed_in.get(path)).status_code == 404
    for path in (f"/direct/flue/{thread}", own):
        assert (await signed_in.post(path, data=approval)).status_code == 404
    assert thread not in (await signed_in.get("/direct/flue")).text
