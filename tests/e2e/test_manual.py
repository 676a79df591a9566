"""Help, the manual and the demo stay in step with the commands."""

import re
import subprocess

import pytest
from support import tutorial
from support.binary import BINARY, ROOT

COMMANDS = sorted(path.stem for path in (ROOT / "cmd" / "commands").glob("*.c"))
COMMON = {"json", "archive", "connector", "now", "color", "help"}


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


def test_the_files_and_names_in_the_internals_exist():
    page = (ROOT / "man" / "memcase-internals.7").read_text()
    paths = set(re.findall(r"\bPa (\S+)", page)) - {".memcase"}
    assert [path for path in paths if not (ROOT / path).exists()] == []
    headers = [path for top in ("lib", "cmd") for path in (ROOT / top).rglob("*.h")]
    declared = {name for path in headers for name in re.findall(r"\w+", path.read_text())}
    assert set(re.findall(r"\b(?:Fn|Vt|Va) (\w+)", page)) <= declared


@pytest.mark.parametrize("mistake", [[], ["nonsense"], ["audit", "--nonsense"], ["release"]])
def test_a_mistake_gets_one_line(memcase, mistake):
    done = memcase(*mistake, exit=2)
    assert done.stdout == "" and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "words",
    [
        ["erase", "--yes", "--owner"],
        ["quarantine", "--yes", "--session"],
        ["rollback", "--yes", "--to=1", "--tenant"],
        ["restore", "backup.tar", "--yes", "--replace", "--into"],
        ["add", "--forget"],
    ],
    ids=lambda words: words[0],
)
def test_an_unset_variable_does_not_mean_everything(memcase, words):
    (memcase.folder / "m.md").write_text("- Likes green tea.\n")
    memcase("init", "m.md")
    memcase("snapshot")
    assert "is empty" in memcase(*words, "", exit=2).stderr


def test_the_demo_runs(tmp_path):
    subprocess.run([ROOT / "fixtures" / "demo" / "run", BINARY, tmp_path / "demo"], check=True)
    summaries = (tmp_path / "demo" / "live" / "summaries.jsonl").read_text()
    assert "Compared three freight quotes. Chose the second." in summaries


def test_the_guides_commands_run(memcase, demo):
    page = (ROOT / "man" / "memcase-guides.7").read_text()
    commands = re.findall(
        r"^memcase [a-z]+\b.*", "".join(re.findall(r"(?s)\.Bd .*?\.Ed", page)), re.M
    )
    env = memcase.env | {"PATH": f"{BINARY.parent}:{memcase.env['PATH']}"}
    assert len(commands) > 15
    for command in commands:
        done = subprocess.run(
            command, shell=True, cwd=demo, env=env, capture_output=True, text=True
        )
        finds = command.startswith(("memcase audit", "memcase check backups"))
        cannot_freeze = "modes do not stop root" in done.stdout
        assert done.returncode == 4 * finds or cannot_freeze, (command, done.stdout, done.stderr)


def test_the_tutorial_and_the_readme_show_what_the_commands_print(memcase):
    steps = tutorial.steps()
    assert len(steps) > 15
    for command, shown in steps:
        printed = tutorial.run(command, memcase.folder, f"{BINARY.parent}:{memcase.env['PATH']}")
        assert tutorial.steady(printed) == tutorial.steady(shown), command
    assert tutorial.findings() in tutorial.README.read_text()


def test_bash_completes_commands_and_their_options(memcase):
    def complete(*words):
        trial = 'COMP_WORDS=(memcase "$@"); COMP_CWORD=$#; _memcase; echo "${COMPREPLY[*]}"'
        script = memcase("completions", "bash").stdout + trial
        return subprocess.run(
            ["bash", "-c", script, "-", *words], capture_output=True, text=True
        ).stdout

    assert complete("ro") == "rollback\n"
    assert complete("quarantine", "--ex") == "--excise\n"
    assert complete("invalidations", "") == "list add revoke export import\n"


def test_it_installs_runs_from_there_and_uninstalls(memcase, demo):
    root = demo / "root"
    make = [
        "make",
        "-s",
        "-C",
        ROOT,
        "-o",
        "all",
        f"BUILD={BINARY.parent}",
        "PREFIX=/opt/m",
        f"DESTDIR={root}",
    ]
    subprocess.run([*make, "install"], check=True)
    assert (
        subprocess.run(
            [root / "opt/m/bin/memcase", "audit", "live"], cwd=demo, capture_output=True
        ).returncode
        == 4
    )
    assert (root / "opt/m/share/man/man5/memcase-archive.5").exists()
    subprocess.run([*make, "uninstall"], check=True)
    assert [path for path in root.rglob("*") if path.is_file()] == []
