import importlib
from pathlib import Path

from click.testing import CliRunner


def test_a_section_is_redone_and_the_others_stay(tmp_path, save_off, cube, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    results = importlib.import_module("results")
    monkeypatch.setattr("sections.COUNTS", (1000,))
    save_off(tmp_path / "validation" / "cube.off", cube)
    page = tmp_path / "page.md"
    page.write_text("## Sensors\n\nkept\n\n## Clean clouds\n\nstale\n")
    run = CliRunner().invoke(results.main, ["--data", str(tmp_path), "--section", "clean", "-o", str(page)])
    assert run.exit_code == 0, run.output
    text = page.read_text("utf-8")
    assert "## Sensors\n\nkept\n\n## Clean clouds" in text and "stale" not in text
    assert text.count("%") == 8  # two models, two samplers, and all points or the edges
