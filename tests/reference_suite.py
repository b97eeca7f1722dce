"""The mini suite on the reference features alone: FC100 under ProtoNet."""

from ruamel.yaml import YAML

from alfbench.suite.loading import bundled_suites

MINI = YAML(typ="safe").load(bundled_suites()["mini"]) | {"learners": "protonet"}
