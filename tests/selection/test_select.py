"""`alfbench select`, on pictures of four colours and on features."""

import csv
import io
import re
import shutil
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import pairwise_distances

import alfbench
from alfbench.network import Network
from support import TEST_BANK, command

COLOURS = {"red": (200, 0, 0), "green": (0, 200, 0), "blue": (0, 0, 200), "grey": (99, 99, 99)}
PHOTOS = Path("photos")


def paint(name, colour, seed, size=(24, 32)):
    noise = np.random.default_rng(seed).integers(0, 40, (*size, 3))
    (PHOTOS / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((noise + COLOURS[colour]).astype(np.uint8)).save(PHOTOS / name)


@pytest.fixture(autouse=True)
def photos(isolated):
    for seed, colour in enumerate(list(COLOURS) * 6):
        paint(f"{colour}-{seed}.png", colour, seed)


@pytest.fixture
def embedded(monkeypatch):
    """How many images each call of the backbone was given."""
    counts, embed = [], Network.embed
    monkeypatch.setattr(Network, "embed", lambda *a: counts.append(len(a[1])) or embed(*a))
    return counts


def select(budget=4, **options):
    return alfbench.select(PHOTOS, budget, backbone="pixels", **options)


def rows(path):
    return list(csv.reader(io.StringIO(Path(path).read_text("utf-8-sig"))))


def test_two_rounds_by_the_command_line(capsys):
    arguments = ("select", PHOTOS, "--backbone", "pixels", "--budget", 4)
    assert command(*arguments) == 0
    header, *first = rows("to-label/picks-1.csv")
    assert header == ["filename", "label"]
    assert {name.partition("-")[0] for name, _ in first} == set(COLOURS)

    typed = "filename,label\n" + "".join(f"{n},{n.partition('-')[0]}\n" for n, _ in first)
    Path("to-label/picks-1.csv").write_text(typed)
    assert command(*arguments, "--labels", "to-label/picks-1.csv") == 0
    second = rows("to-label/picks-2.csv")[1:]
    assert second[4:] == rows("to-label/picks-1.csv")[1:]
    assert len({name for name, _ in second}) == 8
    assert "blue (1)" in capsys.readouterr().out

    assert command(*arguments) == 0  # with the labels forgotten
    assert Path("to-label/picks-1.csv").read_text() == typed


def test_only_new_or_changed_images_are_embedded(embedded):
    first = select().picks
    assert (select().picks, embedded) == (first, [24])
    shutil.move(PHOTOS, "old")
    shutil.copytree("old", PHOTOS / "moved")
    assert (select().picks, embedded) == ([f"moved/{name}" for name in first], [24])
    paint("new.png", "red", 100)
    paint("moved/red-0.png", "blue", 101)
    assert (select().examples, embedded) == (25, [24, 2])


def test_each_backbone_has_its_own_features_and_an_interrupted_run_resumes(embedded, monkeypatch):
    select()
    Path("mine.py").write_text("import torch\nbackbone = lambda: torch.nn.AdaptiveAvgPool2d(1)\n")
    monkeypatch.setattr("alfbench.selection.image_folder.BATCH", 10)
    with monkeypatch.context() as patch:
        embed = Network.embed
        patch.setattr(Network, "embed", lambda *a: embed(*a) if len(embedded) < 2 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            alfbench.select(PHOTOS, 4, backbone="mine.py")
    alfbench.select(PHOTOS, 4, backbone="mine.py")
    assert embedded == [24, 10, 10, 4]


def test_copies_count_once_and_unreadable_files_are_named():
    shutil.copy(PHOTOS / "red-0.png", PHOTOS / "z-copy.png")
    (PHOTOS / "broken.jpg").write_text("<html>")
    (PHOTOS / "gone.jpg").symlink_to("nowhere")
    paint("two\nlines.png", "red", 100)
    chosen = select(23, labels={"z-copy.png": "red"})
    assert {"red-0.png", "z-copy.png"}.isdisjoint(chosen.picks)
    assert [re.search(r"photos/([\w .]+)", note)[1] for note in chosen.notes[:3]] == [
        "broken.jpg",
        "gone.jpg",
        "two lines.png",
    ]
    with pytest.raises(alfbench.InputError, match=r"its copy 'red-0\.png' is 'red'"):
        select(labels={"red-0.png": "red", "z-copy.png": "blue"})


def test_names_stay_text_and_pictures_stand_upright():
    shutil.rmtree(PHOTOS)
    paint("=1+1, <b>é.png", "red", 0)
    paint("turned.png", "blue", 1)
    picture, exif = Image.open(PHOTOS / "turned.png"), Image.Exif()
    exif[274] = 6
    picture.save(PHOTOS / "turned.png", exif=exif)
    table, sheet = select(2, out="out").written
    assert ["'=1+1, <b>é.png", ""] in rows(table)
    page = sheet.read_text("utf-8")
    assert "=1+1, &lt;b&gt;é.png" in page
    sizes = {Image.open(io.BytesIO(b64decode(d))).size for d in re.findall(r'base64,([^"]+)', page)}
    assert sizes == {(32, 24), (24, 32)}
    table.write_bytes(table.read_bytes().replace(b'.png",', b'.png",-1'))
    assert select(1, labels=table).labels == {"=1+1, <b>é.png": "-1"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufefffilename,label\r\nred-0.png,Red\r\nred-4.png,red. \r\nblue-2.png,\r\n,\r\n",
        'My labels\n\n"Label";"File";"Notes"\n"Red";"RED-0.PNG";"a,b"\n"RED";".\\red-4.png"\n',
        "image\tclass\nphotos/red-0.png\tRed\nimage\tclass\nred-4.png\tRed\nred-0.png\tRed",
    ],
)
def test_labels_as_people_save_them(text):
    Path("labels.csv").write_text(text, "utf-8", newline="")
    assert select(labels="labels.csv").labels == {"red-0.png": "Red", "red-4.png": "Red"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (b"red-0.png,red", {}, "needs the header"),
        (b"file,label,label\n", {}, "two columns are named 'label'"),
        (b"file,label\nred-0.png,ros\xe9", {}, "save it as CSV in UTF-8"),
        (b"file,label\nred-1.png,red", {}, "labels.csv:2: 'red-1.png' is not among"),
        (b"file,label\nred-0.png,red, dark", {}, "more cells than the header"),
        (b'file,label,note\nred-0.png,a,"b\nred-4.png,c', {}, "is a quote left open"),
        (b"file,label\nred-0.png,a\nred-0.png,b", {}, "is 'b', but it is 'a' at labels.csv:2"),
        (b"file,label\nred-0.png,a", {"budget": 24}, "only 23 distinct examples lack a label"),
        (b"file,label\nred-0.png,a\nred-4.png,b\nred-8.png,bb", {"classes": 2}, "are a, b, bb"),
        (b"file,label", {"selector": "oracle-pool"}, "reads hidden labels"),
        (b"file,label", {"selector": "entropy-prior-head"}, "needs a trained head"),
        (b"file,label", {"budget": 0}, "must be from 1 to 1,000"),
    ],
)
def test_mistakes_are_named_before_any_embedding(text, options, message, embedded):
    Path("labels.csv").write_bytes(text)
    with pytest.raises(alfbench.InputError, match=re.escape(message)):
        select(labels="labels.csv", **options)
    assert not embedded


