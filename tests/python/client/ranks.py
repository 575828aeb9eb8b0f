"""One rank's part in test_distributed.py. Saves what each case returns or raises."""

import itertools
import sys

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.nn import GCNConv

import khop

LINK_BATCH = 100


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = GCNConv(6, 8, normalize=False), GCNConv(8, 4, normalize=False)

    def forward(self, x, blocks):
        return self.second(self.first(x, blocks[0].adj_t).relu(), blocks[1].adj_t)


def train(graph, batch_size, wrap):
    """20 steps. The 85 seeds leave one for each epoch's last global batch, of 21."""
    torch.manual_seed(0)
    model = Model()
    options = {"batch_size": batch_size, "shuffle": True, "layout": "blocks", "gcn_norm": True}
    loader = khop.NeighborLoader(graph, [3, 2], graph.split("train")[:85], **options)
    parallel, optimizer, sizes = wrap(model), torch.optim.SGD(model.parameters(), 0.5), []
    for batch in itertools.chain.from_iterable([loader] * 4):
        loss = torch.nn.functional.cross_entropy(parallel(batch.x, batch.blocks), batch.y)
        optimizer.zero_grad()
        (loss * batch.loss_weight).backward()
        optimizer.step()
        sizes.append(batch.batch_size)
    return model.state_dict(), sizes


def seeds_of(batches):
    return [batch.n_id[: batch.batch_size].tolist() for batch in batches]


def link_epoch(graph, batch_size):
    """Each step's targets, negatives and sampled edges."""
    options = {"batch_size": batch_size, "shuffle": True, "seed": 0}
    options["neg_sampling"] = khop.NegativeSampling("triplet", 2)
    steps = []
    for batch in khop.LinkNeighborLoader(graph, [-1], **options):
        targets = torch.stack((batch.src_index, batch.dst_pos_index), 1)
        positions = targets, batch.dst_neg_index, batch.edge_index.T
        steps.append([batch.n_id[each].tolist() for each in positions])
    return steps


def empty_links(graph):
    options = {"shuffle": True, "neg_sampling_ratio": 2, "disjoint": True}
    (batch,) = khop.LinkNeighborLoader(graph, [2], [[0], [0]], [1.5], **options)
    return batch.edge_label_index.shape, batch.edge_label.tolist(), batch.loss_weight


def cases(graph, rank):
    def loader(seeds="train", **options):
        return khop.NeighborLoader(graph, [2], seeds, batch_size=8, **options)

    def resumed():
        first = loader(shuffle=True)
        seen = seeds_of(itertools.islice(first, 2))
        second = loader(shuffle=True)
        second.load_state_dict(first.state_dict())
        return seen + seeds_of(second)

    def empty_subgraph():
        (batch,) = loader([0], shuffle=True, gcn_norm=True)
        return len(GCNConv(6, 2, normalize=False)(batch.x, batch.edge_index, batch.edge_weight))

    def after_an_epoch(extra, sets_epoch=False):
        """Rank 0 alone does `extra`. The others stay at a first batch until it has done."""
        each = loader(shuffle=True)
        list(each)
        each._agreement._timeout = 120 if sets_epoch else 1
        held = iter(each if rank else ())
        first = list(itertools.islice(held, 1))
        try:
            if rank == 0:
                extra(each)
        finally:
            dist.barrier()
        if rank == 0 and sets_epoch:
            each.set_epoch(1)
        return sets_epoch and seeds_of([*first, *held] if rank else each)

    def in_groups():
        groups = [dist.new_group(members) for members in ([0, 2], [1])]
        return seeds_of(loader(shuffle=True, distributed=groups[rank % 2]))

    own = graph.split("train")[rank::3]
    yield "trained", lambda: train(graph, 7, DistributedDataParallel)
    torch.manual_seed(rank)
    yield "shuffled", lambda: seeds_of(loader(shuffle=True))
    yield "unshuffled on rank 0", lambda: rank == 0 and seeds_of(loader())
    yield "unshuffled and split", lambda: seeds_of(loader(distributed=True))
    yield "own seeds", lambda: seeds_of(loader(own, shuffle=True, distributed=False))
    yield "split twice", lambda: list(loader(own, shuffle=True))
    yield "resumed", resumed
    yield "in groups", in_groups
    yield "empty subgraph", empty_subgraph
    yield "links", lambda: link_epoch(graph, LINK_BATCH)
    yield "empty links", lambda: empty_links(graph)
    yield "a pass on rank 0", lambda: after_an_epoch(list)
    yield "a peek on rank 0", lambda: after_an_epoch(lambda each: (next(iter(each)), list(each)))
    yield "a peek and set_epoch", lambda: after_an_epoch(lambda each: next(iter(each)), True)
    yield "shuffled on rank 0", lambda: rank == 0 and list(loader(shuffle=True, timeout=1))


def main(tracker):
    dist.init_process_group("gloo")
    graph = khop.connect(tracker, local_shards="none")
    outcomes = {}
    for name, case in cases(graph, dist.get_rank()):
        try:
            outcomes[name] = case()
        except (ValueError, TimeoutError) as error:
            outcomes[name] = repr(error)
    torch.save(outcomes, f"rank-{dist.get_rank()}")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
