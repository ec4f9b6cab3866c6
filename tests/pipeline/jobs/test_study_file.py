import re

import pytest

from pipeline.errors import InputError
from pipeline.jobs.study_file import built_in_studies, load_study
from pipeline.jobs.template import write_template

SWEEP = 'name = "s"\n[[sweeps]]\nsystem = "logistic"\nparameters = { a = [3.5, 3.9] }\n'


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.toml").write_bytes(text.encode(encoding))
    return load_study(tmp_path / "s.toml").study


@pytest.mark.parametrize("name", built_in_studies())
def test_built_in_studies_are_valid(name):
    assert load_study(name).study.name == name


def test_the_maps_studies_hold_the_papers_table():
    study = load_study("maps-paper").study
    # Each map's second parameter value, second start and last start.
    published = {
        "logistic": (3.626, 0.1572, 0.8436),
        "sine": (2.032, -0.857, 0.859),
        "tent": (1.526, 0.165, 0.945),
        "cubic": (2.8869, 0.153, 0.789),
        "pinchers": (0.4938, 0.072, 0.936),
        "spence": (0.957, 0.308, 2.804),
        "cusp": (1.5256, 0.165, 0.945),
        "ricker": (19.126, 1.072, 1.936),
        "gauss": (1.7076, 0.176, 0.488),
    }
    ours = {g.batch.system.name: (g.values["a"][14], *g.batch.starts[[1, 13], 0]) for g in study.grids}
    assert ours == published
    assert sum(len(g.batch) * len(study.samples.windows(g.batch)) for g in study.grids) == 10_080


def test_one_setting_fine_tunes_every_network(tmp_path):
    study = load(tmp_path, 'name = "s"\nextends = "maps-paper"\n[training]\nfine_tune = true\n')
    assert [model.candidates[0].frozen for model in study.models] == [False] * 6


def test_a_bare_system_stands_for_its_default_sweep(tmp_path):
    assert load(tmp_path, 'name = "s"\n[[sweeps]]\nsystem = "Lorenz"\n').grids[0].shape == (251,)


def test_files_saved_on_windows_read_the_same(tmp_path):
    assert load(tmp_path, SWEEP.replace("\n", "\r\n"), "utf-8-sig").sweeps == load(tmp_path, SWEEP).sweeps


def test_the_template_is_valid_with_and_without_its_comments(tmp_path):
    path = write_template(tmp_path / "My Study 2")
    assert load_study(path).study.name == "my-study-2"
    uncommented = re.sub(r"(?m)^# (\[|\w+ = )", r"\1", path.read_text())
    assert load(tmp_path, uncommented).models[0].name == "vit"
    with pytest.raises(InputError, match="exists"):
        write_template(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`name` is missing"),
        ('name = "s"', "nothing to do"),
        (SWEEP.replace('"s"', '"../S"'), "can't name a study"),
        (SWEEP.replace("[[sweeps]]", "[sweeps]"), "double ones"),
        (SWEEP.replace("sweeps", "sweep"), "Did you mean 'sweeps'"),
        (SWEEP.replace("logistic", "logistics"), "Did you mean 'logistic'"),
        (SWEEP.replace('"s"', "“s”"), "not valid TOML.*line 1"),
        (SWEEP + "a = " + "[" * 5000, "deep|not valid TOML"),
        ('extends = "s.toml"\n' + SWEEP, "circle"),
        (SWEEP + '[lyapunov]\nmethod = "restart"', "interval"),
        (SWEEP + '[lyapunov]\nmethod = "wolf"', "'full-memory' or 'restart'"),
        (SWEEP + "[labels]\nthreshold = 0.1", "belong to"),
        (SWEEP + "[split]\ntests = 0.1", "Did you mean 'test'"),
        (SWEEP + '[images]\nkinds = ["lines"]', "Did you mean 'line'"),
        (SWEEP + "trajectories = false\n[images]", "need trajectories"),
        (SWEEP + "[images]\n[samples]\nlengths = [5000]", "needs 5000 values"),
        (SWEEP + '[[models]]\nnetwork = "vit"\nepoch = 3', "Did you mean 'epochs'"),
        (SWEEP + '[[models]]\nnetwork = "vit"\nheads = ["svn"]', "Did you mean 'svm'"),
        (SWEEP + '[[models]]\nnetwork = "vit"\n' * 2, "Two models"),
        (SWEEP + '[images]\n[[curation]]\nexclude = true\nvariable = "x"', "reason` is missing"),
        (
            SWEEP + '[images]\n[[curation]]\nexclude = true\nreason = "r"\nparameters.a = [3.5, 3.8]',
            "nearest is 3.9",
        ),
        (SWEEP + '[split]\nby = "systems"\nhold_out = ["logistik"]', "Did you mean 'logistic'"),
        (SWEEP + '[systems.j]\nequations = { x = "__import__(1)" }', r"systems\.j"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_file_gets_one_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)
