"""`data`, and the commands under it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alfbench.errors import InputError

if TYPE_CHECKING:
    from alfbench.data.images import Dataset

app = typer.Typer()
data = typer.Typer(help="List, download, import and check data sets.")
app.add_typer(data, name="data")

Source = Annotated[Path, typer.Argument(help="A folder, or an archive.")]
Splits = Annotated[
    list[str] | None, typer.Option("--split", help="May be repeated. Default: every split.")
]


@data.callback(invoke_without_command=True)
def _by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_sets()


@data.command("list")
def list_sets() -> None:
    """Show each data set, and where its images come from."""
    from alfbench.data.finding import dataset_names, describe_dataset

    for name in dataset_names():
        summary, source = describe_dataset(name)
        print(f"{name:<16} {summary:<62} {source}".rstrip())


@data.command()
def download(name: str, split: Splits = None) -> None:
    """Fetch a data set's official files, and decode them."""
    from alfbench.data.imports import imported

    dataset, splits = _chosen(name, None, split)
    if record := imported(dataset.name):
        forget = f"alfbench data forget {dataset.name}"
        raise InputError(f"{dataset.name} is imported from {record.path}; first run `{forget}`")
    _show_loaded(dataset, None, splits)


@data.command("import")
def import_set(name: str, path: Source, split: Splits = None) -> None:
    """Decode your copy, and use it from now on. A new name makes a data set of your own folder."""
    from alfbench.data.imports import import_copy

    dataset, splits = _chosen(name, path, split)
    import_copy(dataset, path, *splits)
    _show_loaded(dataset, path, splits)
    print(f"{dataset.name} now comes from {path.resolve()}")


@data.command("forget")
def forget_set(name: str) -> None:
    """Undo an import. No image is deleted."""
    from alfbench.data.imports import forget

    forget(name.lower())


@data.command()
def check(
    name: str,
    path: Annotated[
        Path | None, typer.Argument(help="Default: as imported, or a download.")
    ] = None,
    split: Splits = None,
) -> None:
    """Read every image; report checksums, counts and duplicates. Exits 1 if it is not official."""
    from alfbench.data.checking import check_copy

    dataset, splits = _chosen(name, path, split)
    findings = check_copy(dataset, path, *splits)
    for label, sizes in findings.sizes.items():
        print(_counts(dataset, label, list(sizes.values())))
    print(f"checksums verified: {', '.join(findings.verified) or 'none'}")
    crossing = sum(len(dict(group)) > 1 for group in findings.duplicates)
    print(f"duplicated images: {len(findings.duplicates)}, of which {crossing} cross splits")
    for group in findings.duplicates:
        print("  " + " = ".join(f"{place} ({label})" for label, place in group))
    for difference in findings.differences:
        print(f"differs: {difference}")
    raise typer.Exit(1 if findings.differences else 0)


def _chosen(name: str, path: Path | None, splits: list[str] | None) -> tuple["Dataset", list[str]]:
    from alfbench.data.finding import find_dataset

    dataset = find_dataset(name, path)
    wanted = list(dict.fromkeys(split.lower() for split in splits or ["all"]))
    return dataset, dataset.filled_splits if "all" in wanted else wanted


def _show_loaded(dataset: "Dataset", path: Path | None, splits: list[str]) -> None:
    from alfbench.data.checking import miscounted

    for split, images in zip(splits, dataset.load(path, *splits), strict=True):
        print(_counts(dataset, split, images.class_sizes.tolist()))
        for line in miscounted(dataset, split, images.class_names, images.class_sizes):
            print(f"warning: {line}", file=sys.stderr)


def _counts(dataset: "Dataset", split: str, sizes: list[int]) -> str:
    each = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
    kind = "objects" if dataset.metric else "classes"
    return f"{split}: {sum(sizes):,} images in {len(sizes):,} {kind}, {each} each"
