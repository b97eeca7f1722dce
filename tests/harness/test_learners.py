"""Learners in suites, end to end, on small images."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image

import alfbench
from alfbench import InputError, registry
from alfbench.data.cifar import fc100
from alfbench.training.checkpoint import Checkpoint
from alfbench_baselines.bundle import BANKS
from support import command, random_pixels, write_cifar

TRAINABLE = ["protonet", "maml", "anil", "metaoptnet", "baseline++", "simpleshot", "simclr"]
SUITE = {
    "episodes": 2,
    "ways": 3,
    "pool": 3,
    "queries": 2,
    "shots": 2,
    "datasets": {"name": "tiles", "path": "tiles"},
    "selectors": "random",
}
BACKBONE = """
from torch import nn
def backbone():
    return nn.Sequential(nn.AvgPool2d(12), nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU())
"""


def write_tiles(root, seed):
    """A colour for each class."""
    rng = np.random.default_rng(seed)
    for number, split in enumerate(["train"] * 4 + ["val"] * 3 + ["test"] * 4):
        folder, colour = Path(root, split, f"{root}-{number}"), rng.integers(0, 128, 3)
        folder.mkdir(parents=True)
        for image, tile in enumerate(random_pixels(1, 7, 4, seed + number)[0].numpy()):
            Image.fromarray((colour + tile // 2).astype(np.uint8)).save(folder / f"{image}.png")


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    write_tiles("tiles", 0)
    Path("mine.py").write_text(BACKBONE)
    for name in ("VALIDATION_EPISODES", "IMAGE_EPISODES"):
        monkeypatch.setattr(f"alfbench.training.trainer.{name}", 2)
    for name in TRAINABLE:
        recipes = registry.load("learner", name).recipes
        small = {"updates": 2, "ways": 3, "shots": 2, "queries": 2, "episodes": 2, "batch": 8}
        monkeypatch.setitem(recipes, "quick", replace(recipes["quick"], **small))


def trained(kind, **options):
    return {kind: {"recipe": "quick", "backbone": "mine.py", "name": kind} | options}


@pytest.mark.parametrize("name", TRAINABLE)
def test_every_learner_trains_and_meets_every_selector_and_oracle(name):
    selectors = [*registry.registered("selector"), *registry.registered("bound")]
    selectors = [{s: {"sweeps": 1}} if s == "oracle-swap" else s for s in selectors]
    options = {"epochs": 1} if name == "baseline++" else {}
    grid = {"stratification": ["full", "train", "none"], "selectors": selectors, "per_round": 3}
    results = alfbench.run(SUITE | grid | {"learners": trained(name, **options)})
    assert not results.failures
    assert results.summary["mean"].between(0, 100).all()
    is_episodic = name in TRAINABLE[:4]
    assert ("none" in set(results.summary["stratification"])) == is_episodic
    has_prior = name in ("maml", "anil", "baseline++", "simpleshot")
    assert ("entropy-prior-head" in set(results.summary["selector"])) == has_prior


def test_the_plan_announces_training_and_a_second_run_needs_none(capsys):
    Path("s.yaml").write_text(json.dumps(SUITE | {"learners": trained("anil", seeds=[0, 7])}))
    assert command("run", "s.yaml", "--dry-run") == 0
    assert "anil (mine.py) on tiles, seed 7, 2 updates" in capsys.readouterr().out
    assert not Path("home/checkpoints").exists()
    results = alfbench.run("s.yaml")
    assert sorted(results.episodes["training_seed"]) == [0, 0, 7, 7]
    assert len({bank["weights"] for bank in results.manifest["banks"]}) == 2
    assert alfbench.plan("s.yaml").trainings == []
    Path("mine.py").write_text(BACKBONE.replace("ReLU", "Tanh"))
    assert len(alfbench.plan("s.yaml").trainings) == 2


def test_checkpoints_that_differ_only_in_seed_are_one_learner():
    for seed, updates in ((0, 2), (1, 2), (2, 1)):
        settings = {"data": "tiles", "backbone": "mine.py", "seed": seed, "updates": updates}
        alfbench.train("anil", "tiles", out=str(seed), **settings)

    def plan(*files, backbone="mine.py"):
        options = {"checkpoint": list(files), "backbone": backbone}
        return alfbench.plan(SUITE | {"learners": {"anil": options}})

    assert [cell.stage.source.training_seed for cell in plan("0", "1").cells] == [0, 1]
    with pytest.raises(InputError, match="not two seeds of one run"):
        plan("0", "2")
    with pytest.raises(InputError, match=r"and its `backbone`, mine\.py"):
        plan("0", backbone=None)


def test_a_trained_backbone_is_never_mistaken_for_another():
    path = alfbench.train("protonet", "tiles", data="tiles", backbone="mine.py")
    with pytest.raises(InputError, match="name it as `checkpoint` too"):
        alfbench.plan(SUITE | {"learners": {"protonet": {"backbone": "mine.py"}}})
    options = {"backbone": "mine.py", "checkpoint": str(path), "trained_on": "cub"}
    with pytest.raises(InputError, match="trained with tiles, not with cub"):
        alfbench.plan(SUITE | {"learners": {"protonet": options}})
    Path("mine.py").write_text(BACKBONE.replace("ReLU", "Tanh"))
    with pytest.raises(InputError, match="differs in code"):
        alfbench.train("protonet", "tiles", data="tiles", backbone="mine.py")
    assert len({registry.load("backbone", n).code for n in ("resnet12", "resnet12-pooled")}) == 2


def test_batch_norm_that_would_see_images_class_by_class_is_refused():
    Path("mine.py").write_text(BACKBONE.replace("2d(4)", "2d(4, track_running_stats=False)"))
    with pytest.raises(InputError, match="keeps no running statistics"):
        alfbench.run(SUITE | {"learners": {"svm": {"backbone": "mine.py"}}})


def test_a_run_that_diverges_keeps_its_best_weights(monkeypatch, capsys):
    recipes = registry.load("learner", "protonet").recipes
    late = replace(recipes["quick"], updates=4, validate_every=1, rate_steps=((0.5, 1e40),))
    monkeypatch.setitem(recipes, "quick", replace(late, optimiser="SGD"))
    kept = Checkpoint.read(alfbench.train("protonet", "tiles", data="tiles", backbone="mine.py"))
    assert all(weight.isfinite().all() for weight in kept.weights.values())
    assert "diverged by update" in capsys.readouterr().err


def test_a_cross_domain_cell_trains_on_one_set_and_tests_on_another():
    write_tiles("other", 50)
    datasets = [SUITE["datasets"], {"name": "other", "path": "other"}]
    learners = trained("anil", trained_on="tiles")
    banks = alfbench.run(SUITE | {"datasets": datasets, "learners": learners}).manifest["banks"]
    assert [bank["training"]["dataset"] for bank in banks] == ["tiles", "tiles"]
    assert banks[0]["weights"] == banks[1]["weights"]
    assert banks[0]["images"] != banks[1]["images"]
    shutil.move("other/test/other-10", "other/test/tiles-0")
    with pytest.raises(InputError, match="'tiles-0' is in both"):
        alfbench.plan(SUITE | {"datasets": datasets, "learners": learners})


def test_transduction_is_off_by_default_and_marked_when_on():
    learners = [trained("anil"), trained("anil", transductive=True, name="on")]
    results = alfbench.run(SUITE | {"learners": learners})
    marks = [[mark["mark"] for mark in bank["marks"]] for bank in results.manifest["banks"]]
    assert ["transductive" in each for each in marks] == [False, True]
    assert "transductive" in (results.folder / "tables.tex").read_text("utf-8")


@pytest.mark.parametrize("head", ["svm", "logistic", "linear", "normalised-mean", "maml"])
def test_a_users_module_and_weights_run_under_any_head(head):
    scope, distances = {}, set()
    exec(BACKBONE, scope)
    for _ in range(2):
        torch.save(scope["backbone"]().state_dict(), "mine.pt")
        learners = {head: {"backbone": "mine.py", "weights": "mine.pt"}}
        results = alfbench.run(SUITE | {"learners": learners})
        assert not results.failures
        distances.add(results.summary["pick_distance"][0])
    assert len(distances) == 2
    assert results.manifest["banks"][0]["marks"][0]["mark"] == "may have seen test classes"


def test_a_timm_backbone_gives_timms_own_features(monkeypatch):
    """With random weights, so that the tests download nothing."""
    model = timm.create_model("test_resnet", num_classes=0).eval()
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: model)
    alfbench.embed(None, "out.npz", backbone="test_resnet", dataset="tiles", data="tiles")
    prepare = timm.data.create_transform(
        **timm.data.resolve_data_config({"crop_pct": 1}, model=model)
    )
    tiles = [
        Image.open(path).resize((84, 84), Image.LANCZOS) for path in Path().glob("tiles/test/*/*")
    ]
    expected = model(torch.stack([prepare(tile) for tile in tiles])).detach()
    features = torch.as_tensor(np.load("out.npz")["features"])
    assert torch.cdist(features, expected).amin(1).max() < 0.02 * expected.norm(dim=1).min()
    plan = alfbench.plan(SUITE | {"learners": {"logistic": {"backbone": "test_resnet"}}})
    assert plan.cells[0].setting.learner == "test_resnet+logistic"


def test_a_picker_chooses_the_supports_of_training():
    Path("last.py").write_text("def select(features, budget, rng): return range(budget)")
    settings = {"data": "tiles", "backbone": "mine.py"}
    paths = [
        alfbench.train("protonet", "tiles", out=f"{p}.w", picker=p, **settings)
        for p in ("gmm", "last.py")
    ]
    first, second = map(Checkpoint.read, paths)
    assert (first.record.picker, second.record.picker) == ("gmm", "last")
    assert not torch.equal(first.weights["backbone.1.weight"], second.weights["backbone.1.weight"])


def test_selectors_may_see_another_learners_features():
    grid = {"learners": trained("protonet"), "selectors": ["random", "kmeans"], "episodes": 6}
    both = alfbench.run(
        SUITE | grid | {"selector_features": ["learner", trained("simclr")]}
    ).episodes
    alone = alfbench.run(SUITE | grid | {"learners": trained("simclr")}).episodes

    def picks(episodes, selector):
        return list(map(list, episodes.query("selector == @selector")["picks"]))

    assert list(both["selector"].unique()) == ["random", "kmeans", "kmeans@simclr"]
    assert picks(both, "kmeans@simclr") == picks(alone, "kmeans") != picks(both, "kmeans")


def test_a_head_cannot_do_more_ways_than_it_has_outputs():
    with pytest.raises(InputError, match="trained with 3 outputs"):
        alfbench.plan(SUITE | {"ways": 4, "learners": trained("anil")})


def test_a_checkpoint_of_format_1_opens_whole():
    path = BANKS / "fc100-protonet-stratified.safetensors"
    assert b'format\\":1' in path.read_bytes()[:20_000]
    record = Checkpoint.read(path).record
    assert (record.backbone, record.classes, record.validation_score) == ("conv4", 60, 37.28)
    assert not alfbench.run(SUITE | {"learners": {"protonet": {"trained_on": "fc100"}}}).failures


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ({"anil": {"seeds": [0, 1]}}, "goes only with `recipe`"),
        ({"anil": {"recipe": "quick", "checkpoint": "a"}}, "cannot go with `checkpoint`"),
        ({"anil": {"recipe": "paper"}}, "comes only as paper-1shot and paper-5shot"),
        ({"anil": {"stesp": 3}}, "did you mean 'steps'"),
        ({"anil": {"steps": 0}}, "greater than or equal to 1"),
        ({"anil": {"weights": "mine.py"}}, "say what `pixels`"),
        ({"anil": {"weights": "mine.py", "pixels": "0-1"}}, "not a dictionary of tensors"),
        ({"svm": {"backbone": "resnet12"}}, "no weights of its own"),
        ({"svm": {"backbone": "resnet18.a1_in1"}}, "did you mean 'resnet18.a1_in1k'"),
        ({"svm": {"backbone": "gone.py"}}, "no such backbone file"),
        ({"simpleshot": {"recipe": "quick", "picker": "gmm"}}, "must train on episodes"),
        ("maml", "run `alfbench train maml tiles --stratified`, or name a `recipe`"),
        ({"metaoptnet": {"recipe": "paper"}}, "21 images needed"),
        ({"protonet": {"recipe": "quick", "picker": "margin-prior-head"}}, "needs predictions"),
        ({"protonet": {"head": "cnp"}}, "has to be trained with its backbone"),
        ({"svm": {"backbone": "dinov2-small", "weights": "a", "pixels": "0-1"}}, "no `pixels`"),
        ("cnp", "it cannot do classification"),
    ],
)
def test_a_bad_learner_is_refused_before_any_work(learner, message):
    with pytest.raises(InputError, match=message):
        alfbench.plan(SUITE | {"learners": learner})


def test_selectors_never_see_other_images_than_the_bundled_bank_holds():
    write_cifar(fc100, Path("noise"), per_class=300)  # as many as the bank has
    suite = SUITE | {
        "datasets": "fc100",
        "learners": {"nearest-mean": {"backbone": "dinov2-small"}},
        "selectors": "gmm",
        "selector_features": {"nearest-mean": {"backbone": "pixels"}},
    }
    with pytest.raises(InputError, match="would see different images"):
        alfbench.plan(suite, data="noise")


def test_a_head_is_never_calibrated_on_the_classes_that_are_scored():
    learners = ["simpleshot", {"normalised-mean": {"backbone": "dinov2-small"}}]
    plan = alfbench.plan(
        SUITE | {"datasets": {"name": "fc100", "split": "val"}, "learners": learners}
    )
    assert {cell.setting.learner for cell in plan.cells} == {"simpleshot"}
    assert "other classes to calibrate on" in plan.not_applicable[0].reason
