"""A later version may add to the interface of a release, but never remove or retype a part."""

from support.binary import ROOT
from support.interface import describe, from_text


def test_every_released_command_option_and_json_key_remains(memcase, demo):
    now = describe(memcase)
    releases = sorted(ROOT.glob("fixtures/releases/*/interface.txt"))
    assert releases
    broken = [
        (release.parent.name, subject, name, kinds)
        for release in releases
        for subject, name, kinds in from_text(release.read_text())
        if name not in now[subject] or (kinds and now[subject][name] != kinds)
    ]
    assert broken == []
