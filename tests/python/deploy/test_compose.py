"""The services of deploy/compose.yaml, each started as Docker would, on two hosts."""

import graphlib
import json
import re
from pathlib import Path

from containers import DEPLOY, TRAINING, assert_trained_through, confined, folder, tool
from support import first_line, output

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
ENTRYPOINT = json.loads(re.search(r"(?m)^ENTRYPOINT (.*)", DOCKERFILE)[1])


def mounts_of(service):
    for volume in service["volumes"]:
        source = volume["source"]
        if volume["type"] == "volume":
            # The image's user can write a new volume only where the image gives it the folder.
            assert volume["target"] in re.search(r"--owner khop (.*)", DOCKERFILE)[1].split()
            source = folder(source)
        yield source, volume["target"], volume.get("read_only")
    for target in service.get("tmpfs", []):
        yield folder("tmpfs"), target, False


def test_the_services_train_over_tls(hosts, generated, start):
    config = ["--file", DEPLOY / "compose.yaml", "config", "--format", "json"]
    project = json.loads(tool("docker-compose", *config, env={"KHOP_GRAPH": generated}))
    services = project["services"]
    needs = {name: service.get("depends_on", {}) for name, service in services.items()}
    order = list(graphlib.TopologicalSorter(needs).static_order())
    places = {name: hosts[number % 2] for number, name in enumerate(order)}
    for number, host in enumerate(hosts):
        names = {name: place.address for name, place in places.items()}
        host.take_name(f"container{number}", names | {f"container{number}": host.address})

    def run(name, *arguments):
        service = services[name]
        assert f" AS {service['build']['target']}\n" in DOCKERFILE
        assert "ports" not in service
        command = (service.get("entrypoint") or ENTRYPOINT) + (service.get("command") or [])
        command = confined(places[name], [*command, *arguments], mounts_of(service))
        return start(*command, env=service["environment"])

    assert (order[0], order[-1]) == ("credentials", "trainer")
    output(run("credentials"))
    token = Path("credentials/token").read_text()
    for name in order[1:-1]:
        first_line(run(name))
    # As at every later start.
    output(run("credentials"))
    assert Path("credentials/token").read_text() == token
    output(run("trainer", *TRAINING))
    assert_trained_through(hosts[0], "grpc://tracker:7000", "credentials", Path("runs/run"), 2)
