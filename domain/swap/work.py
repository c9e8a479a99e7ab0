"""What the Publish workflow is given, under either orchestrator."""

from domain.base import Request
from domain.steps import TurnOrder

# A user's own agent has no proposal. Its gate opens once a turn is stored under this key.
APPROVAL_KEY = "approval"


class Work(Request):
    propose: TurnOrder
    # A second side that runs in parallel with the first turn.
    beside: TurnOrder | None = None
    # The turn that tells the agent is stored with the decision. Only a key that has drifted needs this.
    publish_prompt: str = "Publish it."
    stock_timeouts: bool = False
