import configparser
import platform
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from scoredenoise.extras import X86_ONLY_ON_LINUX, require

ROOT = Path(__file__).parents[1]


def test_every_package_is_listed_for_the_wheel():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "scoredenoise").rglob("__init__.py")}
    assert set(config["options"]["packages"].split()) == found | {"scoredenoise.cli", "scoredenoise.pretrained"}


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in (*(ROOT / "scoredenoise").rglob("*.py"), *(ROOT / "cli").glob("*.py")):
        for name in re.findall(r"^class (\w+)", path.read_text(encoding="utf-8"), re.MULTILINE):
            homes[name].append(path.relative_to(ROOT))
    assert not {name: paths for name, paths in homes.items() if len(paths) > 1}


def test_help_imports_nothing_heavy():
    code = "import sys, scoredenoise.cli.main as m; m.main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "denoise" in words
    assert not {"torch", "numpy", "numba"} & set(words)


@pytest.mark.parametrize(("system", "machine"), [("linux", "aarch64"), ("linux", "x86_64"), ("darwin", "arm64")])
def test_all_leaves_out_only_what_has_no_wheel(system, machine):
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    lines = config["options"]["install_requires"] + config["options.extras_require"]["all"]
    needs = [Requirement(line) for line in lines.splitlines() if line]
    where = {"sys_platform": system, "platform_machine": machine}
    left_out = {need.name for need in needs if need.marker and not need.marker.evaluate(where)}
    assert left_out == set(X86_ONLY_ON_LINUX if machine == "aarch64" else ())


@pytest.mark.parametrize(
    ("machine", "advice"), [("aarch64", "embreex, which has no wheel for Linux on aarch64"), ("x86_64", "pip install")]
)
def test_a_missing_package_gets_advice_that_works_on_the_machine(monkeypatch, machine, advice):
    monkeypatch.setitem(sys.modules, "embreex.rtcore_scene", None)
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "machine", lambda: machine)
    with pytest.raises(ImportError, match=advice):
        require("embreex.rtcore_scene", "scanner")
