"""What khop and a peer are both asked to do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    # From the seeds outwards, as `khop bench` takes it.
    fanout: str = "15,10,5"
    batch_size: int = 1024
    features: bool = False

    def counts(self) -> list[int]:
        return [-1 if each == "all" else int(each) for each in self.fanout.split(",")]
