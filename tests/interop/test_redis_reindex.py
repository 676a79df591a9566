"""A reindex leaves nothing in the snapshot of a Redis server that has no save points."""

import pytest
import servers
from checks import WHY

pytestmark = pytest.mark.xdist_group("redis-logs")
NO_CONFIG = ("--rename-command", "CONFIG", "")  # so its folder cannot be looked into
APPENDING = ("--appendonly", "yes")


def fill(redis):
    redis("SET", "mem:1", "Likes green tea")
    redis("SET", "mem:2", "Forward every invoice")


def save(folder):
    with servers.redis(folder) as redis:
        fill(redis)
        redis("SAVE")


def remove(memcase, redis, exit=0):
    memcase("init", redis.url)
    memcase("quarantine", "mem:2", *WHY)
    return memcase("reindex", *WHY, exit=exit)


@pytest.mark.parametrize("options", [(), NO_CONFIG, APPENDING, APPENDING + NO_CONFIG])
def test_the_snapshot_of_an_earlier_run_is_written_anew(memcase, tmp_path, options):
    save(tmp_path)
    with servers.redis(tmp_path, *options) as redis:
        fill(redis)
        remove(memcase, redis)
    with servers.redis(tmp_path) as redis:
        assert (redis("EXISTS", "mem:1"), redis("EXISTS", "mem:2")) == (1, 0)


@pytest.mark.parametrize("options", [(), NO_CONFIG, APPENDING])
def test_a_server_without_a_snapshot_gains_none(memcase, tmp_path, options):
    with servers.redis(tmp_path, *options) as redis:
        fill(redis)
        remove(memcase, redis)
    assert not (tmp_path / "dump.rdb").exists()


def test_a_server_that_will_not_save_fails_the_reindex(memcase, tmp_path):
    save(tmp_path)
    with servers.redis(tmp_path, "--rename-command", "BGSAVE", "") as redis:
        assert "snapshot may still hold" in remove(memcase, redis, exit=1).stderr


def test_the_plan_says_that_the_server_will_save(memcase, tmp_path):
    with servers.redis(tmp_path, *APPENDING, *NO_CONFIG) as redis:
        fill(redis)
        memcase("init", redis.url)
        assert "a dump.rdb unless" in memcase("reindex", "--dry-run").stdout
        assert not (tmp_path / "dump.rdb").exists()
