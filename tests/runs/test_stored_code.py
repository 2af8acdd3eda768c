"""Resuming imports the Python that a stored recipe names only when it is asked to."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

import neuroevo
from neuroevo.runs.hints import resume_command
from neuroevo.runs.runner import begin, reopen
from support import interrupt, on_event, recipe, resume

SOURCE = "open('imports', 'a').write('.')\ndef fitness(network, rows):\n    return 0.0\n"
UNTRAINED = recipe(trainer="none", generations=2)


def naming(function):
    return recipe(trainer="none", generations=2, fitness={"custom": {"function": function}})


NAMED = {
    "a plugin file": UNTRAINED | {"plugins": ["my code.py"]},
    "a function in a file": naming("my code.py:fitness"),
    "a function in a module": naming("my_module:fitness"),
}


@pytest.fixture(autouse=True)
def code(sandbox, tmp_path, monkeypatch):
    for name in ("my code.py", "my_module.py"):
        Path(name).write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_module", None)


def begun(table, images):
    """Make the folder `run`, and return the command that resumes it."""
    session = begin(table, "run", {}, data=images)
    session.held.close()
    sys.modules.pop("my_module", None)
    Path("imports").write_text("")
    return shlex.split(resume_command(session.folder, session.job))


@pytest.mark.parametrize("kind", NAMED)
def test_code_is_imported_only_with_what_the_printed_command_gives(images, kind):
    *_, option, plugin = begun(NAMED[kind], images)
    with pytest.raises(neuroevo.NeuroevoError, match="--plugin") as raised:
        resume("run")
    assert shlex.quote(plugin) in str(raised.value) and Path("imports").read_text() == ""
    reopen(Path("run"), None, [plugin]).held.close()
    assert option == "--plugin" and Path("imports").read_text() == "."


def test_the_note_on_an_interrupt_is_a_call_that_works(images):
    with pytest.raises(KeyboardInterrupt) as raised:
        table = NAMED["a function in a module"] | {"plugins": ["my code.py"]}
        neuroevo.run(table, data=images, plugins=[on_event(1, interrupt)], quiet=True)
    call = raised.value.__notes__[0].removeprefix("To continue: ").splitlines()[0]
    assert eval(call.removesuffix(")") + ", report=False)").metrics["stages"][0]["generations"] == 2


def test_one_plugin_does_not_let_in_another_nor_a_namesake_in_the_run_folder(images):
    begun(NAMED["a function in a module"] | {"plugins": ["my code.py"]}, images)
    Path("run/my code.py").write_text("raise SystemExit")
    with pytest.raises(neuroevo.NeuroevoError, match="--plugin my_module"):
        resume("run", plugins=["my code.py"])
    assert "my_module" not in sys.modules


def test_a_file_that_has_moved_is_given_where_it_now_is(images):
    begun(NAMED["a function in a file"], images)
    Path("elsewhere").mkdir()
    moved = shutil.move("my code.py", "elsewhere")
    reopen(Path("run"), None, [moved]).held.close()
    assert Path("imports").read_text() == "."


def test_an_installed_plugin_offers_its_own_functions_and_not_those_that_it_imports():
    assert begun("xor", None)[3:] == []
    reopen(Path("run"), None).held.close()
    stored = Path("run/recipe.toml")
    stored.write_text(stored.read_text().replace("examples:xor", "examples:np.ones"))
    with pytest.raises(neuroevo.NeuroevoError, match="not imported unasked"):
        resume("run")
