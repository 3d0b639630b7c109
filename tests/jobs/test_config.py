import pytest

from scenebench.cli.main import scenebench
from scenebench.configs import preset_path
from scenebench.core.errors import SceneBenchError
from scenebench.jobs.config import read_experiment
from scenebench.jobs.experiment import estimate_experiment


def read(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    return read_experiment(tmp_path / "mine.yaml")


def test_agents_models_and_seeds_are_crossed(tmp_path):
    experiment = read(
        tmp_path,
        """
        scenes: data/list.txt
        models: {small: {model: openai/org/tiny, serve: "run {port}", max-tokens: 9}}
        tours: {preset: quick, heights: "mid, floor", size: 64x48}
        eval:
          agents: [prior, {agent: video, frames: 4, name: video-4}]
          models: [small, google/big]
          seeds: [1, 2]
        batch: {slurm: {setup: module load cuda}}
        """,
    )
    assert list(experiment.runs) == [
        *("prior-seed1", "prior-seed2", "video-4-small-seed1", "video-4-small-seed2"),
        *("video-4-big-seed1", "video-4-big-seed2"),
    ]
    trial = experiment.runs["video-4-small-seed2"]
    assert (trial.agent.frames, trial.model.seed, trial.model.max_tokens) == (4, 2, 9)
    tours = experiment.tours
    assert (tours.heights, tours.size, tours.fps) == (("mid", "floor"), (64, 48), 12)
    assert experiment.scenes == (tmp_path / "data/list.txt",)
    assert experiment.batch.slurm.setup == ("module load cuda",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sceens: a.ply", "Did you mean scenes?"),
        ("tours: {hieghts: mid}", 'tours: "hieghts" is not a setting. Did you mean heights?'),
        ("batch: {slurm: {partion: a}}", "batch.slurm: .* Did you mean partition?"),
        ("batch: {workers: many}", "\"workers\" is 'many'"),
        ("batch: {workers: 0}", "at least 1"),
        ("tours: {size: big}", "640x480"),
        ("questions: {types: [existance]}", "Did you mean existence?"),
        ("eval: {agents: [vidoe]}", "Did you mean video?"),
        ("eval: {agents: [video]}", "needs a model"),
        ("eval: {agents: [prior, prior]}", "two runs would be named prior"),
        ("models: {qwen: openai/q}\njudge: qwne", "Did you mean qwen?"),
        ("judge: {model: openai/q, serve: vllm serve q}", "no {port}"),
        ("describe: {views: 2}", '"model" is missing'),
        ("export: ms-swfit", "Did you mean ms-swift?"),
        ("export: [csv, {format: csv, frames: 2}]", "csv is named twice"),
        ("train: {model: hf/a/b}", '"geometry" is missing'),
        ("train: {model: openai/q, geometry: none}", "cannot be trained here"),
        ("train: {model: hf/a/b, geometry: none}\njudge: tuned", "only evaluated"),
        ("train: {model: hf/a/b, geometry: none, holdout: 0}\neval: {agents: prior}", "held out"),
    ],
)
def test_a_mistake_names_its_place_and_the_remedy(tmp_path, text, message):
    with pytest.raises(SceneBenchError, match=f"mine.yaml: .*{message}"):
        read(tmp_path, text)


def test_the_estimate_counts_frames_calls_and_patches(tmp_path):
    text = """
        generate: {count: 10}
        tours: {heights: [mid, floor], frames: 100, size: 320x240}
        eval: {agents: [blind, video, prior], models: openai/m, limit: 50}
    """
    found = estimate_experiment(read(tmp_path, text))
    assert (found["tours"].scenes, found["tours"].frames) == (10, 2000)
    assert [found[name].calls for name in ("blind-m", "video-m", "prior")] == [50, 50, 0]
    assert found["video-m"].tokens - found["blind-m"].tokens == 50 * 32 * 10 * 8


@pytest.mark.parametrize("preset", ["quick", "slurm", "paper", "training"])
def test_each_preset_has_a_dry_run_that_writes_nothing(preset, tmp_path, capsys):
    (tmp_path / "a.spz").write_text("never read")
    flags = ["--scenes", str(tmp_path / "a.spz"), "--out", str(tmp_path / "out"), "--dry-run"]
    assert scenebench(["run", preset, *flags]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split()[:2] == ["total", "1"]
    assert not (tmp_path / "out").exists()


def test_the_papers_preset_has_geothinker_before_and_after_tuning():
    paper = read_experiment("paper")
    runs = [run for run in paper.runs.values() if run.agent.agent == "geothinker"]
    assert {(run.agent.frames, run.model.model) for run in runs} == {
        (frames, model) for frames in (16, 32, 64) for model in (paper.tuning.model, "tuned")
    }


def test_a_checkpoint_that_was_not_downloaded_is_named_before_any_work(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.spz").write_text("never read")
    assert scenebench(["run", "paper", "--scenes", "a.spz"]) == 2
    assert "there is no folder released/GeoThinker" in capsys.readouterr().err


def test_the_papers_preset_says_whose_each_setting_is():
    text = preset_path("experiments", "paper").read_text().partition("notes:")[0]
    lines = [line for line in text.splitlines() if ": " in line.partition("#")[0].rstrip()]
    assert all("paper" in line or "ours" in line for line in lines)
    assert "not comparable with the paper's tables" in read_experiment("paper").notes[0]
