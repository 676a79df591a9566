"""A password that is pasted into a server's address goes no further."""

import pytest


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://app:hunter2/x#y@127.0.0.1:1/db",
        "POSTGRESQL://app:hunter2@127.0.0.1:1/db",
        "postgresql+psycopg2://app:hunter2@127.0.0.1:1/db",
        "jdbc:postgresql://127.0.0.1:1/db?password=hunter2",
        "postgresql://127.0.0.1:1/db?pass%77ord=hunter2",
        "redis+unix://:hunter2@/nowhere/socket",
        "host=127.0.0.1 port=1 password=hunter2",
        "redis://:hunter2@127.0.0.1:1",
        "redis://hunter2@127.0.0.1:1",
        "REDIS+sentinel://hunter2@127.0.0.1:1",
        "redis://127.0.0.1:1?pass=hunter2",
        "qdrant://127.0.0.1:1?api-key=hunter2",
    ],
)
def test_it_is_refused_without_being_repeated(memcase, address):
    refusal = memcase("init", address, exit=2)
    assert "leave the password out" in refusal.stderr
    assert "hunter2" not in refusal.stdout + refusal.stderr
    assert not (memcase.folder / ".memcase").exists()