def test_features_in_each_form_give_the_picks_of_a_plain_loop():
    features, chosen = np.random.default_rng(0).normal(size=(50, 6)), [3, 7]
    for _ in range(5):
        chosen.append(pairwise_distances(features, features[chosen]).min(1).argmax())
    np.save("plain.npy", features)
    np.savez("named.npz", features=features[::-1], names=[f"n{n}" for n in range(50)][::-1])
    Path("labels.csv").write_text("row,label\n3,a\n7.0,b\n")
    for source in (features, "plain.npy"):
        assert (
            alfbench.select(source, 5, labels="labels.csv", selector="coreset").picks == chosen[2:]
        )
    named = alfbench.select("named.npz", 5, labels={"n3": 0, "n7": 1}, selector="coreset", out="o")
    assert named.picks == [f"n{row}" for row in chosen[2:]]
    assert named.written == [Path("o/picks-1.csv")]


def test_missing_values_in_a_mapping_are_no_labels():
    labels = {0: "a", 1: float("nan"), 2: np.float32("nan"), 3: None, 4: "nan"}
    assert alfbench.select(np.eye(9), 1, labels=labels).labels == {"0": "a", "4": "nan"}


def test_the_order_of_the_labels_changes_no_pick():
    features = np.random.default_rng(0).normal(size=(200, 8))
    labels = [(row, row % 4) for row in range(10)]
    picks = [
        alfbench.select(features, 10, labels=dict(each), selector="lss").picks
        for each in (labels, labels[::-1])
    ]
    assert picks[0] == picks[1]


def test_names_may_be_bytes_in_utf8():
    for encoding in ("utf-8", "latin-1"):
        np.savez(encoding, features=np.eye(2), names=["é".encode(encoding), b"a"])
    assert alfbench.select("utf-8.npz", 1, labels={"a": "x"}).picks == ["é"]
    with pytest.raises(alfbench.InputError, match="`names` must be text, or bytes in UTF-8"):
        alfbench.select("latin-1.npz", 1)


def test_a_packed_bank_keeps_its_row_numbers():
    with np.load(TEST_BANK) as bank:
        unpacked = bank["features"] * bank["step"] + bank["minimum"]
    picks = [alfbench.select(each, 3, selector="coreset").picks for each in (TEST_BANK, unpacked)]
    assert picks[0] == picks[1]


def test_predictions_come_from_the_labels_once_there_are_two_classes():
    line = np.arange(11.0)[:, None]
    assert alfbench.select(line, 1, labels={0: "a", 6: "b"}, selector="margin").picks == [3]
    assert "picks are random" in alfbench.select(line, 1, selector="margin").notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "no such folder or features file"),
        (["empty"], "holds no images"),
        (["photos/red-0.png"], "expected a folder of images"),
        (["nan.npy"], "row 1 of `features` holds NaN"),
        (["photos", "--backbone", "conv4"], "is untrained"),
        (["photos", "--backbone", "pixels", "--budget", "2", "--selector", "bad.py"], "more than"),
    ],
)
def test_bad_input(arguments, message, capsys):
    Path("empty").mkdir()
    np.save("nan.npy", [[0], [np.nan]])
    Path("bad.py").write_text("def select(features, budget):\n    return [0] * budget\n")
    assert command("select", *arguments) == 2
    assert message in capsys.readouterr().err
    assert not Path("to-label").exists()
