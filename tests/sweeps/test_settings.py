import sys

import pytest

from glnoise import sweeps
from glnoise.errors import UserError
from glnoise.limits import Mix, Positive
from glnoise.methods import METHODS, Recipe
from glnoise.models import MODELS


def settings(name, protocol=None, *overrides):
    return sweeps.configure([name], protocol or sweeps.Curves(), overrides)[0].settings


def test_settings_override_in_order():
    assert settings("gcn", sweeps.Protocol())["hidden"] == 64
    assert settings("gcn")["hidden"] == 32
    from_file, from_flags = {"GCN": {"hidden": 8, "LR": 1}}, {"*": {"hidden": 4}}
    assert settings("gcn", None, from_file)["hidden"] == 8
    both = settings("gcn", None, from_file, from_flags)
    assert (both["hidden"], repr(both["lr"])) == (4, "1.0")


def test_a_method_takes_its_models_settings_from_the_protocol_but_not_from_the_user():
    combined = settings("sce:GAT", sweeps.Pitfalls(), {"gat": {"lr": 9}, "sce:gat": {"beta": 2}})
    assert (combined["attention_dropout"], combined["lr"], combined["beta"]) == (0.3, 0.01, 2.0)


PROTOCOLS = [sweeps.Curves, sweeps.Pitfalls, sweeps.NoisyGL, sweeps.FewLabels, sweeps.PseudoLabels]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_name_builds_under_every_protocol(protocol):
    for candidate in sweeps.configure([*METHODS, *MODELS], protocol()):
        settings, steps = candidate.settings, candidate.method(3).schedule.epochs
        if "rounds" in settings:
            assert steps - settings["rounds"] == (candidate.label != "r2lp")
        else:
            fixed = {"auto": 1, "grace": 21, "bgrl": 21}
            assert steps == fixed.get(candidate.label, settings["epochs"])
        assert candidate.override(settings).settings == settings


def test_a_shared_limit_on_epochs_does_not_lengthen_label_propagation():
    assert settings("labelprop", sweeps.Pitfalls())["epochs"] == 50


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("gnc", {}, "Unknown method 'gnc'.* gcn"),
        ("sce:gnc", {}, "Unknown model"),
        ("gcn:gat", {}, "Unknown method 'gcn'"),
        ("labelprop:gcn", {}, "takes no model"),
        ("gcn", {"gcn": {"droput": 0.1}}, "Did you mean 'dropout'"),
        ("gcn", {"gat": {"haeds": 2}}, "Did you mean 'heads'"),
        ("gcn", {"*": {"heads": 2}}, "Unknown setting 'heads'"),
        ("gcn", {"gnc": {}}, "Unknown method"),
        ("gcn", {"gcn": {"dropout": 1}}, "below 1"),
        ("gcn", {"gcn": {"hidden": 1.5}}, "whole number"),
        ("gcn", {"gcn": {"hidden": True}}, "whole number"),
        ("gcn", {"gcn": {"lr": float("nan")}}, "finite number"),
        ("gcn", {"gcn": {"select": "test"}}, "one of accuracy"),
        ("gcn", {"gcn": {"decay_on": "("}}, "regular expression"),
    ],
)
def test_mistakes_name_their_cause(name, overrides, message):
    with pytest.raises(UserError, match=message):
        settings(name, None, overrides)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_settings_file_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "settings.json"
    path.write_text('\r\n{"format": 1,\r\n"Methods": {"GCN": {"Lr": 0.5}}}\r\n', encoding)
    assert settings("gcn", None, sweeps.read_settings(path))["lr"] == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"methods": {"gcn": {"lr": 0,5}}}', "line 1 column"),
        ('{"methods": {"gcn": {"lr": 1, "LR": 2}}}', "stands twice"),
        ('{"gcn": {"lr": 1}}', "must look like"),
        ('{"methods": {}, "gcn": {}}', "Unknown entry"),
        ('{"format": 2, "methods": {}}', "format 2"),
    ],
)
def test_a_faulty_settings_file(tmp_path, text, message):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(UserError, match=message):
        sweeps.read_settings(tmp_path / "settings.json")


PLUGIN = """
import functools
from glnoise import losses, methods, models, noise

class Narrow(models.GCN):
    hidden: int = 4
    unused: object = abs

class Doubled(losses.Loss):
    factor: float = {factor}

    def formula(self, log_p, log_probabilities):
        return -self.factor * log_p

MODELS = {{"narrow": Narrow}}
METHODS = {{"doubled": methods.Recipe.from_loss(Doubled)}}
NOISES = {{"to_zero": functools.partial(noise.transition, matrix=[[1, 0, 0]] * 3)}}
"""


def test_a_users_file_adds_names_and_its_edits_are_noticed(tmp_path, run_sweep):
    def run(comment):
        (tmp_path / "mine.py").write_text(PLUGIN.format(factor=2.0) + comment)
        options = {
            "catalogue": sweeps.Catalogue().add_file(tmp_path / "mine.py"),
            "out": tmp_path / "out",
        }
        return run_sweep(["doubled:narrow"], noise=["to_zero"], rates=[1], options=options)

    runs = run("")
    assert (runs.status == "ok").all() and runs.realised_rate.between(0.3, 0.95).all()
    with pytest.raises(UserError, match="version"):
        run("# edited")


def test_a_methods_setting_cannot_shadow_its_models():
    recipe = Recipe(lambda model, training, *, steps=3: None)
    with pytest.raises(UserError, match="'steps' is also"):
        recipe.settings(MODELS["appnp"])


def test_a_built_in_name_cannot_be_replaced():
    with pytest.raises(UserError, match="taken"):
        sweeps.Catalogue().add(models={"GCN": MODELS["gat"]})


def mine(model, training, *, pull=0.5, gate=True, heat: Positive = 2.0, mix: Mix = 0.3, size=4):
    return None


def test_a_users_method_is_ablated_in_each_part_that_can_be_off():
    catalogue = sweeps.Catalogue().add(methods={"mine": Recipe(mine)})
    [whole] = sweeps.configure(["mine"], sweeps.Curves(), [{"mine": {"mix": 0}}], catalogue)
    changes = {
        c.label: dict(c.settings.items() - whole.settings.items())
        for c in sweeps.ablations([whole])
    }
    assert changes == {"mine without pull": {"pull": 0}, "mine without gate": {"gate": False}}


@pytest.mark.parametrize("name", METHODS)
def test_every_ablation_and_every_end_of_a_search_is_a_valid_setting(name):
    [candidate] = sweeps.configure([name], sweeps.Protocol())
    recipe = candidate.entry.recipe
    if recipe.ablations:
        assert len(sweeps.ablations([candidate])) == len(recipe.ablations)
    for setting, declared in recipe.declared(candidate.entry.model).items():
        for value in declared.space[:2] if declared.space else ():
            assert candidate.override({setting: value}).settings[setting] == value


@pytest.mark.parametrize("line", ["import helper", "from . import helper"])
def test_plugins_import_the_files_beside_them(line, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    catalogue = sweeps.Catalogue()
    for name, file in (("one", "plugin.py"), ("two", "plugin.py"), ("three", "__init__.py")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "helper.py").write_text(f"def noise(*_):\n    return {name!r}\n")
        own = "from . import helper" if name == "three" else line
        (tmp_path / name / file).write_text(f"{own}\nNOISES = {{{name!r}: helper.noise}}")
        catalogue = catalogue.add_file(tmp_path / name / file.removesuffix("__init__.py"))
    sys.modules.pop("helper", None)
    assert [catalogue.noises[name]() for name in ("one", "two", "three")] == ["one", "two", "three"]
