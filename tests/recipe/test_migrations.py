import shutil
from pathlib import Path

import pytest

import neuroevo
from neuroevo.runs.job import prepare
from support import REPOSITORY, recipe


def test_format_1s_options_are_converted_only_in_its_run_folder():
    stored = shutil.copytree(REPOSITORY / "tests/format1/stopped", Path("run")) / "recipe.toml"
    text = stored.read_text().replace("warp = 0.0", "warp = 0.05")
    stored.write_text(text.replace("code_noise = 0.0", "code_noise = 0.1"))
    corruptions = prepare(stored)[0].stages[1].corruptions
    assert corruptions["warp"].affine == 0.05 and corruptions["code-noise"].deviation == 0.1
    with pytest.raises(neuroevo.RecipeError, match="warp is now a corruption"):
        prepare(shutil.copy(stored, "recipe.toml"))


@pytest.mark.parametrize("option", ["warp", "code_noise"])
def test_an_old_option_gets_an_upgrade_step_that_works(option):
    with pytest.raises(neuroevo.RecipeError, match="is now a corruption") as raised:
        prepare(recipe(task={option: 0.05}))
    step = str(raised.value).partition("give the stage ")[2]
    Path("mine.toml").write_text(f"[[stages]]\ngenome = 'tied'\nwidth = 2\n{step}")
    assert list(prepare("mine.toml")[0].stages[0].corruptions) == [option.replace("_", "-")]
