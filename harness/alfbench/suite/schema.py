"""The fields of a suite."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    model_serializer,
    model_validator,
)

from alfbench.errors import unknown_name
from alfbench.suite.document import Document, Place

MAX_EPISODES = 1_000_000
STRATIFICATIONS = ("full", "train", "none")


class BadKey(ValueError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def known_keys(given: dict[Any, Any], valid: list[str], kind: str) -> dict[str, Any]:
    """`given`, with its keys in their proper letter case."""
    proper, values = {name.lower(): name for name in valid}, {}
    for key, value in given.items():
        name = proper.get(str(key).lower())
        if name is None:
            raise BadKey(str(key), unknown_name(kind, str(key), valid))
        if name in values:
            raise BadKey(str(key), f"{name!r} is given twice")
        values[name] = value
    return values


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _one_number(value: Any) -> Any:
    if isinstance(value, bool | list):
        raise ValueError(f"takes one number, not {str(value).lower()}")
    return value


def _count_or_all(value: Any) -> int | Literal["all"]:
    text = str(value).lower().removesuffix(".0")
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"takes one whole number above 0, or `all`, not {value!r}")
    return "all" if text == "all" else int(text)


def _one_of(kind: str, names: tuple[str, ...]) -> BeforeValidator:
    def check(value: Any) -> str:
        if str(value).lower() not in names:
            raise ValueError(unknown_name(kind, str(value), names))
        return str(value).lower()

    return BeforeValidator(check)


Whole = Annotated[int, BeforeValidator(_one_number)]
Count = Annotated[Whole, Field(ge=0)]
Positive = Annotated[Whole, Field(ge=1)]
Ways = Annotated[Whole, Field(ge=2)]
CountOrAll = Annotated[int | Literal["all"], BeforeValidator(_count_or_all)]
Concentration = Annotated[float, Field(ge=0.01, le=1e6), BeforeValidator(_one_number)]
Text = Annotated[str, Field(min_length=1, max_length=1000)]
Axis = (Field(min_length=1), BeforeValidator(_listed))


class Section(BaseModel, coerce_numbers_to_str=True):
    @model_validator(mode="before")
    @classmethod
    def _fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"expected fields such as `name: ...`, found {given!r:.40}")
        return known_keys(given, list(cls.model_fields), "field")


class Choice(BaseModel, coerce_numbers_to_str=True):
    """A name, or `{name: {option: value}}`."""

    name: Text
    options: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _either_form(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given}
        if isinstance(given, dict) and len(given) == 1:
            [(name, options)] = given.items()
            if isinstance(options, dict | None):
                return {"name": name, "options": options or {}}
        raise ValueError(f"write `name` or `{{name: {{option: value}}}}`, not {given!r:.60}")

    @model_serializer
    def _as_written(self) -> Any:
        return {self.name: self.options} if self.options else self.name


class DatasetEntry(Section):
    name: Text
    features: Text | None = None
    validation: Text | None = None
    images: Text | None = None
    path: Text | None = None
    split: Annotated[str, _one_of("split", ("test", "val", "intra", "all"))] = "test"
    # These take the place of the suite's own.
    ways: Ways | None = None
    pool: CountOrAll | None = None
    queries: CountOrAll | None = None
    heldout: Count | None = None
    imbalance: Concentration | None = None
    learners: Annotated[list[Choice], *Axis] | None = None
    selectors: Annotated[list[Choice], *Axis] | None = None
    spearman: Count | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        foreign = ("images", "path", "split") if self.features else ("validation",)
        for key in foreign:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise BadKey(key, f"goes only {'without' if self.features else 'with'} `features`")
        return self

    @property
    def source(self) -> str:
        """The name by which its images are found."""
        return (self.images or self.name).lower()

    @property
    def label(self) -> str:
        """Figures on other classes than the test ones must not pass for test figures."""
        name = self.name if self.features or self.images else self.name.lower()
        suffix = "" if self.split == "test" else f"-{self.split}"
        return name.removesuffix(suffix) + suffix


class LearnerOptions(Section):
    name: Text | None = None
    head: Text | None = None
    checkpoint: Annotated[list[Text], BeforeValidator(_listed)] = []
    backbone: Text | None = None
    weights: Text | None = None
    pixels: Annotated[str, _one_of("pixels", ("0-1", "0-255", "imagenet"))] | None = None
    trained_on: Text | None = None
    recipe: Text | None = None
    updates: Positive | None = None
    seeds: Annotated[list[Count], Field(max_length=100), *Axis] = [0]
    picker: Choice | None = None
    bfloat16: bool = False
    transductive: bool = False

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        given = self.model_dump(exclude_defaults=True)
        origins = [key for key in ("checkpoint", "weights", "recipe") if key in given]
        if len(origins) > 1:
            raise BadKey(origins[1], f"cannot go with `{origins[0]}`")
        needs = dict.fromkeys(("updates", "seeds", "picker", "bfloat16"), "recipe") | {
            "pixels": "weights"
        }
        for key, needed in needs.items():
            if key in given and needed not in given:
                raise BadKey(key, f"goes only with `{needed}`")
        if len(set(self.seeds)) < len(self.seeds):
            raise BadKey("seeds", "a seed is listed twice")
        return self


def _named(entry: Any) -> Any:
    return {"name": entry} if isinstance(entry, str) else entry


class Suite(Section):
    name: Text | None = None  # the file's name, by default
    seed: Count = 0
    episodes: Annotated[Positive, Field(le=MAX_EPISODES)] = 600
    ways: Ways = 5
    pool: CountOrAll = 100
    queries: CountOrAll = 15
    heldout: Count | None = None
    imbalance: Concentration | None = None
    initial: Count = 0
    per_round: Positive | None = None
    spearman: Positive | None = None
    # Seconds for one call of a user's selector. With 0 there is none, and no child process.
    time_limit: Annotated[float, Field(ge=0, le=1e6), BeforeValidator(_one_number)] = 300
    datasets: Annotated[list[Annotated[DatasetEntry, BeforeValidator(_named)]], *Axis]
    learners: Annotated[list[Choice], *Axis]
    shots: Annotated[list[Positive], *Axis] = [1, 5]
    stratification: Annotated[
        list[Annotated[str, _one_of("stratification", STRATIFICATIONS)]], *Axis
    ] = ["train"]
    selectors: Annotated[list[Choice], *Axis]
    selector_features: Annotated[list[Choice], *Axis] | None = None
    published: Annotated[str, _one_of("paper", ("bae2024", "pezeshkpour2020"))] | None = None


def located(error: ValidationError, document: Document, *within: str | int) -> Exception:
    """The first of pydantic's complaints, as one message with a line number."""
    first = error.errors()[0]
    place: Place = (*within, *first["loc"])
    cause = first.get("ctx", {}).get("error")
    if first["type"] == "missing":
        return document.error(place, "this field is required")
    if cause is None:
        message = first["msg"][0].lower() + first["msg"][1:]
        return document.error(
            place, f"{message.removeprefix('input ')} (found {first['input']!r:.40})"
        )
    return document.error((*place, cause.key) if isinstance(cause, BadKey) else place, str(cause))
