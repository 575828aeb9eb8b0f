"""Asks PyG and DGL, each in its own environment."""

from pathlib import Path

import torch
from support import ROOT, output, spawn


def in_peer(peer, script, *arguments):
    """The first call installs the peer."""
    command = [ROOT / "dev", "peer", peer, "python", Path(__file__).parent / script, *arguments]
    # Without the sanitizer that `./dev sanitize` preloads, since the peer is not under test.
    process = spawn(*command, env={"LD_PRELOAD": ""})
    return output(process, patience=1800)


def pygs_batches(calls):
    """For each of (a loader's name, data, arguments), its batches as dicts."""
    torch.save(calls, "file")
    in_peer("pyg", "pyg_batches.py", "file")
    return torch.load("file")
