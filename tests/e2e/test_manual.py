"""Help, the manual and the demo stay in step with the commands."""

import re
import subprocess

import pytest
from support.binary import BINARY, ROOT

COMMANDS = sorted(path.stem for path in (ROOT / "cmd" / "commands").glob("*.c"))
COMMON = {"json", "archive", "now", "color", "help"}


def options_in(page):
    return set(re.findall(r"\bFl -([a-z][a-z-]*)", (ROOT / "man" / page).read_text()))


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_is_in_the_command_s_page(memcase, command):
    printed = memcase(command, "--help").stdout
    assert f"memcase {command}" in printed and "Exit" in printed
    options = set(re.findall(r"^ +(?:-\w, )?--([a-z-]+)", printed, re.M))
    assert options >= COMMON
    assert options - COMMON <= options_in(f"memcase-{command}.1")


def test_the_overview_and_the_main_page_list_every_command(memcase):
    overview, page = memcase("--help").stdout, (ROOT / "man" / "memcase.1").read_text()
    for command in COMMANDS:
        assert re.search(rf"^ +{command} ", overview, re.M) and f"Xr memcase-{command} 1" in page


def test_every_page_that_is_referred_to_exists():
    for page in (ROOT / "man").glob("*.[157]"):
        for name, section in re.findall(r"Xr (memcase\S*) (\d)", page.read_text()):
            assert (ROOT / "man" / f"{name}.{section}").exists(), (page.name, name)


@pytest.mark.parametrize("mistake", [[], ["nonsense"], ["audit", "--nonsense"], ["release"]])
def test_a_mistake_gets_one_line(memcase, mistake):
    done = memcase(*mistake, exit=2)
    assert done.stdout == "" and done.stderr.count("\n") == 1


def test_the_demo_runs(tmp_path):
    subprocess.run([ROOT / "fixtures" / "demo" / "run", BINARY, tmp_path / "demo"], check=True)
    summaries = (tmp_path / "demo" / "live" / "summaries.jsonl").read_text()
    assert "Compared three freight quotes. Chose the second." in summaries
