"""khop's side of the table `samplers`: mapped, or with `servers` through two of them."""

import functools
import itertools
import sys
from pathlib import Path
from typing import Any

import torch
from sampler_work import (
    NEGATIVES,
    WALK_LENGTH,
    WALKED_PATH,
    Case,
    Route,
    Routes,
    answer,
    applied,
    count_data,
    count_drawn,
    count_rows,
    repeated,
    use_one_core,
)

import khop

IS_REMOTE = sys.argv[1:] == ["servers"]


@functools.lru_cache(1)
def opened(path: Path) -> khop.Graph:
    # Reads the files into memory, as the peers do theirs.
    for each in filter(Path.is_file, path.rglob("*")):
        each.read_bytes()
    return khop.local_cluster(path, servers=2).connect() if IS_REMOTE else khop.open(path)


def graph_of(case: Case) -> khop.Graph:
    return opened(case.folder / f"{case.operation.variant}.khop")


def count_blocks(batch: Any) -> tuple[int, int]:
    return len(batch.n_id), sum(len(block.sources) for block in batch.blocks)


def loading(case: Case, make: Any, *arguments: Any, **options: Any) -> Routes:
    options |= {"batch_size": case.size.batch_size, "drop_last": True, "attributes": False}
    loader = functools.partial(make, graph_of(case), *arguments, seed=0, **options)
    yield Route("khop", repeated(loader()), count_data)
    if case.operation.variant != "typed" and "subgraph_type" not in options:
        yield Route("khop", repeated(loader(layout="blocks")), count_blocks, "blocks")


def neighbours(case: Case) -> Routes:
    operation = case.operation
    return loading(
        case,
        khop.NeighborLoader,
        case.size.fanouts,
        case.seeds(),
        strategy=operation.by,
        replace=operation.replace,
        direction="out" if operation.variant == "directed" else "in",
        input_time=case.array("seed_times") if operation.timed else None,
    )


def relations(case: Case) -> Routes:
    return loading(case, khop.NeighborLoader, case.relation_fanouts(), ("user", case.seeds()))


def metapath(case: Case) -> Routes:
    path, seeds = [relation for relation, _ in case.path()], ("user", case.seeds())
    return loading(case, khop.NeighborLoader, case.size.fanouts, seeds, metapath=path)


def links(case: Case) -> Routes:
    pairs, sampling = torch.from_numpy(case.array("links")), khop.NegativeSampling("triplet")
    return loading(case, khop.LinkNeighborLoader, case.size.fanouts, pairs, neg_sampling=sampling)


def induced(case: Case) -> Routes:
    fanouts = case.size.fanouts[:1]
    return loading(case, khop.NeighborLoader, fanouts, case.seeds(), subgraph_type="induced")


def negatives(case: Case) -> Routes:
    options: dict[str, Any] = {"by": case.operation.by, "strict": case.operation.strict}
    yield keyed(
        graph_of(case).negatives, case.split(case.seeds()), count_drawn, NEGATIVES, **options
    )


def keyed(call: Any, inputs: list[Any], count: Any, *arguments: Any, **options: Any) -> Route:
    """Each call gets a seed of its own, or it would find the last one's draws in the caches."""
    numbered = enumerate(itertools.cycle(inputs))
    return Route("khop", (call(ids, *arguments, seed=i, **options) for i, ids in numbered), count)


def walking(case: Case, **options: Any) -> Routes:
    def count(walks: Any) -> tuple[int, int]:
        """Without the restarts, which follow no edge."""
        return 0, round((walks[1] - 1).sum() * (1 - case.operation.restart))

    yield keyed(graph_of(case).random_walks, case.starts(), count, WALK_LENGTH, **options)


def walks(case: Case) -> Routes:
    each = case.operation
    return walking(case, weighted=each.by == "weight", p=each.p, q=each.q, restart=each.restart)


def path_walks(case: Case) -> Routes:
    return walking(case, metapath=WALKED_PATH[:2])


def subgraph(case: Case) -> Routes:
    graph = graph_of(case)
    batches = applied(lambda ids: (ids, graph.subgraph(ids)["edge"]), case.vertex_sets())
    yield Route("khop", batches, lambda both: (len(both[0]), both[1].shape[1]))


def aggregate(case: Case) -> Routes:
    batches = case.split(case.seeds())
    yield keyed(graph_of(case).aggregate, batches, lambda both: count_rows(both[0]), "mean")


if __name__ == "__main__":
    if not IS_REMOTE:
        use_one_core()
    answer(
        (
            neighbours,
            relations,
            metapath,
            links,
            negatives,
            walks,
            path_walks,
            subgraph,
            induced,
            aggregate,
        )
    )
