import configparser
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_is_listed_for_the_wheel():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "scoredenoise").rglob("__init__.py")}
    assert set(config["options"]["packages"].split()) == found | {"scoredenoise.cli", "scoredenoise.pretrained"}


def test_help_imports_nothing_heavy():
    code = "import sys, scoredenoise.cli.main as m; m.main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "denoise" in words
    assert not {"torch", "numpy", "numba"} & set(words)
