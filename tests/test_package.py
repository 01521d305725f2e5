import configparser
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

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
