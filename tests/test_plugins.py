import ast
import re
from contextlib import contextmanager

import pytest

import neuroevo
from neuroevo.registry import Registry
from support import REPOSITORY, Shrink, offering, recipe, run


def install(folder, monkeypatch, name, source):
    (folder / f"{name}.py").write_text(source)
    (record := folder / f"{name}-1.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[neuroevo]\n{name} = {name}\n")
    monkeypatch.syspath_prepend(folder)


def imports(folder):
    for path in (REPOSITORY / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_documented_genome_loads_by_entry_point_and_learns(images, tmp_path, monkeypatch):
    guide = (REPOSITORY / "docs/plugins.md").read_text(encoding="utf-8")
    install(tmp_path, monkeypatch, "documented", re.search(r"```python\n(.*?)```", guide, re.S)[1])
    history = run(recipe(genome={"name": "shrink", "rate": 0.05}), images).history
    assert history[-1]["best_error"] < history[0]["best_error"]


def test_a_broken_plugin_is_named_and_the_others_load(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "faulty", "raise RuntimeError('no licence')")
    assert Registry().find("genome", "tied")
    with pytest.raises(neuroevo.RecipeError, match=r"'faulty' failed to load.*no licence"):
        neuroevo.run(recipe(genome="its-genome"))


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (offering("genomes", tied=Shrink), "both register the genome 'tied'"),
        (offering("genoms", shrink=Shrink), "register_genoms"),
    ],
)
def test_duplicate_names_and_misspelt_hooks_are_errors(plugin, message):
    with pytest.raises(neuroevo.NeuroevoError, match=message):
        neuroevo.run(recipe(), plugins=[plugin])


def test_a_faulty_genome_is_refused_before_training(images):
    class Askew(Shrink):
        def export(self, genes):
            return neuroevo.dense(2 * genes["w"]), neuroevo.dense(genes["w"].T)

    plugins = [offering("genomes", askew=Askew, bare=neuroevo.AutoencoderGenome)]
    for name, message in [
        ("askew", "do not compute what"),
        ("bare", "not implement create, decode"),
    ]:
        with pytest.raises(neuroevo.RecipeError, match=message):
            run(recipe(genome=name), images, plugins=plugins)


def test_a_listed_observer_hears_every_event(images):
    heard = []

    class Ear(neuroevo.Observer):
        @contextmanager
        def watch(self, run):
            yield heard.append
            heard.append("closed")

    plugins = [offering("observers", ear=Ear)]
    run(recipe(generations=1), images, plugins=plugins)
    assert not heard
    run(recipe(generations=2) | {"observers": ["ear"]}, images, plugins=plugins)
    assert [type(event) for event in heard] == [neuroevo.Generation] * 2 + [
        neuroevo.StageSummary,
        str,
    ]


def test_the_framework_imports_no_plugin():
    assert not [name for name in imports("neuroevo") if name.startswith("neuroevo_")]


def test_plugins_import_only_the_public_api_and_no_backend():
    used = set(imports("plugins"))
    assert {name.removeprefix("neuroevo.") for name in used if name.startswith("neuroevo.")} <= set(
        neuroevo.__all__
    )
    assert not {name.partition(".")[0] for name in used} & {"tensorflow", "jax"}
