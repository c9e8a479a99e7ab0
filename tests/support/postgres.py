"""A real Postgres: in a container where a Docker engine answers, and otherwise the embedded one."""

import secrets
import shutil
import signal
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import asyncpg
import docker
from testcontainers.community.postgres import PostgresContainer

from adapters.postgres.server import PostgresServer
from adapters.processes.child import Child
from adapters.processes.locks import short_private_dir


def docker_answers():
    try:
        return docker.from_env(timeout=2).ping()
    except docker.errors.DockerException:
        return False


@asynccontextmanager
async def postgres_server(tools, folder):
    if docker_answers():
        with PostgresContainer("postgres:18", driver=None).with_bind_ports(5432, ("127.0.0.1", None)) as container:
            yield container.get_connection_url()
        return
    sockets = short_private_dir() / f"test-{secrets.token_hex(4)}"
    server = PostgresServer(tools, folder / "data", sockets)
    await server.prepare(folder / "log")
    child = Child("postgres", server.command(), folder / "log")
    try:
        await child.until(lambda: server.is_ready(child.pid))
        yield server.url
    finally:
        await child.stop(signal.SIGINT)
        shutil.rmtree(sockets)


async def new_database(server_url):
    name = f"test_{secrets.token_hex(4)}"
    connection = await asyncpg.connect(server_url)
    await connection.execute(f"CREATE DATABASE {name}")
    await connection.close()
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()
