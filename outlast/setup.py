"""What a command runs under: the environment and `outlast.toml`, resolved here and stored with the run."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from adapters.corpus.folder import read_corpus
from deploy.config_file import read_config
from deploy.runtimes import RUNTIMES
from deploy.settings import BUILT_IN_CORPUS, Settings, load_settings
from domain.compare import DEFAULT_AGENTS, check_agents
from domain.conditions import Conditions
from domain.corpus import Document
from outlast.provide import parts_for
from outlast.session import Session, open_session


@dataclass(frozen=True)
class Setup:
    settings: Settings
    agents: tuple[str, ...]
    corpus: Sequence[Document]
    conditions: Conditions

    @classmethod
    def of(
        cls,
        config_file: Path | None,
        agents: Sequence[str] | None,
        folder: Path | None = None,
        corpus: Sequence[Document] = (),
    ) -> "Setup":
        """With no agents named, those of the file are meant, and with none there, the built-in ones."""
        settings, config = load_settings(), read_config(config_file)
        known = {name.lower(): name for name in (*RUNTIMES, *config.agents)}
        names = tuple(
            known.get(name.lower(), name) for name in (config.agents or DEFAULT_AGENTS if agents is None else agents)
        )
        check_agents(names, known.values())
        chosen = config.model_copy(update={"agents": {n: config.agents[n] for n in names if n in config.agents}})
        corpus = read_corpus(folder or BUILT_IN_CORPUS) if folder or not corpus else corpus
        return cls(settings, names, corpus, settings.conditions("", chosen))

    @asynccontextmanager
    async def open(
        self, orchestrator: str = "temporal", parts: Sequence[str] = ()
    ) -> AsyncIterator[tuple[Session, str]]:
        """Yields a session, and the id of the stored conditions. A stack that runs already obeys them too."""
        async with open_session(
            self.settings, parts or parts_for(self.agents, self.conditions, orchestrator)
        ) as session:
            session.check_variables(self.conditions)
            corpus_id = await session.store.corpora.save(self.corpus)
            yield (
                session,
                await session.store.runs.save_conditions(self.conditions.model_copy(update={"corpus_id": corpus_id})),
            )
