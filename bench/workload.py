"""What khop and a peer are both asked to do."""

import json
from dataclasses import asdict, dataclass
from typing import Self


@dataclass(frozen=True)
class Workload:
    # From the seeds outwards, as `khop bench` takes it.
    fanout: str = "15,10,5"
    batch_size: int = 1024
    features: bool = False

    def counts(self) -> list[int]:
        return [-1 if each == "all" else int(each) for each in self.fanout.split(",")]

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))


@dataclass(frozen=True)
class Recipe(Workload):
    """A model with a layer for each hop, and how to train it. The batch is one trainer's."""

    features: bool = True
    model: str = "sage"
    hidden: int = 256
    # GAT's heads share the hidden width, and those of its last layer are averaged.
    heads: int = 4
    dropout: float = 0
    lr: float = 0.003
    weight_decay: float = 0
    epochs: int = 1
