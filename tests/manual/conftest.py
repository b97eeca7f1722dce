"""Cuts every run and training short, whatever the page asks for. Their settings stay as written."""

import os
import shutil
from dataclasses import replace

import pytest
import timm
from torch import nn

from alfbench import runner, source_search
from alfbench.data import download
from alfbench.data.imagenet import mini_imagenet
from alfbench.suite.schema import Suite
from alfbench.training import course, train, trainer
from alfbench_reports import documents
from manual import stand_ins

EPISODES = 2  # in place of any number above 10
VALIDATION_SIZES = (
    "VALIDATION_IMAGES",
    "VALIDATION_EPISODES",
    "IMAGE_EPISODES",
    "BASE_IMAGES_PER_CLASS",
)


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    stand_ins.write_downloads(folder := tmp_path_factory.mktemp("downloads"))
    return folder


@pytest.fixture
def offline(downloads, tmp_path, monkeypatch):
    shutil.copytree(downloads, tmp_path / "home" / "data", copy_function=os.link)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setitem(vars(mini_imagenet.read), "per_class", (stand_ins.MINI_PER_CLASS,) * 2)
    monkeypatch.setattr(download, "urlopen", _no_stand_in)
    monkeypatch.setattr(timm, "create_model", _tiny_network)


@pytest.fixture
def brief(monkeypatch):
    validate, plan = Suite.model_validate, runner.make_plan

    def few_episodes(fields):
        suite = validate(fields)
        return suite if suite.episodes <= 10 else suite.model_copy(update={"episodes": EPISODES})

    def one_update(*arguments):
        return replace(course.find_recipe(*arguments), updates=1, episodes=1)

    monkeypatch.setattr(Suite, "model_validate", few_episodes)
    monkeypatch.setattr(runner, "make_plan", lambda suite, episodes, data: plan(suite, data=data))
    for module in (train, source_search):
        monkeypatch.setattr(module, "find_recipe", one_update)
    for size in VALIDATION_SIZES:
        monkeypatch.setattr(trainer, size, 2)
    monkeypatch.setattr(source_search, "VALIDATION_PER_CLASS", 20)
    # Drawing would take most of the time, and tests/reports covers it.
    monkeypatch.setattr(documents, "chapters", lambda analysis, exhibit: [])


def _no_stand_in(request, timeout):
    pytest.fail(f"stand_ins.write_downloads lacks {request.full_url}")


def _tiny_network(name, **options):
    return nn.Sequential(nn.AdaptiveAvgPool2d(4), nn.Conv2d(3, 16, 4), nn.Flatten())
