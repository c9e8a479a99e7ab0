"""The scripted model: a deterministic policy over the transcript, with no canned answers.

It gives every framework the same model, so a difference in the results belongs to the framework.
"""
